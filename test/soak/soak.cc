#include "test/soak/soak.h"

#include <algorithm>
#include <cstdio>
#include <deque>
#include <map>
#include <thread>

#include "base/status.h"
#include "test/client/proxy.h"
#include "test/soak/clients.h"
#include "test/soak/guest.h"
#include "test/soak/web_bridge.h"

namespace hawser::soak {
namespace {

using client::Proxy;
using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr uint32_t kPublishers = 3;
constexpr size_t kLedgerWindow = 1 << 19;  // Over a minute, at the default rate.
constexpr Duration kFaultInterval = milliseconds(500);
// Long enough to fill gRPC's window and --max-pending; short enough to be told Goodbye.
constexpr Duration kStall = milliseconds(2500);
constexpr Duration kReportInterval = seconds(30);
constexpr Duration kTailTimeout = seconds(30);

std::vector<std::string> Topics() { return {"eu.1", "eu.2", "eu.3", "us.1", "us.2", "us.3"}; }

// What each reader subscribes to.
std::vector<std::vector<std::string>> Interests() {
  return {Topics(), Topics(), Topics(), Topics(), {">"}, {"eu.*", "*.1"}, {"us.1", "us.2", "*.*"}};
}

// Of the clients, with the readers first: a reader of topics, one of patterns, and a publisher.
// Guests come last.
bool IsOnWebSocket(size_t client) {
  return client % 4 == 1 && client < Interests().size() + kPublishers;
}

// Loses what is on its way in one direction, then hangs up and stays away for a moment.
absl::Status Cut(Proxy& proxy, Random& random) {
  proxy.Swallow(random() % 2 == 0 ? Proxy::kToBroker : Proxy::kToClient);
  std::this_thread::sleep_for(milliseconds(random() % 40));
  proxy.Cut();
  std::this_thread::sleep_for(milliseconds(random() % 100));
  return absl::OkStatus();
}

class Soak {
 public:
  Soak(Deployment& deployment, const Plan& plan)
      : deployment_(deployment),
        random_(plan.seed),
        proxies_(Interests().size() + kPublishers + plan.guests.size()) {
    RouteProxies();
    std::vector<client::Endpoint> endpoints;
    for (const Proxy& proxy : proxies_) {
      endpoints.push_back(
          IsOnWebSocket(endpoints.size())
              ? bridges_.emplace_back(proxy.address(), deployment.tls()).endpoint()
              : client::Endpoint{.address = proxy.address(), .tls = deployment.tls()});
    }
    for (const WebBridge& bridge : bridges_) bridge.AwaitStart();
    const auto next_proxy = [&] { return endpoints[readers_.size() + publishers_.size()]; };
    for (const auto& patterns : Interests())
      readers_.emplace_back(next_proxy(), checker_, patterns);
    const double rate = plan.deliveries_per_second / checker_.fan_out() / kPublishers;
    for (const std::string& library : plan.guests) {
      const uint32_t number = kPublishers + guests_.size();
      guests_.emplace_back(library, endpoints[readers_.size() + number], checker_, number);
    }
    for (Guest& guest : guests_) guest.StartPublishing(Topics());
    for (uint32_t i = 0; i < kPublishers; ++i) {
      publishers_.emplace_back(i, next_proxy(), checker_, Topics(), rate, random_());
    }
    InChannel([&](client::Client& client) {
      const auto on_end = [this](const absl::Status& cause) {
        checker_.Fail(Blame("an instance ended", cause));
      };
      return client.Join({deployment.channel()}, {.on_end = on_end});
    });
  }

  absl::Status Run(const Plan& plan) {
    began_ = start_ = Clock::now();
    const Duration duration = plan.duration;
    std::vector<Fault> faults = Faults();
    std::erase_if(faults, [&](const Fault& fault) {
      return ((plan.lossless || plan.steady_log) && fault.history_losses > 0) ||
             (plan.steady_log && fault.forks > 0);
    });
    std::vector<const Fault*> round;
    for (Duration at = kFaultInterval; at < duration && checker_.status().ok();
         at += kFaultInterval) {
      std::this_thread::sleep_until(start_ + at);
      if (round.empty()) round = Shuffled(faults);
      Inject(*round.back());
      round.pop_back();
      // Clients get time to work again after a fault that took long.
      start_ = std::max(start_, Clock::now() - at);
      if (at % kReportInterval == Duration::zero()) Report();
    }
    if (checker_.status().ok()) std::this_thread::sleep_until(start_ + duration);
    Settle();
    Report();
    for (const auto& [name, count] : injected_) fmt::print("{:>8} x {}\n", count, name);
    return checker_.status();
  }

