#ifndef HAWSER_SERVER_LISTENERS_WEB_FRAME_HEAD_H_
#define HAWSER_SERVER_LISTENERS_WEB_FRAME_HEAD_H_

#include <array>
#include <cstdint>
#include <string>
#include <utility>

namespace hawser::web {

enum class Opcode : uint8_t { kText = 1, kBinary = 2, kClose = 8, kPing = 9 };

inline constexpr size_t kLongestHead = 10;

// Writes a number of that many bytes, the most significant first, and returns their end.
inline char* WriteNumber(uint64_t number, int size, char* out) {
  while (size-- > 0) *out++ = static_cast<char>(number >> (8 * size));
  return out;
}

// Writes what precedes a whole WebSocket message of that size from a server, and returns its end.
inline char* WriteHead(Opcode opcode, size_t size, char* out) {
  const int size_bytes = size < 126 ? 0 : size <= UINT16_MAX ? 2 : 8;
  *out++ = static_cast<char>(0x80 | std::to_underlying(opcode));
  *out++ = static_cast<char>(size_bytes == 0 ? size : size_bytes == 2 ? 126 : 127);
  return WriteNumber(size, size_bytes, out);
}

// The same. It is too short to allocate.
inline std::string HeadOf(Opcode opcode, size_t size) {
  std::array<char, kLongestHead> head;
  return {head.data(), WriteHead(opcode, size, head.data())};
}

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_FRAME_HEAD_H_
