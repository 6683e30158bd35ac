// Drives the C++ library. See README.md.
#include <atomic>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "base/mutex.h"
#include "base/status.h"
#include "client/client.h"
#include "nlohmann/json.hpp"

namespace hawser::client {
namespace {

using Json = nlohmann::json;
using std::chrono::milliseconds;

struct Peer {
  std::unique_ptr<Client> client;
  std::atomic<std::shared_ptr<const std::string>> token;
};

struct Feed {
  Client* client = nullptr;
  std::optional<SubscriptionId> subscription;  // A channel instance has none.
  std::atomic<bool> held = false;
  std::set<std::string> members;
};

void Emit(const Json& event) {
  static Mutex mu;
  const std::string line = event.dump();
  const MutexLock lock(mu);
  std::cout << line << '\n' << std::flush;
}

Json Describe(const absl::Status& error) {
  return {{"code", absl::StatusCodeToString(error.code())}, {"message", MessageOf(error)}};
}

void Answer(const Json& request, const absl::Status& status, const Json& result = nullptr) {
  Emit(status.ok() ? Json{{"id", request["id"]}, {"result", result}}
                   : Json{{"id", request["id"]}, {"error", Describe(status)}});
}

std::string Bytes(const Json& text) {
  std::string bytes;
  absl::Base64Unescape(text.get<std::string>(), &bytes);
  return bytes;
}

std::string Text(std::string_view bytes) { return absl::Base64Escape(std::string(bytes)); }

void SetToken(Peer& peer, const Json& request) {
  const Json token = request.value("token", Json());
  peer.token = token.is_null() ? nullptr : std::make_shared<const std::string>(token);
}

absl::Status Connect(Peer& peer, const Json& request) {
  const auto addresses = request["addresses"].get<std::vector<std::string>>();
  Options options{.endpoint = {"ipv4:" + absl::StrJoin(addresses, ",")}};
  if (request.contains("ca_file")) options.endpoint.tls = Tls{.ca_file = request["ca_file"]};
  if (request.contains("token")) {
    SetToken(peer, request);
    options.endpoint.token = [&peer]() -> absl::StatusOr<std::string> {
      if (const auto token = peer.token.load()) return *token;
      return absl::UnavailableError("it has none");
    };
  }
  const Json given = request.value("options", Json::object());
  for (const auto& [name, time] : {std::pair{"offline_timeout", &options.offline_timeout},
                                   {"close_timeout", &options.close_timeout},
                                   {"min_backoff", &options.min_backoff},
                                   {"max_backoff", &options.max_backoff}}) {
    if (given.contains(name)) *time = milliseconds(given[name].get<int>());
  }
  options.max_unanswered_bytes = given.value("max_unanswered_bytes", options.max_unanswered_bytes);
  options.on_state = [name = request["client"]](State state, const absl::Status& /*cause*/) {
    constexpr std::array kNames = {"connected", "reconnecting", "closed"};
    Emit({{"client", name}, {"state", kNames.at(static_cast<size_t>(state))}});
  };
  auto connected = Client::Connect(std::move(options));
  HAWSER_RETURN_IF_ERROR(connected.status());
  peer.client = *std::move(connected);
  return absl::OkStatus();
}

absl::Status Publish(Client& client, const Json& request) {
  const auto named = request.value("headers", std::map<std::string, std::string>());
  const std::vector<Header> headers(named.begin(), named.end());
  const std::string topic = request["topic"];
  const auto done = [id = Json{{"id", request["id"]}}](const absl::StatusOr<Published>& outcome) {
    const auto [position, duplicate] = outcome.value_or(Published());
    Answer(id, outcome.status(),
           {{"epoch", position.epoch}, {"offset", position.offset}, {"duplicate", duplicate}});
  };
  if (request.contains("key")) {
    const std::string key = request["key"];
    return client.PublishWithKey(key, topic, Bytes(request["data"]), headers, done);
  }
  return client.Publish(topic, Bytes(request["data"]), headers,
                        [done](const absl::StatusOr<Position>& at) {
                          at.ok() ? done(Published{*at}) : done(at.status());
                        });
}

absl::Status Flood(Client& client, const Json& request) {
  const std::string topic = request["topic"];
  const int first = request["first"];
  for (int number = first; number < first + request["count"].get<int>(); ++number) {
    HAWSER_RETURN_IF_ERROR(
        client.Publish(topic, fmt::format("{:<{}}", number, request["size"].get<int>())));
  }
  return absl::OkStatus();
}

Handlers HandlersOf(Feed& feed, const std::string& name) {
  const auto on_message = [&feed, name](const Message& message) {
    const std::map<std::string, std::string> headers(message.headers.begin(),
                                                     message.headers.end());
    Emit({{"feed", name},
          {"message",
           {{"topic", message.topic},
            {"data", Text(message.data)},
            {"headers", headers},
            {"sender", message.sender},
            {"epoch", message.position.epoch},
            {"offset", message.position.offset}}}});
    feed.held.wait(true);
  };
  return {
      .on_message = on_message,
      .on_gap = [name](const Gap& gap) { Emit({{"feed", name}, {"gap", gap.topic}}); },
      .on_presence =
          [&feed, name](const PresenceChange& change) {
            if (change.snapshot) feed.members.clear();
            for (const std::string_view member : change.joined) feed.members.emplace(member);
            for (const std::string_view member : change.left)
              feed.members.erase(std::string(member));
            Emit({{"feed", name}, {"members", feed.members}});
          },
      .on_transmission = [on_message](std::string_view data) { on_message({.data = data}); },
      .on_end = [name](const absl::Status& why) { Emit({{"feed", name}, {"end", Describe(why)}}); },
      .on_caught_up = [name] { Emit({{"feed", name}, {"caught_up", true}}); }};
}

Start StartOf(const Json& request) {
  if (request.contains("last")) return Last{request["last"]};
  if (request.contains("cursor")) return Cursor{Bytes(request["cursor"])};
  if (request.contains("since_unix_ms")) return Since::UnixMilliseconds(request["since_unix_ms"]);
  if (!request.contains("since")) return FromNow();
  return Position{request["since"]["epoch"], request["since"]["offset"]};
}

absl::Status Subscribe(Feed& feed, const Json& request) {
  const std::map<std::string, Presence> parts = {
      {"", Presence::kNone}, {"join", Presence::kJoin}, {"watch", Presence::kWatch}};
  const auto id =
      feed.client->Subscribe(request["topic"].get<std::string>(), HandlersOf(feed, request["feed"]),
                             StartOf(request), parts.at(request.value("presence", "")));
  if (id.ok()) feed.subscription = *id;
  return id.status();
}

// The requests that wait for the broker, each on a thread of its own.
void Block(Peer& peer, Feed& feed, const Json& request) {
  const std::string op = request["op"];
  const std::string handle = request.value("feed", "");
  if (op == "connect") return Answer(request, Connect(peer, request));
  if (op == "flood") return Answer(request, Flood(*peer.client, request));
  if (op == "flush") return Answer(request, peer.client->Flush());
  if (op == "subscribe") return Answer(request, Subscribe(feed, request));
  if (op == "join") {
    return Answer(request, peer.client->Join({request["channel"], request["params"], handle},
                                             HandlersOf(feed, handle)));
  }
  if (op == "cursor" && feed.subscription) {
    return Answer(request, {},
                  Text(feed.client->CursorOf(*feed.subscription).value_or(Cursor()).value));
  }
  if (op == "end") {
    feed.subscription ? feed.client->Unsubscribe(*feed.subscription) : feed.client->Leave(handle);
    return Answer(request, {});
  }
  peer.client->Close();
  Answer(request, peer.client->Flush());
}

void Take(Peer& peer, Feed& feed, const Json& request) {
  const std::string op = request["op"];
  if (op == "publish") {
    if (const absl::Status status = Publish(*peer.client, request); !status.ok())
      Answer(request, status);
  } else if (op == "perform") {
    const auto done = [request](const absl::StatusOr<std::string>& result) {
      Answer(request, result.status(), Text(result.value_or("")));
    };
    const absl::Status status =
        feed.client->Perform(request["feed"].get<std::string>(),
                             request["action"].get<std::string>(), Bytes(request["data"]), done);
    if (!status.ok()) done(status);
  } else if (op == "set_token") {
    SetToken(peer, request);
    Answer(request, {});
  } else if (op == "hold" || op == "release") {
    feed.held = op == "hold";
    feed.held.notify_all();
    Answer(request, {});
  } else {
    if (op == "subscribe" || op == "join") feed.client = peer.client.get();
    std::thread(Block, std::ref(peer), std::ref(feed), request).detach();
  }
}

}  // namespace
}  // namespace hawser::client

int main() {  // NOLINT(bugprone-exception-escape): a bad request ends it.
  hawser::Mutex::DisableDeadlockDetection();
  std::cin.tie(nullptr);
  std::map<std::string, hawser::client::Peer> peers;
  std::map<std::string, hawser::client::Feed> feeds;
  for (std::string line; std::getline(std::cin, line);) {
    const auto request = nlohmann::json::parse(line);
    Take(peers[request.value("client", "")], feeds[request.value("feed", "")], request);
  }
  std::_Exit(0);  // Threads may still be waiting.
}
