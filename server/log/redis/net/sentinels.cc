#include <algorithm>
#include <deque>

#include "absl/strings/numbers.h"
#include "base/status.h"
#include "server/log/redis/net/address.h"
#include "server/log/redis/net/locator.h"

namespace hawser::redis {
namespace {

using std::chrono::milliseconds;

// The old primary goes on acknowledging writes, all of them lost, until a sentinel demotes it many
// seconds after a failover. The sentinels' announcements come late too, so the broker keeps asking.
// A failover spends at least 100 ms on choosing a replica, and this is often enough to see that.
constexpr Duration kPeriod = milliseconds(40);
constexpr Duration kRedialPeriod = milliseconds(250);

std::string FieldOf(const Reply& state, std::string_view name) {
  for (size_t i = 0; i < state.size(); i += 2) {
    if (state[i].text() == name) return std::string(state[i + 1].text());
  }
  return "";
}

// A sentinel that takes the primary for dead must first win an election, and one that is cut off
// never does. A failover that an operator has asked for needs none.
bool IsAboutToPromote(const Reply& state) {
  const std::string step = FieldOf(state, "failover-state");
  if (step == "wait_start") return !FieldOf(state, "flags").contains("o_down");
  return step == "select_slave" || step == "send_slaveof_noone" || step == "wait_promotion";
}

class Sentinels final : public Locator {
 public:
  Sentinels(const Config& config, Dialler& dialler) : config_(config), dialler_(dialler) {
    for (const std::string& address : config.sentinels) sentinels_.push_back({address});
  }

  void Work(Time now) override {
    for (Sentinel& sentinel : sentinels_) {
      if (now >= sentinel.next_question) Ask(sentinel);
    }
  }

  size_t partitions() const override { return 1; }
  const Route& RouteOf(size_t /*partition*/) const override { return route_; }

 private:
  struct Sentinel {
    const std::string address;
    std::unique_ptr<Link> link;
    Time next_question;
    Route opinion = absl::AbortedError("no sentinel has answered yet");
    // Raised by each failover, and -1 without an opinion. The highest is the one to believe.
    int64_t epoch = -1;
  };

  void Ask(Sentinel& sentinel) {
    sentinel.next_question = Time::max();
    if (sentinel.link == nullptr) {
      sentinel.link =
          dialler_.Dial(sentinel.address, config_.timeout,
                        [this, &sentinel](const absl::Status& cause) { Lose(sentinel, cause); });
      LogIn(*sentinel.link, "", config_.sentinel_password());
    }
    // In this order, an epoch never goes with an address that is older than it.
    const auto state = std::make_shared<Reply>();
    sentinel.link->Send({"SENTINEL", "master", config_.host},
                        [state](const Reply& reply) { *state = reply; });
    sentinel.link->Send(
        {"SENTINEL", "get-master-addr-by-name", config_.host},
        [this, &sentinel, state](const Reply& reply) { Hear(sentinel, *state, reply); });
  }

  void Hear(Sentinel& sentinel, const Reply& state, const Reply& address) {
    if (!address.status().ok()) return Lose(sentinel, address.status());
    if (address.size() != 2) {
      return Lose(sentinel,
                  Error(Code::kUnavailable, "it knows no primary called {}", config_.host));
    }
    sentinel.opinion =
        Address{std::string(address[0].text()), std::string(address[1].text())}.ToString();
    if (!absl::SimpleAtoi(FieldOf(state, "config-epoch"), &sentinel.epoch)) sentinel.epoch = 0;
    if (IsAboutToPromote(state)) {
      sentinel.opinion = absl::AbortedError("the sentinels are replacing the primary");
    }
    sentinel.next_question = Clock::now() + kPeriod;
    Decide();
  }

  void Lose(Sentinel& sentinel, const absl::Status& cause) {
    sentinel.link = nullptr;
    sentinel.opinion =
        Blame("no sentinel names the primary; the one at " + sentinel.address, cause);
    sentinel.epoch = -1;
    sentinel.next_question = Clock::now() + kRedialPeriod;
    Decide();
  }

  void Decide() {
    // Only the sentinel that leads a failover knows of it before it is over.
    const auto rank = [](const Sentinel& sentinel) {
      return std::pair(sentinel.epoch, absl::IsAborted(sentinel.opinion.status()));
    };
    const Sentinel& best = *std::ranges::max_element(sentinels_, {}, rank);
    // With the best-informed sentinel gone, the others may still name the old primary.
    if (best.epoch >= 0 && best.epoch < epoch_ && Clock::now() - decided_ < config_.timeout) return;
    route_ = best.opinion;
    if (best.epoch < 0) return;
    epoch_ = best.epoch;
    decided_ = Clock::now();
  }

  const Config& config_;
  Dialler& dialler_;
  std::deque<Sentinel> sentinels_;
  Route route_ = absl::AbortedError("no sentinel has answered yet");
  int64_t epoch_ = -1;
  Time decided_;
};

}  // namespace

std::unique_ptr<Locator> AskSentinels(const Config& config, Dialler& dialler) {
  return std::make_unique<Sentinels>(config, dialler);
}

}  // namespace hawser::redis
