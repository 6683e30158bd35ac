#ifndef HAWSER_PROTO_WIRE_H_
#define HAWSER_PROTO_WIRE_H_

#include <cstdint>
#include <cstring>
#include <string_view>

#include "google/protobuf/io/coded_stream.h"

// Generated Protobuf code allocates and copies for every field, which costs more than all else that
// happens to a small message. Publications and messages are therefore read and written in place,
// with these tools. Every other type goes through generated code.
namespace hawser::wire {

// The one-byte tags of fields 1 to 15.
constexpr uint8_t VarintTag(int field) { return static_cast<uint8_t>(field << 3); }
constexpr uint8_t Fixed64Tag(int field) { return static_cast<uint8_t>(field << 3 | 1); }
constexpr uint8_t BytesTag(int field) { return static_cast<uint8_t>(field << 3 | 2); }

inline size_t VarintSize(uint64_t value) {
  return google::protobuf::io::CodedOutputStream::VarintSize64(value);
}

// What a length-delimited field of `size` bytes takes, with its tag and length.
inline size_t FieldSize(size_t size) { return 1 + VarintSize(size) + size; }

// Reads fields in the order that encoders write them. Each method consumes the next field and
// returns true if that has the given number and is well formed; otherwise it changes nothing.
// So a caller tries the fields it knows, and if the reader is not then done(), the input is either
// unusual or invalid: that is for Protobuf's own parser to decide.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : next_(bytes.data()), end_(next_ + bytes.size()) {}

  bool done() const { return next_ == end_; }
  std::string_view rest() const { return {next_, end_}; }

  bool Varint(int field, uint64_t& value) {
    const char* after = ReadVarint(AfterTag(VarintTag(field)), kLongestVarint, value);
    return Advance(after);
  }

  bool Fixed64(int field, uint64_t& value) {
    const char* start = AfterTag(Fixed64Tag(field));
    if (start == nullptr || end_ - start < 8) return false;
    google::protobuf::io::CodedInputStream::ReadLittleEndian64FromArray(
        reinterpret_cast<const uint8_t*>(start), &value);
    return Advance(start + 8);
  }

  bool Bytes(int field, std::string_view& value) {
    uint64_t size = 0;
    const char* start = ReadVarint(AfterTag(BytesTag(field)), kLongestLength, size);
    if (start == nullptr || size > static_cast<uint64_t>(end_ - start)) return false;
    value = {start, size};
    return Advance(start + size);
  }

 private:
  static constexpr int kLongestVarint = 10;
  static constexpr int kLongestLength = 5;

  const char* AfterTag(uint8_t tag) const {
    return !done() && static_cast<uint8_t>(*next_) == tag ? next_ + 1 : nullptr;
  }

  const char* ReadVarint(const char* at, int longest, uint64_t& value) const {
    if (at == nullptr) return nullptr;
    uint64_t result = 0;
    for (int i = 0; i < longest && at != end_; ++i) {
      const auto byte = static_cast<uint8_t>(*at++);
      result |= uint64_t{byte & 0x7fU} << (7 * i);
      if (byte < 0x80) {
        value = result;
        return at;
      }
    }
    return nullptr;
  }

  bool Advance(const char* to) {
    if (to != nullptr) next_ = to;
    return to != nullptr;
  }

  const char* next_;
  const char* end_;
};

// Writes fields to memory that the caller has sized.
class Writer {
 public:
  explicit Writer(char* out) : next_(reinterpret_cast<uint8_t*>(out)) {}

  char* position() const { return reinterpret_cast<char*>(next_); }

  void Varint(int field, uint64_t value) {
    *next_++ = VarintTag(field);
    next_ = Stream::WriteVarint64ToArray(value, next_);
  }

  void Fixed64(int field, uint64_t value) {
    *next_++ = Fixed64Tag(field);
    next_ = Stream::WriteLittleEndian64ToArray(value, next_);
  }

  // Starts a length-delimited field. The next `size` bytes written are its content.
  void Begin(int field, size_t size) {
    *next_++ = BytesTag(field);
    next_ = Stream::WriteVarint64ToArray(size, next_);
  }

  void Bytes(int field, std::string_view value) {
    Begin(field, value.size());
    Raw(value);
  }

  void Raw(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(next_, bytes.data(), bytes.size());
    next_ += bytes.size();
  }

 private:
  using Stream = google::protobuf::io::CodedOutputStream;

  uint8_t* next_;
};

}  // namespace hawser::wire

#endif  // HAWSER_PROTO_WIRE_H_
