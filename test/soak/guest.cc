#include "test/soak/guest.h"

#include <sys/socket.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "absl/strings/escaping.h"
#include "base/status.h"
#include "nlohmann/json.hpp"

namespace hawser::soak {
namespace {

using Json = nlohmann::json;

std::string AdapterCommand(const std::string& library) {
  if (library == "python") {
    return "env PYTHONPATH=client/python/site /usr/bin/python3 -B "
           "test/conformance/adapters/adapter.py";
  }
  const char* node = std::getenv("NODE");
  return fmt::format("{} test/conformance/adapters/node.js", node != nullptr ? node : "node");
}

absl::Status FailureOf(const Json& error) {
  return Error(Code::kUnknown, "in a guest: {}", error.dump());
}

}  // namespace

Guest::Guest(const std::string& library, const client::Endpoint& proxy, Checker& checker,
             uint32_t number)
    : checker_(checker), number_(number) {
  std::array<int, 2> ends{};
  HAWSER_CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  socket_ = Descriptor(ends[0]);
  process_.emplace(AdapterCommand(library), Descriptor(ends[1]));
  reader_ = std::jthread([this] { Read(); });

  const Time deadline = Clock::now() + std::chrono::seconds(30);
  // A stall fills this buffer, so that the subscription pauses and catches up from history.
  const Json options = {{"min_backoff", 20}, {"max_backoff", 200}, {"max_buffered_bytes", 1 << 20}};
  Json connect = {
      {"op", "connect"}, {"client", "c"}, {"addresses", {proxy.address}}, {"options", options}};
  if (proxy.tls) connect["ca_file"] = proxy.tls->ca_file;
  Send(connect);
  AwaitAnswers(deadline);
  for (const char* pattern : {"eu.2", "*.3"}) {
    const int feed = subscriptions_.emplace_back(checker.AddSubscription(pattern));
    Send({{"op", "subscribe"}, {"client", "c"}, {"feed", feed}, {"topic", pattern}});
  }
  AwaitAnswers(deadline);
}

Guest::~Guest() { shutdown(socket_.get(), SHUT_RDWR); }

void Guest::StartPublishing(std::vector<std::string> topics) {
  topics_ = std::move(topics);
  publisher_ = std::jthread([this](const std::stop_token& stop) { Publish(stop); });
}

void Guest::Finish(Time deadline) {
  publisher_.request_stop();
  publisher_.join();
  AwaitAnswers(deadline);
}

// A publish has its sequence as its id, and any other request has 0.
void Guest::Send(const Json& request) {
  Json numbered = request;
  numbered.emplace("id", 0);
  const std::string line = numbered.dump() + '\n';
  ++unanswered_;
  send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL);
}

void Guest::AwaitAnswers(Time deadline) {
  while (unanswered_ > 0 && Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  if (unanswered_ > 0) checker_.Fail(absl::InternalError("a guest does not answer"));
}

void Guest::Publish(const std::stop_token& stop) {
  constexpr int kRun = 8;
  MessageId id{.publisher = number_};
  for (bool held = false; held || !stop.stop_requested();) {
    if (held != (Clock::now() < stalled_until_.load())) {
      held = !held;
      for (const int feed : subscriptions_)
        Send({{"op", held ? "hold" : "release"}, {"feed", feed}});
    }
    for (int i = 0; i < kRun; ++i) {
      ++id.sequence;
      Send({{"id", id.sequence},
            {"op", "publish"},
            {"client", "c"},
            {"topic", topics_[id.sequence % topics_.size()]},
            {"data", absl::Base64Escape(Payload(id))}});
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

void Guest::Read() {
  FILE* const lines = fdopen(dup(socket_.get()), "r");
  std::array<char, 4096> line{};
  while (std::fgets(line.data(), line.size(), lines) != nullptr) {
    const Json event = Json::parse(line.data(), nullptr, /*allow_exceptions=*/false);
    if (event.is_object()) OnEvent(event);  // The last may be cut short.
  }
  std::fclose(lines);
}

void Guest::OnEvent(const Json& event) {
  if (event.contains("message")) {
    const Json& message = event["message"];
    std::string data;
    absl::Base64Unescape(message["data"].get<std::string>(), &data);
    checker_.Delivered(event["feed"], message["topic"].get<std::string>(),
                       {message["epoch"], message["offset"]}, data);
  } else if (event.contains("gap")) {
    checker_.Gap(event["feed"], event["gap"].get<std::string>());
  } else if (event.contains("end")) {
    checker_.Fail(FailureOf(event["end"]));
  } else if (event.contains("id")) {
    const MessageId id{number_, event["id"]};
    if (event.contains("error")) {
      const absl::Status failure = FailureOf(event["error"]);
      id.sequence == 0 ? checker_.Fail(failure) : checker_.PublishFailed(failure);
    } else if (id.sequence != 0) {
      checker_.Acknowledged(topics_[id.sequence % topics_.size()],
                            {event["result"]["epoch"], event["result"]["offset"]}, id);
    }
    --unanswered_;
  }
}

}  // namespace hawser::soak
