#include "server/listeners/web/web_socket.h"

#include <algorithm>
#include <utility>

#include "server/listeners/web/frame_head.h"
#include "server/listeners/web/web_loop.h"

namespace hawser::web {
namespace {

Bytes CloseFrame(uint16_t code, std::string_view reason) {
  constexpr size_t kLongestReason = 123;
  size_t size = std::min(reason.size(), kLongestReason);
  while (size < reason.size() && (reason[size] & 0xc0) == 0x80) --size;  // Not in a character.
  return Bytes::Build(4 + size, [&](char* out) {
    reason.copy(WriteNumber(code, 2, WriteHead(Opcode::kClose, 2 + size, out)), size);
  });
}

}  // namespace

WebSocket::WebSocket(Socket& socket, const LiveOptions& options, const Encoding& encoding,
                     MessageReader::Kind kind, std::string early)
    : socket_(socket),
      options_(options),
      pump_(*this, socket.loop().thread(), encoding),
      reader_(*this, options->frame_limit(), kind),
      early_(std::move(early)) {}

WebSocket::~WebSocket() {
  pump_.OnClosed();
  if (writing_) pump_.OnWritten(false);
}

void WebSocket::Advance() {
  if (socket_.flushed()) {
    unsent_pong_bytes_ = 0;
    SendOwedPong();
    if (writing_ && QueueMore()) {
      socket_.Flush();
      socket_.Wake();
    } else if (std::exchange(writing_, false)) {
      pump_.OnWritten(true);
    }
  }
  if (input_ == Input::kWanted || (input_ == Input::kAwaited && socket_.readable())) ReadAll();
  if (input_ == Input::kAwaited && socket_.ended()) socket_.Close();  // Without a Close.
}

void WebSocket::Tick() {
  reader_.Tick();
  pump_.Tick();
  // While nothing is read, no pong could be heard.
  const Time now = socket_.loop().now();
  if (input_ != Input::kAwaited) listening_since_ = now;
  const Time silent_since = std::max(socket_.last_heard(), listening_since_);
  if (pinged_ > silent_since) {
    if (now - pinged_ >= options_->keepalive) socket_.Close();
  } else if (now - silent_since >= options_->keepalive) {
    pinged_ = now;
    Send(Bytes::Copy(HeadOf(Opcode::kPing, 0)));
  }
}

void WebSocket::ReadAll() {
  do {
    MessageReader::Result result = end_ ? std::move(*end_) : reader_.Read();
    std::visit([&](auto& kind) { Take(kind); }, result);
  } while (input_ == Input::kWanted);
  socket_.SetHeldForInput(reader_.held() + early_.size());
}

std::optional<Bytes> WebSocket::ReadAhead() {
  MessageReader::Result result = reader_.Read();
  if (auto* message = std::get_if<Bytes>(&result)) return std::move(*message);
  if (!std::holds_alternative<MessageReader::Pending>(result)) {
    end_ = std::make_unique<MessageReader::Result>(std::move(result));
  }
  return std::nullopt;
}

void WebSocket::Take(Bytes& message) {
  input_ = Input::kInHand;
  pump_.OnFrame(Parse(std::move(message)));
  if (input_ == Input::kInHand) input_ = Input::kPaused;
}

void WebSocket::Take(MessageReader::Closed) {
  input_ = Input::kOver;
  pump_.OnEndOfInput();
}

void WebSocket::Take(MessageReader::Fault& fault) {
  input_ = Input::kOver;
  fault_code_ = fault.close_code;
  pump_.OnFrame(std::move(fault.why));
}

void WebSocket::Send(Bytes frame) {
  socket_.Queue(std::move(frame));
  socket_.Flush();
}

void WebSocket::Read() {
  if (input_ != Input::kOver && std::exchange(input_, Input::kWanted) == Input::kPaused) {
    socket_.Wake();
  }
}

void WebSocket::Write(std::span<const Pump::Piece> pieces) {
  Queue(pieces);
  writing_ = true;
  socket_.Flush();
  socket_.Wake();
}

void WebSocket::Finish(const absl::Status& status) {
  constexpr uint16_t kNormal = 1000;
  constexpr uint16_t kFirstPrivate = 4000;
  const uint16_t code = status.ok() ? kNormal : kFirstPrivate + status.raw_code();
  input_ = Input::kOver;
  SendOwedPong();
  Send(CloseFrame(fault_code_ != 0 ? fault_code_ : code, SendableMessage(status)));
  socket_.CloseGently();
}

size_t WebSocket::Receive(std::span<char> buffer) {
  if (early_.empty()) return socket_.Receive(buffer);
  const size_t size = early_.copy(buffer.data(), buffer.size());
  early_.erase(0, size).shrink_to_fit();
  return size;
}

void WebSocket::Answer(std::string_view bytes) {
  // Past this, only the newest pings are answered, as RFC 6455 allows.
  constexpr size_t kMostUnsentPongBytes = 2 * kKiB;
  owed_pong_ = std::make_unique<Bytes>(Bytes::Copy(bytes));
  if (unsent_pong_bytes_ < kMostUnsentPongBytes) SendOwedPong();
}

void WebSocket::SendOwedPong() {
  if (owed_pong_ == nullptr) return;
  unsent_pong_bytes_ += owed_pong_->size();
  Send(std::move(*std::exchange(owed_pong_, nullptr)));
  if (socket_.flushed()) unsent_pong_bytes_ = 0;
}

}  // namespace hawser::web
