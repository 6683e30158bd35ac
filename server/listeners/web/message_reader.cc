#include "server/listeners/web/message_reader.h"

#include <utility>  // Boost 1.74's Asio needs it, and does not include it.
//
#include <array>
#include <boost/asio/execution.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/multi_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "absl/functional/any_invocable.h"
#include "base/status.h"
#include "server/limits.h"
#include "server/listeners/web/response.h"

namespace hawser::web {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace websocket = beast::websocket;
using boost::system::error_code;

// Runs each of Beast's continuations at once. Beast then needs no event loop: it is a parser that
// stops when it wants input, and goes on when it is given some.
struct AtOnce {
  // Beast registers each stream there, and makes a timer that is never set. Nothing runs it.
  static asio::execution_context& query(asio::execution::context_t) {
    static auto* const kContext = new asio::io_context();
    return *kContext;
  }
  // Asio takes no executor that says otherwise. Beast's operations are ready to be resumed by the
  // time they post themselves, and one read brings too few frames to nest deeply.
  static constexpr auto query(asio::execution::blocking_t) {
    return asio::execution::blocking.never;
  }
  void execute(auto function) const { function(); }
  bool operator==(const AtOnce&) const = default;
};

// What Beast takes for its socket.
struct Layer {
  using executor_type = AtOnce;

  static AtOnce get_executor() { return {}; }

  void async_read_some(const auto& buffers, auto&& handler) {
    target = beast::buffers_front(buffers);
    resume = std::forward<decltype(handler)>(handler);
  }

  void async_write_some(const auto& buffers, auto&& handler) {
    constexpr char kClose = '\x88';
    const std::string bytes = beast::buffers_to_string(buffers);
    if (!bytes.starts_with(kClose)) written += bytes;
    handler(error_code(), bytes.size());
  }

  friend void async_teardown(beast::role_type, Layer&, auto&& handler) { handler(error_code()); }
  friend void beast_close_socket(Layer&) {}

  asio::mutable_buffer target;
  absl::AnyInvocable<void(error_code, size_t)> resume;  // Set while Beast waits for input.
  std::string written;
};

namespace {

MessageReader::Fault FaultOf(websocket::close_code code, absl::Status why) {
  return {static_cast<uint16_t>(code), std::move(why)};
}

}  // namespace

class MessageReader::State {
 public:
  State(Wire& wire, size_t largest, Kind kind) : wire_(wire), kind_(kind) {
    stream_.read_message_max(largest);
  }

  absl::Status Accept(const Request& request, std::string_view subprotocol) {
    beast::http::request<beast::http::empty_body> upgrade(beast::http::verb::get, "/",
                                                          request.version);
    for (const auto& [name, value] : request.headers) upgrade.insert(name, value);
    stream_.set_option(websocket::stream_base::decorator(
        [chosen = std::string(subprotocol)](websocket::response_type& to) {
          to.set(beast::http::field::server, "hawser");
          if (!chosen.empty()) to.set(beast::http::field::sec_websocket_protocol, chosen);
        }));
    stream_.async_accept(upgrade, [this](error_code error) { error_ = error; });
    if (error_) {
      return WithHttpStatus(
          426, Error(Code::kInvalidArgument, "this path takes a WebSocket: {}", error_.message()));
    }
    PassOnWrites();
    return absl::OkStatus();
  }

  Result Read() {
    // A piece is taken out of it before anything else runs, so all of a thread's streams share it.
    thread_local std::array<char, 64 * kKiB> scratch;
    for (Layer& layer = stream_.next_layer();;) {
      if (!layer.resume) {
        const size_t room = std::min(stream_.read_size_hint(1), scratch.size());
        stream_.async_read_some(
            partial_ ? beast::buffers_front(partial_->prepare(room)) : asio::buffer(scratch),
            [this](error_code error, size_t size) {
              error_ = error;
              piece_ = size;
            });
      } else if (const size_t size = wire_.Receive(
                     {static_cast<char*>(layer.target.data()), layer.target.size()})) {
        idle_bytes_ += size;
        std::exchange(layer.resume, nullptr)(error_code(), size);
      } else {
        return Pending();
      }
      PassOnWrites();
      if (error_) return ResultOf(error_);
      if (!layer.resume) {
        if (stream_.got_text() != (kind_ == Kind::kText)) {
          return FaultOf(websocket::close_code::unknown_data,
                         absl::InvalidArgumentError(
                             stream_.got_text() ? "a message is text; each must be binary"
                                                : "a message is binary; each must be text"));
        }
        if (std::optional<Bytes> message = TakePiece(scratch.data())) return *std::move(message);
      }
      if (idle_bytes_ > kMostIdleBytes) {
        return FaultOf(websocket::close_code::policy_error,
                       absl::InvalidArgumentError("too many pings, pongs or tiny fragments"));
      }
    }
  }

