#ifndef HAWSER_BASE_BYTES_H_
#define HAWSER_BASE_BYTES_H_

#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace hawser {

// Immutable bytes with shared ownership: copies and suffixes cost no allocation.
class Bytes {
 public:
  Bytes() = default;

  // Allocates `size` bytes, which `fill(char*)` must write.
  template <typename Fill>
  static Bytes Build(size_t size, const Fill& fill) {
    auto memory = std::make_shared_for_overwrite<char[]>(size);  // NOLINT(*-c-arrays)
    char* start = memory.get();
    fill(start);
    return {{std::move(memory), start}, size};
  }

  static Bytes Copy(std::string_view text) {
    return Build(text.size(), [&](char* out) { text.copy(out, text.size()); });
  }

  // Takes the string's memory, unless much of that is spare.
  static Bytes Take(std::string text) {
    if (text.capacity() - text.size() > text.size() / 8) return Copy(text);
    const auto owner = std::make_shared<const std::string>(std::move(text));
    return {{owner, owner->data()}, owner->size()};
  }

  const char* data() const { return data_.get(); }
  size_t size() const { return size_; }
  std::string_view view() const { return {data(), size_}; }

  // REQUIRES: count <= size().
  Bytes Last(size_t count) const { return {{data_, data() + size_ - count}, count}; }

 private:
  Bytes(std::shared_ptr<const char> data, size_t size) : data_(std::move(data)), size_(size) {}

  std::shared_ptr<const char> data_;
  size_t size_ = 0;
};

}  // namespace hawser

#endif  // HAWSER_BASE_BYTES_H_
