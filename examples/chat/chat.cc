// A chat server: the whole broker, with its flags and metrics, plus one channel.
#include "server/server.h"

class Chat : public hawser::Channel {
 public:
  absl::Status Joined() override {
    if (param("room").empty()) return Reject("join with a room");
    return StreamFrom(room(), hawser::Presence::kJoin);
  }

  absl::Status Speak(std::string_view text) { return Broadcast(room(), text); }

 private:
  std::string room() const { return "chat." + param("room"); }
};

// This takes the client at its word. A real hook would check a cookie or an API key.
absl::Status Identify(hawser::Handshake& client) {
  client.identity = client.metadata_value("user");
  if (client.identity.empty()) return absl::UnauthenticatedError("send your name as `user`");
  return absl::OkStatus();
}

int main(int argc, char** argv) {
  hawser::Server server;
  server.OnConnect(Identify);
  server.AddChannel<Chat>("chat").Action("speak", &Chat::Speak);
  return server.Main(argc, argv);
}