 private:
  std::vector<Fault> Faults() {
    std::vector<Fault> faults = deployment_.faults();
    faults.push_back({.name = "connection cut", .weight = 8, .inject = [this](Random& random) {
                        return Cut(proxies_[random() % proxies_.size()], random);
                      }});
    faults.push_back({.name = "reader stalled", .weight = 3, .inject = [this](Random& random) {
                        readers_[random() % readers_.size()].Stall(kStall);
                        return absl::OkStatus();
                      }});
    for (Guest& guest : guests_) {
      faults.push_back({.name = "guest stalled", .inject = [&guest](Random& /*random*/) {
                          guest.Stall(kStall);
                          return absl::OkStatus();
                        }});
    }
    return faults;
  }

  // Faults are dealt like cards, so that even a short run has every kind.
  std::vector<const Fault*> Shuffled(const std::vector<Fault>& faults) {
    std::vector<const Fault*> round;
    for (const Fault& fault : faults) round.insert(round.end(), fault.weight, &fault);
    std::shuffle(round.begin(), round.end(), random_);
    return round;
  }

  void Inject(const Fault& fault) {
    for (int i = 0; i < fault.history_losses; ++i) checker_.ExpectHistoryLoss();
    for (int i = 0; i < fault.forks; ++i) checker_.ExpectFork();
    if (const absl::Status status = fault.inject(random_); !status.ok()) {
      checker_.Fail(Blame(fault.name, status));
    }
    ++injected_[fault.name];
    RouteProxies();
  }

  void RouteProxies() {
    const std::vector<const client::BrokerProcess*> brokers = deployment_.brokers();
    for (size_t i = 0; i < proxies_.size(); ++i) {
      const client::BrokerProcess& broker = *brokers[i % brokers.size()];
      proxies_[i].Forward(IsOnWebSocket(i) ? broker.web_address() : broker.address());
    }
  }

  // If there is a channel, has each client do that until it works.
  void InChannel(absl::FunctionRef<absl::Status(client::Client&)> step) {
    if (deployment_.channel().empty()) return;
    const Time deadline = Clock::now() + kTailTimeout;
    const auto repeat = [&](client::Client& client) {
      absl::Status status;
      while (!(status = step(client)).ok() && Clock::now() < deadline) {
        std::this_thread::sleep_for(milliseconds(10));
      }
      checker_.Fail(Blame("in the channel", status));
    };
    for (Reader& reader : readers_) repeat(reader.client());
    for (Publisher& publisher : publishers_) repeat(publisher.client());
  }

  // Stops publishing, and gives the readers time to catch up.
  void Settle() {
    for (Publisher& publisher : publishers_) publisher.Finish();
    const Time deadline = Clock::now() + kTailTimeout;
    for (Guest& guest : guests_) guest.Finish(deadline);
    while (checker_.status().ok() && !checker_.CheckTails().ok() && Clock::now() < deadline) {
      std::this_thread::sleep_for(milliseconds(10));
    }
    checker_.Fail(checker_.CheckTails());
    deployment_.Heal();  // Only now: messages must not depend on a backend.
    InChannel([&](client::Client& client) {
      return client.Perform(deployment_.channel(), "ping").status();
    });
    if (checker_.counts().acknowledgements == 0) {
      checker_.Fail(absl::InternalError("no publish was acknowledged"));
    }
  }

  void Report() const {
    uint64_t evictions = 0;
    for (const Reader& reader : readers_) evictions += reader.evictions();
    const Checker::Counts counts = checker_.counts();
    fmt::print(
        "{:.0f} s: {} deliveries, {} acknowledgements, {} failed publishes, {} gaps on topics, "
        "{} on patterns, at least {} slow readers cut\n",
        ToSeconds(Clock::now() - began_), counts.deliveries, counts.acknowledgements,
        counts.failed_publishes, counts.topic_gaps, counts.pattern_gaps, evictions);
    std::fflush(stdout);
  }

  Deployment& deployment_;
  Random random_;
  Checker checker_{Topics(), kLedgerWindow};
  std::deque<Proxy> proxies_;
  std::deque<WebBridge> bridges_;
  std::deque<Reader> readers_;
  std::deque<Publisher> publishers_;
  std::deque<Guest> guests_;
  std::map<std::string, int> injected_;
  Time began_;
  Time start_;  // Of the schedule.
};

}  // namespace

absl::Status RunSoak(Deployment& deployment, const Plan& plan) {
  return Soak(deployment, plan).Run(plan);
}

}  // namespace hawser::soak
