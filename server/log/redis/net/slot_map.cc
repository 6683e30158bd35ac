#include <set>
#include <vector>

#include "base/status.h"
#include "server/log/redis/layout/keys.h"
#include "server/log/redis/net/address.h"
#include "server/log/redis/net/locator.h"

namespace hawser::redis {
namespace {

using std::chrono::milliseconds;

// A node that is alive redirects its clients. This is for learning who has replaced a dead one.
constexpr Duration kSlotsPeriod = milliseconds(500);
constexpr Duration kNextNodePause = milliseconds(200);

class SlotMap final : public Locator {
 public:
  SlotMap(const Config& config, Dialler& dialler)
      : config_(config), dialler_(dialler), seed_(config.host + ":" + config.port) {}

  void Work(Time now) override {
    if (now < next_question_) return;
    next_question_ = Time::max();
    if (link_ == nullptr) DialNextNode();
    if (partitions_ > 0) return AskForSlots();
    link_->Send({"INFO", "cluster"}, [this](const Reply& info) {
      if (!info.status().ok()) return Lose(info.status());
      if (info.text().contains("cluster_enabled:1")) return AskForSlots();
      partitions_ = 1;
      routes_ = {seed_};
      link_ = nullptr;
    });
  }

  size_t partitions() const override { return partitions_; }
  const Route& RouteOf(size_t partition) const override { return routes_[partition]; }

 private:
  void DialNextNode() {
    const auto next = nodes_.upper_bound(asked_);
    asked_ = next == nodes_.end() ? *nodes_.begin() : *next;
    link_ =
        dialler_.Dial(asked_, config_.timeout, [this](const absl::Status& cause) { Lose(cause); });
    LogIn(*link_, config_.user, config_.password());
  }

  void AskForSlots() {
    link_->Send({"CLUSTER", "SLOTS"}, [this](const Reply& ranges) {
      if (!ranges.status().ok()) return Lose(ranges.status());
      partitions_ = kClusterPartitions;
      routes_.assign(partitions_,
                     absl::UnavailableError("no node of the Redis Cluster has its slot"));
      nodes_ = {seed_};
      for (size_t i = 0; i < ranges.size(); ++i) Note(ranges[i]);
      // A node that has been cut off or removed goes on answering, with what it once knew.
      if (++answers_ % kAnswersPerNode == 0) link_ = nullptr;
      next_question_ = Clock::now() + kSlotsPeriod;
    });
  }

  // A range is its first and last slot, its primary, and then its replicas.
  void Note(const Reply& range) {
    const auto address = [&](const Reply& node) {
      return Address{std::string(node[0].text()), std::to_string(node[1].integer())}
          .AsToldBy(asked_)
          .ToString();
    };
    for (size_t i = 2; i < range.size(); ++i) nodes_.insert(address(range[i]));
    for (size_t partition = 0; partition < partitions_; ++partition) {
      const int slot = SlotOf(partition);
      if (range[0].integer() <= slot && slot <= range[1].integer()) {
        routes_[partition] = address(range[2]);
      }
    }
  }

  void Lose(const absl::Status& cause) {
    link_ = nullptr;
    next_question_ = Clock::now() + kNextNodePause;
    if (partitions_ == 0) routes_ = {Blame("Redis at " + asked_, cause)};
  }

  static constexpr int kAnswersPerNode = 20;

  const Config& config_;
  Dialler& dialler_;
  const std::string seed_;
  std::set<std::string> nodes_ = {seed_};
  std::string asked_;
  std::unique_ptr<Link> link_;
  Time next_question_;
  int64_t answers_ = 0;
  size_t partitions_ = 0;
  std::vector<Route> routes_ = {absl::AbortedError("Redis has not answered yet")};
};

}  // namespace

std::unique_ptr<Locator> AskServer(const Config& config, Dialler& dialler) {
  return std::make_unique<SlotMap>(config, dialler);
}

}  // namespace hawser::redis
