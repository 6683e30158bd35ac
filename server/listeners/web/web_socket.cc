#include "server/listeners/web/web_socket.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "server/codec/protobuf/parse.h"
#include "server/codec/protobuf/render.h"
#include "server/dispatcher/dispatcher.h"
#include "server/listeners/pump.h"
#include "server/listeners/web/message_reader.h"
#include "server/listeners/web/web_loop.h"

namespace hawser::web {
namespace {

constexpr const char* kSubprotocol = "hawser.v1";

enum class Opcode : uint8_t { kBinary = 2, kClose = 8, kPing = 9 };

// Appends a number of that many bytes, the most significant first.
void AppendNumber(std::string& to, uint64_t number, int size) {
  while (size-- > 0) to += static_cast<char>(number >> (8 * size));
}

// What precedes a whole message of that size, from a server. It is too short to allocate.
std::string HeadOf(Opcode opcode, size_t size) {
  std::string head(1, static_cast<char>(0x80 | std::to_underlying(opcode)));
  const int size_bytes = size < 126 ? 0 : size <= UINT16_MAX ? 2 : 8;
  head += static_cast<char>(size_bytes == 0 ? size : size_bytes == 2 ? 126 : 127);
  AppendNumber(head, size, size_bytes);
  return head;
}

Bytes CloseFrame(uint16_t code, std::string_view reason) {
  constexpr size_t kLongestReason = 123;
  size_t size = std::min(reason.size(), kLongestReason);
  while (size < reason.size() && (reason[size] & 0xc0) == 0x80) --size;  // Not in a character.
  std::string frame = HeadOf(Opcode::kClose, 2 + size);
  AppendNumber(frame, code, 2);
  return Bytes::Copy(frame.append(reason, 0, size));
}

// One WebSocket, as the stream of a pump.
class WebSocket final : public Protocol, private Pump::Stream, private MessageReader::Wire {
 public:
  WebSocket(Socket& socket, const LiveOptions& options, std::string early)
      : socket_(socket),
        pump_(*this, socket.loop().thread(), protobuf::ServerFrames()),
        options_(options),
        reader_(*this, options->frame_limit()),
        early_(std::move(early)) {}
  ~WebSocket() override {
    pump_.OnClosed();
    if (writing_) pump_.OnWritten(false);
  }

  absl::Status Open(const Request& request, Handshake handshake, Dispatcher& dispatcher) {
    HAWSER_RETURN_IF_ERROR(reader_.Accept(request, kSubprotocol));
    // These say nothing about the client, and its connection is charged for what is left.
    std::erase_if(handshake.metadata, [](const auto& header) {
      const std::string& name = header.first;
      return name == "connection" || name == "upgrade" || name.starts_with("sec-websocket-");
    });
    pump_.Start(dispatcher.Connect(std::move(handshake), socket_.loop().thread().ready_list(),
                                   TokenIn::kMetadataOrFirstCommand));
    return absl::OkStatus();
  }

  void Advance() override {
    if (socket_.flushed()) {
      pongs_unsent_ = 0;
      if (std::exchange(writing_, false)) pump_.OnWritten(true);
    }
    if (input_ == Input::kWanted || (input_ == Input::kAwaited && socket_.readable())) ReadAll();
    if (input_ == Input::kAwaited && socket_.ended()) socket_.Close();  // Without a Close.
  }

  void Tick() override {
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

 private:
  enum class Input : uint8_t {
    kPaused,   // The pump has not asked for a frame.
    kInHand,   // It is being given one, and may ask for the next.
    kWanted,   // It has asked.
    kAwaited,  // It has asked, and nothing whole has come.
    kOver,     // The client has sent its Close, or broken the protocol.
  };

  void ReadAll() {
    do {
      MessageReader::Result result = reader_.Read();
      std::visit([&](auto& kind) { Take(kind); }, result);
    } while (input_ == Input::kWanted);
    socket_.SetHeldForInput(reader_.held() + early_.size());
  }

  void Take(MessageReader::Pending) { input_ = Input::kAwaited; }
  void Take(Bytes& message) {
    input_ = Input::kInHand;
    pump_.OnFrame(protobuf::ParseClientFrame(std::move(message), *options_));
    if (input_ == Input::kInHand) input_ = Input::kPaused;
  }
  void Take(MessageReader::Closed) {
    input_ = Input::kOver;
    pump_.OnEndOfInput();
  }
  void Take(MessageReader::Fault& fault) {
    input_ = Input::kOver;
    fault_code_ = fault.close_code;
    pump_.OnFrame(std::move(fault.why));
  }

  void Send(Bytes frame) {
    socket_.Queue(std::move(frame));
    socket_.Flush();
  }

  // Pump::Stream.

  void Read() override {
    if (input_ != Input::kOver && std::exchange(input_, Input::kWanted) == Input::kPaused) {
      socket_.Wake();
    }
  }

  void Write(std::span<const Pump::Piece> pieces) override {
    std::string head = HeadOf(Opcode::kBinary, Pump::SizeOf(pieces));
    for (auto next = pieces.begin(); next != pieces.end() || !head.empty(); head.clear()) {
      const std::span small(next,
                            std::find_if(next, pieces.end(), std::mem_fn(&Pump::Piece::large)));
      if (!head.empty() || !small.empty()) {
        socket_.Queue(Bytes::Build(head.size() + Pump::SizeOf(small), [&](char* out) {
          Pump::Copy(small, out + head.copy(out, head.size()));
        }));
      }
      next += std::ssize(small);
      if (next != pieces.end()) socket_.Queue(*(next++)->bytes);
    }
    writing_ = true;
    socket_.Flush();
    socket_.Wake();
  }

  void Finish(const absl::Status& status) override {
    constexpr uint16_t kNormal = 1000;
    constexpr uint16_t kFirstPrivate = 4000;
    const uint16_t code = status.ok() ? kNormal : kFirstPrivate + status.raw_code();
    input_ = Input::kOver;
    Send(CloseFrame(fault_code_ != 0 ? fault_code_ : code, SendableMessage(status)));
    socket_.CloseGently();
  }

  void Abort() override { socket_.Close(); }
  void Hold(int64_t bytes) override { socket_.HoldForOutput(bytes); }

  // MessageReader::Wire.

  size_t Receive(std::span<char> buffer) override {
    if (early_.empty()) return socket_.Receive(buffer);
    const size_t size = early_.copy(buffer.data(), buffer.size());
    early_.erase(0, size).shrink_to_fit();
    return size;
  }

  void Answer(std::string_view bytes) override {
    constexpr uint8_t kMostPongsUnsent = 4;
    if (pongs_unsent_ == kMostPongsUnsent) return;
    Send(Bytes::Copy(bytes));
    if (!socket_.flushed()) ++pongs_unsent_;
  }

  Socket& socket_;
  Input input_ = Input::kPaused;
  bool writing_ = false;
  uint8_t pongs_unsent_ = 0;
  uint16_t fault_code_ = 0;
  Pump pump_;
  const LiveOptions& options_;
  MessageReader reader_;
  Time listening_since_;
  Time pinged_;
  std::string early_;
};

}  // namespace

absl::Status OpenWebSocket(Socket& socket, const WebParts& parts, const Request& request,
                           Handshake handshake, std::string early) {
  auto opened = std::make_unique<WebSocket>(socket, parts.options, std::move(early));
  HAWSER_RETURN_IF_ERROR(opened->Open(request, std::move(handshake), parts.dispatcher));
  socket.Speak(std::move(opened));
  return absl::OkStatus();
}

}  // namespace hawser::web
