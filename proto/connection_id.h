#ifndef HAWSER_PROTO_CONNECTION_ID_H_
#define HAWSER_PROTO_CONNECTION_ID_H_

#include <cstdint>
#include <random>
#include <string>

#include "fmt/core.h"

// A connection's id is a number that counts up from a random start. So ids are in order of age on
// one broker, and differ between brokers and between restarts. 0 stands for a unary call.
namespace hawser {

inline constexpr int kConnectionCountBits = 28;

inline uint64_t FirstConnectionId() {
  std::random_device random;
  return std::uniform_int_distribution<uint64_t>(1, uint64_t{15} << 32)(random)
             << kConnectionCountBits |
         1;
}

// How clients, backends and operators see it, such as "3f9a1c27e-17". Empty for a unary call.
inline std::string ConnectionName(uint64_t id) {
  if (id == 0) return "";
  return fmt::format("{:09x}-{}", id >> kConnectionCountBits, id % (1 << kConnectionCountBits));
}

}  // namespace hawser

#endif  // HAWSER_PROTO_CONNECTION_ID_H_
