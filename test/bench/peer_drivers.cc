// Just enough of the NATS and Redis protocols, and bun/server.js's, to drive them flat out.
#include <charconv>

#include "absl/container/flat_hash_set.h"
#include "fmt/core.h"
#include "test/bench/web_socket_driver.h"

namespace hawser::bench {
namespace {

constexpr size_t kNone = std::string_view::npos;

size_t Number(std::string_view text) {
  size_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

class NatsDriver final : public SocketDriver {
 public:
  using SocketDriver::SocketDriver;

  void Subscribe(size_t connection, std::string_view pattern) override {
    Output(connection) += fmt::format("SUB {} {}\r\nPING\r\n", pattern, ++subscriptions_);
    ++unconfirmed;
  }

  void Publish(size_t connection, std::string_view topic, std::string_view payload) override {
    Output(connection)
        .append("PUB ")
        .append(topic)
        .append(" ")
        .append(std::to_string(payload.size()))
        .append("\r\n")
        .append(payload)
        .append("\r\n");
  }

 private:
  void Greet(size_t connection) override {
    Output(connection) += "CONNECT {\"verbose\":false,\"pedantic\":false}\r\nPING\r\n";
  }

  size_t Parse(size_t connection, std::string_view input) override {
    const size_t end = input.find('\n');
    if (end == kNone) return 0;
    const std::string_view line = input.substr(0, end + 1);
    if (line.starts_with("MSG ")) {
      const size_t size = Number(line.substr(line.rfind(' ') + 1));
      if (input.size() < line.size() + size + 2) return 0;
      on_payload(connection, input.substr(line.size(), size));
      return line.size() + size + 2;
    }
    if (line.starts_with("PONG")) --unconfirmed;
    if (line.starts_with("PING")) Output(connection) += "PONG\r\n";
    if (line.starts_with("-ERR")) Fail(line);
    return line.size();
  }

  size_t subscriptions_ = 0;
};

class RedisDriver final : public SocketDriver {
 public:
  using SocketDriver::SocketDriver;

  void Subscribe(size_t connection, std::string_view topic) override {
    Output(connection) += fmt::format("SUBSCRIBE {}\r\n", topic);
    ++unconfirmed;
  }

  void Publish(size_t connection, std::string_view topic, std::string_view payload) override {
    // Like the other systems' publishers, this one is spared its acknowledgements.
    if (silenced_.insert(connection).second) Output(connection) += "CLIENT REPLY OFF\r\n";
    Output(connection)
        .append("*3\r\n$7\r\nPUBLISH\r\n$")
        .append(std::to_string(topic.size()))
        .append("\r\n")
        .append(topic)
        .append("\r\n$")
        .append(std::to_string(payload.size()))
        .append("\r\n")
        .append(payload)
        .append("\r\n");
  }

 private:
  // Only in version 3 of the protocol may a subscriber publish. HELLO's long answer is not wanted.
  void Greet(size_t connection) override {
    Output(connection) += "CLIENT REPLY SKIP\r\nHELLO 3\r\nPING\r\n";
  }

  // Takes a line, or a bulk string with its line. Returns false if it is not whole yet.
  static bool Take(std::string_view& input, std::string_view& item) {
    const size_t end = input.find('\n');
    if (end == kNone) return false;
    const bool bulk = input.front() == '$';
    const size_t size = bulk ? Number(input.substr(1)) : 0;
    const size_t used = end + 1 + (bulk ? size + 2 : 0);
    if (input.size() < used) return false;
    item = bulk ? input.substr(end + 1, size) : input.substr(0, end);
    input.remove_prefix(used);
    return true;
  }

  size_t Parse(size_t connection, std::string_view input) override {
    constexpr std::string_view kMessage = ">3\r\n$7\r\nmessage\r\n";
    std::string_view rest = input;
    std::string_view item;
    if (rest.starts_with(kMessage)) {
      rest.remove_prefix(kMessage.size());
      if (!Take(rest, item) || !Take(rest, item)) return 0;
      on_payload(connection, item);
    } else {
      if (input.front() == '-') Fail(input);
      for (int items = input.front() == '>' ? 4 : 1; items > 0; --items) {
        if (!Take(rest, item)) return 0;
      }
      --unconfirmed;
    }
    return input.size() - rest.size();
  }

  absl::flat_hash_set<size_t> silenced_;
};

class BunDriver final : public WebSocketDriver {
 public:
  explicit BunDriver(PortOf port_of) : WebSocketDriver(std::move(port_of), "/", false) {}

  void Subscribe(size_t connection, std::string_view topic) override {
    Send(connection, Named(topic));
    ++unconfirmed;
  }

  void Publish(size_t connection, std::string_view topic, std::string_view payload) override {
    Send(connection, Named(topic), payload);
  }

 private:
  static std::string Named(std::string_view topic) {
    return static_cast<char>(topic.size()) + std::string(topic);
  }

  void OnMessage(size_t connection, std::string_view message) override {
    if (message.size() > 1) return on_payload(connection, message);
    --unconfirmed;
  }
};

}  // namespace

std::unique_ptr<Driver> MakeNatsDriver(PortOf port_of) {
  return std::make_unique<NatsDriver>(std::move(port_of));
}
std::unique_ptr<Driver> MakeRedisDriver(PortOf port_of) {
  return std::make_unique<RedisDriver>(std::move(port_of));
}
std::unique_ptr<Driver> MakeBunDriver(PortOf port_of) {
  return std::make_unique<BunDriver>(std::move(port_of));
}

}  // namespace hawser::bench
