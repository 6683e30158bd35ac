// Action Cable's protocol, for the channels of cable.ru.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "fmt/core.h"
#include "test/bench/traffic.h"
#include "test/bench/web_socket_driver.h"

namespace hawser::bench {
namespace {

class CableDriver : public WebSocketDriver {
 public:
  explicit CableDriver(PortOf port_of) : WebSocketDriver(std::move(port_of), "/cable", true) {}

  void Subscribe(size_t connection, std::string_view topic) override {
    Join(connection,
         fmt::format(R"("identifier":"{{\"channel\":\"RoomChannel\",\"room\":\"{}\"}}")", topic));
  }

  // What is published between two polls goes in one action, which broadcasts each text in turn.
  void Publish(size_t connection, std::string_view topic, std::string_view payload) override {
    if (!publisher_) {
      publisher_ = connection;
      JoinEcho(connection);
      PollUntil(*this, [&] { return unconfirmed == 0; });
    }
    texts_.push_back(fmt::format(R"([\"{}\",\"{}\"])", topic, payload));
    if (texts_.size() * payload.size() >= kFullAction) Speak();
  }

  void Poll(Time deadline) override {
    Speak();
    WebSocketDriver::Poll(deadline);
  }

  void JoinEcho(size_t connection) override { Join(connection, kEcho); }

  void Echo(size_t connection, std::string_view payload) override {
    Perform(connection, fmt::format(R"(\"echo\",\"text\":\"{}\")", payload));
  }

 private:
  static constexpr size_t kFullAction = 32'768;
  static constexpr std::string_view kEcho = R"("identifier":"{\"channel\":\"EchoChannel\"}")";

  void Join(size_t connection, std::string_view identifier) {
    Send(connection, fmt::format(R"({{"command":"subscribe",{}}})", identifier));
    ++unconfirmed;
  }

  void Perform(size_t connection, std::string_view action) {
    Send(connection,
         fmt::format(R"({{"command":"message",{},"data":"{{\"action\":{}}}"}})", kEcho, action));
  }

  void Speak() {
    if (texts_.empty()) return;
    Perform(*publisher_, fmt::format(R"(\"speak\",\"texts\":[{}])", absl::StrJoin(texts_, ",")));
    texts_.clear();
  }

  void OnMessage(size_t connection, std::string_view text) override {
    constexpr std::string_view kMessage = R"(}","message":")";
    if (const size_t at = text.find(kMessage); at != std::string_view::npos) {
      text.remove_prefix(at + kMessage.size());
      on_payload(connection, text.substr(0, text.size() - 2));
    } else if (text.contains("welcome") || text.contains("confirm_subscription")) {
      --unconfirmed;
    }
  }

  std::optional<size_t> publisher_;
  std::vector<std::string> texts_;
};

// Its publisher is a service that talks to Hawser itself, at /connect.
class DirectCableDriver final : public CableDriver {
 public:
  explicit DirectCableDriver(PortOf port_of)
      : CableDriver(port_of), service_(MakeWebSocketDriver(std::move(port_of))) {
    ConnectAll(*service_, 1);
  }

  void Publish(size_t /*connection*/, std::string_view topic, std::string_view payload) override {
    service_->Publish(0, topic, fmt::format(R"("{}")", payload));
  }

  void Poll(Time deadline) override {
    service_->Poll(Clock::now());
    CableDriver::Poll(deadline);
  }

 private:
  const std::unique_ptr<Driver> service_;
};

}  // namespace

std::unique_ptr<Driver> MakeCableDriver(PortOf port_of) {
  return std::make_unique<CableDriver>(std::move(port_of));
}
std::unique_ptr<Driver> MakeDirectCableDriver(PortOf port_of) {
  return std::make_unique<DirectCableDriver>(std::move(port_of));
}

}  // namespace hawser::bench
