#include <algorithm>
#include <functional>
#include <utility>

#include "server/codec/protobuf/parse.h"
#include "server/codec/protobuf/render.h"
#include "server/dispatcher/dispatcher.h"
#include "server/listeners/web/frame_head.h"
#include "server/listeners/web/upgrades.h"
#include "server/listeners/web/web_loop.h"
#include "server/listeners/web/web_socket.h"

namespace hawser::web {
namespace {

class ConnectSocket final : public WebSocket {
 public:
  ConnectSocket(Socket& socket, const LiveOptions& options, std::string early)
      : WebSocket(socket, options, protobuf::ServerFrames(), MessageReader::Kind::kBinary,
                  std::move(early)) {}

 private:
  absl::StatusOr<Frame> Parse(Bytes message) override {
    return protobuf::ParseClientFrame(std::move(message), *options_);
  }

  void Queue(std::span<const Pump::Piece> pieces) override {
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
  }
};

}  // namespace

absl::Status OpenConnect(Socket& socket, const WebParts& parts, const Request& request,
                         Handshake handshake, std::string early) {
  constexpr std::string_view kSubprotocol = "hawser.v1";
  if (!request.header("upgrade").empty() &&
      ChooseSubprotocol(request, {&kSubprotocol, 1}).empty()) {
    return Error(Code::kInvalidArgument, "the WebSocket must ask for the subprotocol {}",
                 kSubprotocol);
  }
  auto opened = std::make_unique<ConnectSocket>(socket, parts.options, std::move(early));
  HAWSER_RETURN_IF_ERROR(opened->Accept(request, kSubprotocol));
  // These say nothing about the client, and its connection is charged for what is left.
  std::erase_if(handshake.metadata, [](const auto& header) {
    const std::string& name = header.first;
    return name == "connection" || name == "upgrade" || name.starts_with("sec-websocket-");
  });
  opened->Start(parts.dispatcher.Connect(std::move(handshake), socket.loop().thread().ready_list(),
                                         TokenIn::kMetadataOrFirstCommand));
  socket.Speak(std::move(opened));
  return absl::OkStatus();
}

}  // namespace hawser::web
