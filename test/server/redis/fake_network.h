#ifndef HAWSER_TEST_SERVER_REDIS_FAKE_NETWORK_H_
#define HAWSER_TEST_SERVER_REDIS_FAKE_NETWORK_H_

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fmt/format.h"
#include "server/log/redis/layout/records.h"
#include "server/log/redis/net/link.h"

namespace hawser::redis {

// Replies, as Redis sends them.
inline std::string Text(std::string_view text) {
  return fmt::format("${}\r\n{}\r\n", text.size(), text);
}
inline std::string Integer(uint64_t number) { return fmt::format(":{}\r\n", number); }
inline std::string Failure(std::string_view text) { return fmt::format("-{}\r\n", text); }
inline std::string List(const std::vector<std::string>& replies) {
  return fmt::format("*{}\r\n{}", replies.size(), fmt::join(replies, ""));
}

inline Reply Parse(std::string_view bytes) {
  ReplyParser parser;
  parser.Feed(bytes);
  return parser.Next().value().value();
}

// As the scripts pack them.
inline std::string Doubles(std::initializer_list<uint64_t> numbers) {
  std::string packed;
  for (const uint64_t number : numbers) Pack(static_cast<double>(number), packed);
  return packed;
}

// Links to servers that are functions. Nothing happens but within Deliver.
class FakeNetwork final : public Dialler {
 public:
  using Words = std::vector<std::string>;
  // Returns nothing to keep the command waiting, and is then asked again.
  using Server = std::function<std::optional<std::string>(const Words& command)>;

  std::unique_ptr<Link> Dial(const std::string& address, Duration /*patience*/,
                             Link::OnLoss on_loss) override {
    auto wire = std::make_shared<Wire>(Wire{address, std::move(on_loss)});
    wires_.push_back(wire);
    return std::make_unique<FakeLink>(std::move(wire));
  }

  // Answers all that can be answered. A link to an address without a server is lost.
  void Deliver() {
    // A callback may dial.
    for (size_t i = 0; i < wires_.size(); ++i) {  // NOLINT(modernize-loop-convert)
      while (Step(wires_[i].lock())) {
      }
    }
  }

  std::map<std::string, Server> servers;

 private:
  struct Wire {
    std::string address;
    Link::OnLoss on_loss;
    std::deque<std::pair<Words, Link::OnReply>> waiting;
  };

  class FakeLink final : public Link {
   public:
    explicit FakeLink(std::shared_ptr<Wire> wire) : wire_(std::move(wire)) {}
    void Send(const Command& command, OnReply on_reply) override {
      wire_->waiting.emplace_back(Words(command.begin(), command.end()), std::move(on_reply));
    }

   private:
    const std::shared_ptr<Wire> wire_;
  };

  // Returns true if it has answered a command.
  bool Step(const std::shared_ptr<Wire>& wire) {
    if (wire == nullptr || wire->on_loss == nullptr) return false;
    const auto server = servers.find(wire->address);
    if (server == servers.end()) {
      std::exchange(wire->on_loss, nullptr)(absl::UnavailableError("connection refused"));
      return false;
    }
    if (wire->waiting.empty()) return false;
    const std::optional<std::string> reply = server->second(wire->waiting.front().first);
    if (!reply) return false;
    Link::OnReply on_reply = std::move(wire->waiting.front().second);
    wire->waiting.pop_front();
    if (on_reply != nullptr) on_reply(Parse(*reply));
    return true;
  }

  std::vector<std::weak_ptr<Wire>> wires_;
};

}  // namespace hawser::redis

#endif  // HAWSER_TEST_SERVER_REDIS_FAKE_NETWORK_H_
