#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/text.h"
#include "server/channel/rails/fleet.h"
#include "server/channel/rails/line.h"
#include "server/codec/action_cable/parse.h"
#include "server/codec/action_cable/records.h"
#include "server/codec/action_cable/transcriber.h"
#include "server/dispatcher/dispatcher.h"
#include "server/listeners/web/frame_head.h"
#include "server/listeners/web/upgrades.h"
#include "server/listeners/web/web_loop.h"
#include "server/listeners/web/web_socket.h"

namespace hawser::web {
namespace {

constexpr std::string_view kPlainCable = "actioncable-v1-json";
constexpr std::string_view kExtendedCable = "actioncable-v1-ext-json";

// Clients hang up after two of these without a ping.
constexpr Duration kCablePing = std::chrono::seconds(3);
// How much memory the commands that are read together may take.
constexpr size_t kCableFrame = 32 * kKiB;
// How much of a write is made at a time. It stays in the processor's cache until it is sent.
constexpr size_t kCableChunk = 128 * kKiB;

class CableSocket final : public WebSocket {
 public:
  CableSocket(Socket& socket, const LiveOptions& options, bool extended, std::string early)
      : WebSocket(socket, options, action_cable::Records(), MessageReader::Kind::kText,
                  std::move(early)),
        extended_(extended),
        transcriber_(extended),
        ping_due_(socket.loop().now() + kCablePing) {}

  void Serve(const std::shared_ptr<Connection>& connection) {
    connection_ = connection;
    Start(connection);
  }

  // A ping goes ahead of all that waits in the outbox, and so comes on time during a flood too.
  void Tick() override {
    if (const Time now = socket_.loop().now();
        now >= ping_due_ && !std::exchange(ping_unsent_, true)) {
      ping_due_ = std::max(ping_due_ + kCablePing, now + kCablePing / 2);
      const std::string ping =
          fmt::format(R"({{"type":"ping","message":{}}})", UnixMilliseconds() / 1000);
      Send(Bytes::Copy(HeadOf(Opcode::kText, ping.size()) + ping));
    }
    if (socket_.flushed()) ping_unsent_ = false;
    WebSocket::Tick();
  }

 private:
  // Commands that have come together make one frame, so that Rails can be sent them together.
  absl::StatusOr<Frame> Parse(Bytes message) override {
    Frame frame;
    for (std::optional<Bytes> next = std::move(message); next;) {
      action_cable::ParseCommand(*std::move(next), extended_, frame);
      next = frame.commands > 0 && frame.footprint() < kCableFrame ? ReadAhead() : std::nullopt;
    }
    return frame;
  }

  void Queue(std::span<const Pump::Piece> pieces) override {
    for (const Pump::Piece& piece : pieces) transcriber_.Add(*piece.bytes);
    QueueMore();
  }

  bool QueueMore() override {
    ping_unsent_ = false;
    thread_local std::vector<char> chunk(2 * kCableChunk);
    size_t size = 0;
    for (action_cable::Transcriber::Text text; size < kCableChunk && transcriber_.Next(text);) {
      chunk.resize(std::max(chunk.size(), size + kLongestHead + text.size()));
      char* out = WriteHead(Opcode::kText, text.size(), &chunk[size]);
      for (const std::string_view part : {text.head, text.body, text.tail}) {
        out += part.copy(out, part.size());
      }
      size = out - chunk.data();
    }
    socket_.HoldForOutput(static_cast<int64_t>(size - std::exchange(held_, size)));
    if (size > 0) socket_.Queue(Bytes::Copy({chunk.data(), size}));
    if (const auto connection = transcriber_.missed() ? connection_.lock() : nullptr) {
      connection->End(Phase::kExpelled, rails::MissedEnding());
    }
    return size > 0;
  }

  const bool extended_;
  bool ping_unsent_ = false;  // The last ping may still be waiting for the socket.
  action_cable::Transcriber transcriber_;
  std::weak_ptr<Connection> connection_;
  Time ping_due_;
  size_t held_ = 0;
};

v1::RailsCall::Open Describe(const Socket& socket, const Request& request,
                             std::string_view subprotocol) {
  v1::RailsCall::Open open;
  open.set_target(request.target);
  for (const auto& [name, value] : request.headers) {
    v1::RailsCall::Header& header = *open.add_headers();
    header.set_name(ToUtf8(name));
    header.set_value(value);
  }
  open.set_remote_address(socket.peer_host());
  open.set_tls(socket.tls() != nullptr);
  open.set_protocol(std::string(subprotocol));
  return open;
}

}  // namespace

absl::Status OpenCable(Socket& socket, const WebParts& parts, const Request& request,
                       std::string early) {
  const std::string_view subprotocol =
      ChooseSubprotocol(request, std::array{kPlainCable, kExtendedCable});
  auto opened = std::make_unique<CableSocket>(socket, parts.options, subprotocol == kExtendedCable,
                                              std::move(early));
  HAWSER_RETURN_IF_ERROR(opened->Accept(request, subprotocol));
  const std::shared_ptr<ReadyList>& ready_list = socket.loop().thread().ready_list();
  opened->Serve(parts.dispatcher.Connect(
      socket.peer(), ready_list, [&](const SharedParts& shared, const OwnParts& own) {
        return parts.rails.MakeClient(shared, own, ready_list,
                                      Describe(socket, request, subprotocol));
      }));
  socket.Speak(std::move(opened));
  return absl::OkStatus();
}

}  // namespace hawser::web
