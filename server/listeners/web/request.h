#ifndef HAWSER_SERVER_LISTENERS_WEB_REQUEST_H_
#define HAWSER_SERVER_LISTENERS_WEB_REQUEST_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/units.h"

namespace hawser::web {

struct Request {
  // The first value under that lower-case name, or "".
  std::string_view header(std::string_view name) const {
    const auto [first, end] = headers.equal_range(name);
    return first == end ? std::string_view() : first->second;
  }
  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  bool operator==(const Request&) const = default;

  std::string method;
  std::string target;
  int version = 11;  // For HTTP/1.1.
  bool keep_alive = false;
  std::multimap<std::string, std::string, std::less<>> headers;
  std::optional<uint64_t> content_length;
  std::string body;
};

// Reads one HTTP request as its bytes come. It bounds the head; the body is the caller's to bound.
class RequestReader {
 public:
  // With room for cookies, and for a token that is somewhat too large to be told so.
  static constexpr size_t kLargestHead = 48 * kKiB;
  static constexpr size_t kMostHeaders = 200;

  RequestReader();
  ~RequestReader();

  // Returns how much of the input it has taken, which is nothing if it needs more. It stops where
  // the head ends, and where the body does. An error carries its HTTP status, and is final.
  // REQUIRES: !is_done().
  absl::StatusOr<size_t> Read(std::string_view input);

  bool has_head() const;
  bool is_done() const;
  Request& request() { return request_; }
  // The memory that it holds, roughly.
  size_t footprint() const {
    return head_size_ + 128 * request_.headers.size() + request_.body.capacity();
  }

 private:
  class Parser;

  Request request_;
  size_t head_size_ = 0;
  const std::unique_ptr<Parser> parser_;
};

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_REQUEST_H_
