#include "server/listeners/web/request.h"

#include <utility>  // Boost 1.74's Asio needs it, and does not include it.
//
#include <boost/beast/http/basic_parser.hpp>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "server/listeners/web/response.h"

namespace hawser::web {

namespace http = boost::beast::http;
using boost::system::error_code;

class RequestReader::Parser final : public http::basic_parser<true> {
 public:
  explicit Parser(Request& request) : request_(request) {
    header_limit(kLargestHead);
    body_limit(std::numeric_limits<uint64_t>::max());
  }

 private:
  using Text = boost::beast::string_view;

  void on_request_impl(http::verb, Text method, Text target, int version, error_code&) override {
    request_.method = {method.data(), method.size()};
    request_.target = {target.data(), target.size()};
    request_.version = version;
  }

  void on_field_impl(http::field, Text name, Text value, error_code& error) override {
    if (is_header_done()) return;  // A trailer comes after the head has been judged.
    if (request_.headers.size() == kMostHeaders) {
      error = http::error::header_limit;
    } else {
      request_.headers.emplace(absl::AsciiStrToLower({name.data(), name.size()}),
                               std::string(value.data(), value.size()));
    }
  }

  void on_header_impl(error_code& error) override {
    request_.keep_alive = keep_alive();
    if (const auto length = content_length()) request_.content_length = *length;
    // Beast would take a body in any other coding for the next request, or leave it encoded.
    const std::string coding(request_.header("transfer-encoding"));
    if (const size_t count = request_.headers.count("transfer-encoding");
        count > 1 || (count == 1 && !absl::EqualsIgnoreCase(coding, "chunked"))) {
      error = http::error::bad_transfer_encoding;
    }
  }

  // A client's word is good for only so much. The rest is for a publish to add its topic in place.
  void on_body_init_impl(const boost::optional<uint64_t>& length, error_code&) override {
    request_.body.reserve(std::min<uint64_t>(length.value_or(0), 256 * kKiB) +
                          request_.target.size());
  }

  size_t on_body_impl(Text body, error_code&) override {
    request_.body.append(body.data(), body.size());
    return body.size();
  }

  size_t on_chunk_body_impl(uint64_t, Text body, error_code& error) override {
    return on_body_impl(body, error);
  }

  void on_response_impl(int, Text, int, error_code&) override {}
  void on_chunk_header_impl(uint64_t, Text, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  Request& request_;
};

RequestReader::RequestReader() : parser_(std::make_unique<Parser>(request_)) {}

RequestReader::~RequestReader() = default;

absl::StatusOr<size_t> RequestReader::Read(std::string_view input) {
  if (input.empty()) return 0;
  // Some clients end a body with a line break that its length does not count.
  constexpr std::string_view kBreak = "\r\n";
  if (head_size_ == 0 && input == "\r") return 0;
  if (head_size_ == 0 && input.starts_with(kBreak)) return head_size_ = kBreak.size();
  // Beast bounds neither a head that comes in parts, nor a chunk's first line, nor the trailer.
  const bool in_head = !has_head();
  const size_t room = kLargestHead - (in_head ? head_size_ : 0);
  input = input.substr(0, room);
  error_code error;
  const size_t taken = parser_->put(boost::asio::buffer(input.data(), input.size()), error);
  if (in_head) head_size_ += taken;
  if (error == http::error::need_more) {
    const bool full = input.size() == room && (in_head || taken == 0);
    error = full ? http::error::header_limit : error_code();
  }
  if (!error) return taken;
  if (error != http::error::header_limit) {
    return Error(Code::kInvalidArgument, "this is not a valid HTTP/1.1 request: {}",
                 error.message());
  }
  return WithHttpStatus(
      431, Error(Code::kResourceExhausted, "a request may have {} headers, of {} bytes in all",
                 kMostHeaders, kLargestHead));
}

bool RequestReader::has_head() const { return parser_->is_header_done(); }

bool RequestReader::is_done() const { return parser_->is_done(); }

}  // namespace hawser::web
