// The broker with channels and a connect hook that misbehave on request, for black-box tests.
//
// $GATE names a file: whatever is told to "wait" blocks while the test holds a lock on it.
// $WITHOUT may be "hook" or "channels", to leave that out.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>

#include "base/status.h"
#include "server/server.h"

namespace hawser {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void WaitAtGate() {
  const int gate = open(Variable("GATE").c_str(), O_RDONLY | O_CLOEXEC);
  if (gate < 0) std::abort();
  while (flock(gate, LOCK_SH) != 0 && errno == EINTR) {
  }
  close(gate);
}

// Every hook takes its orders from the client, as a param, metadata or an action's data.
absl::Status Obey(std::string_view order) {
  if (order == "throw") throw std::runtime_error("thrown on request");
  if (order == "throw_int") throw 42;
  if (order == "reject") return absl::PermissionDeniedError("rejected on request");
  if (order == "unavailable") return absl::UnavailableError("unavailable on request");
  if (order == "wait") WaitAtGate();
  return absl::OkStatus();
}

absl::Status Connect(Handshake& client) {
  client.identity = client.metadata_value("user") + client.metadata_value("user-bin");
  const auto grant = [&](std::string_view name, auto& patterns) {
    if (client.metadata.contains(name)) patterns.push_back(client.metadata_value(name));
  };
  grant("may_publish", client.grants.publish);
  grant("may_subscribe", client.grants.subscribe);
  if (client.metadata.contains("lasts_ms")) {
    client.expires = Clock::now() + milliseconds(std::stoi(client.metadata_value("lasts_ms")));
  }
  return Obey(client.metadata_value("on_connect"));
}

// Exposes the whole Channel API as actions, and reports its hooks on the topic "journal".
class Probe : public Channel {
 public:
  static ChannelBuilder<Probe> Register(Server& server, const std::string& name) {
    return server.AddChannel<Probe>(name)
        .Action("obey", [](Probe&, std::string_view order) { return Obey(order); })
        .Action("linger", &Probe::Linger)
        .Action("identity", [](Probe& self) { return self.identity(); })
        .Action("traceparent", [](Probe& self) { return std::string(self.traceparent()); })
        .Action("key", [](Probe& self) { return std::string(self.idempotency_key()); })
        .Action("broadcast_once",
                [](Probe& self, std::string_view topic) {
                  return self.Broadcast(topic, "", {}, self.idempotency_key());
                })
        .Action("param", &Probe::param)
        .Action("transmit", &Probe::Transmit)
        .Action("stream",
                [](Probe& self, std::string_view topic) { return self.StreamFrom(topic); })
        .Action("stop", &Probe::StopStreaming)
        .Action("broadcast", &Probe::BroadcastWithHeader)
        .Action("disconnect", [](Probe& self, std::string_view why) { self.Disconnect(why); });
  }

  absl::Status Joined() override {
    if (params().contains("stream")) HAWSER_RETURN_IF_ERROR(StreamFrom(param("stream")));
    if (params().contains("linger")) Linger();
    HAWSER_RETURN_IF_ERROR(Obey(param("on_joined")));
    return Broadcast("journal", "joined");
  }

  void Left() override {
    Broadcast("journal", "left").IgnoreError();
    Obey(param("on_left")).IgnoreError();
  }

  absl::Status Tick() {
    HAWSER_RETURN_IF_ERROR(Transmit(std::to_string(++ticks_)));
    return Obey(param("on_tick"));
  }

 private:
  // Runs until it is cancelled, and says why that was.
  std::string Linger() const {
    while (!cancelled()) AwaitCancellation(std::chrono::hours(1));
    return Clock::now() >= deadline() ? "overdue" : "abandoned";
  }

  absl::Status BroadcastWithHeader(std::string_view data) {
    return Broadcast(param("stream"), data, {{"via", "probe"}});
  }

  int ticks_ = 0;
};

// Counts its calls, each of which takes a random time, and notices other instances' calls
// meanwhile.
class Counter : public Channel {
 public:
  std::string Count() {
    if (++running_ > 1) overlapped_ = true;
    const int count = count_ + 1;  // Two calls at once on one instance would lose an increment.
    std::this_thread::sleep_for(microseconds(random_() % 200));
    count_ = count;
    --running_;
    return std::to_string(count);
  }

  std::string Overlapped() const { return overlapped_ ? "yes" : "no"; }

 private:
  static inline std::atomic<int> running_ = 0;
  std::minstd_rand random_{std::random_device()()};
  int count_ = 0;
  bool overlapped_ = false;
};

// All instances share one lock, so more workers get no more done.
void PassTurnstile(Channel& /*instance*/) {
  static std::mutex turnstile;
  const std::lock_guard lock(turnstile);
  std::this_thread::sleep_for(milliseconds(25));
}

class Unconstructible : public Channel {
 public:
  Unconstructible() { throw std::runtime_error("thrown on request"); }
};

void AddChannels(Server& server) {
  Probe::Register(server, "probe");
  Probe::Register(server, "ticker").Every(milliseconds(10), "tick", &Probe::Tick);
  server.AddChannel<Counter>("counter")
      .Action("count", &Counter::Count)
      .Action("overlapped", &Counter::Overlapped);
  server.AddChannel<Channel>("turnstile").Action("pass", PassTurnstile);
  server.AddChannel<Unconstructible>("unconstructible");
}

}  // namespace
}  // namespace hawser

int main(int argc, char** argv) {
  hawser::Server server;
  if (hawser::Variable("WITHOUT") != "hook") server.OnConnect(hawser::Connect);
  if (hawser::Variable("WITHOUT") != "channels") hawser::AddChannels(server);
  return server.Main(argc, argv);
}