  size_t held() const { return partial_ ? partial_->capacity() : 0; }
  void Tick() { idle_bytes_ = 0; }

 private:
  static constexpr size_t kMostIdleBytes = 8 * kKiB;
  static constexpr size_t kLargestFrameHead = 14;

  void PassOnWrites() {
    std::string& written = stream_.next_layer().written;
    if (!written.empty()) wire_.Answer(std::string(std::move(written)));
    written.clear();
  }

  // Returns the message if this piece ends it.
  std::optional<Bytes> TakePiece(const char* scratch) {
    const bool last = stream_.is_message_done();
    idle_bytes_ -= std::min(idle_bytes_, 2 * piece_ + (last ? kLargestFrameHead : 0));
    if (partial_ == nullptr) {
      if (last) return Bytes::Copy({scratch, piece_});
      partial_ = std::make_unique<beast::multi_buffer>();
      asio::buffer_copy(partial_->prepare(piece_), asio::buffer(scratch, piece_));
    }
    partial_->commit(piece_);
    if (!last) return std::nullopt;
    const std::unique_ptr<beast::multi_buffer> whole = std::move(partial_);
    return Bytes::Build(whole->size(), [&](char* out) {
      asio::buffer_copy(asio::buffer(out, whole->size()), whole->data());
    });
  }

  Result ResultOf(error_code error) {
    partial_.reset();
    if (error == websocket::error::closed) return Closed();
    if (error == websocket::error::message_too_big) {
      return FaultOf(
          websocket::close_code::too_big,
          Limit("max-frame-size")
              .Exceeded("a frame has more bytes than the limit of {}", stream_.read_message_max()));
    }
    const bool bad_text = error == websocket::error::bad_frame_payload ||
                          error == websocket::error::bad_close_payload;
    return FaultOf(
        bad_text ? websocket::close_code::bad_payload : websocket::close_code::protocol_error,
        Error(Code::kInvalidArgument, "{}", error.message()));
  }

  Wire& wire_;
  const Kind kind_;
  // Without compression, which would cost each socket memory and each delivery a pass of its own.
  websocket::stream<Layer, /*deflateSupported=*/false> stream_;
  std::unique_ptr<beast::multi_buffer> partial_;
  // How Beast's last operation ended.
  error_code error_;
  size_t piece_ = 0;
  // What has been read since the last tick, less a generous credit for the messages in it.
  size_t idle_bytes_ = 0;
};

MessageReader::MessageReader(Wire& wire, size_t largest_message, Kind kind)
    : state_(std::make_unique<State>(wire, largest_message, kind)) {}

MessageReader::~MessageReader() = default;

absl::Status MessageReader::Accept(const Request& request, std::string_view subprotocol) {
  return state_->Accept(request, subprotocol);
}

MessageReader::Result MessageReader::Read() { return state_->Read(); }

size_t MessageReader::held() const { return state_->held(); }

void MessageReader::Tick() { state_->Tick(); }

std::string_view ChooseSubprotocol(const Request& request,
                                   std::span<const std::string_view> known) {
  const auto [first, end] = request.headers.equal_range("sec-websocket-protocol");
  for (const auto& [name, value] : std::ranges::subrange(first, end)) {
    for (const beast::string_view each : beast::http::token_list(value)) {
      const auto found = std::ranges::find(known, std::string_view(each.data(), each.size()));
      if (found != known.end()) return *found;
    }
  }
  return {};
}

}  // namespace hawser::web
