#include "test/soak/checker.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "proto/topic.h"

namespace hawser::soak {
namespace {

// One for each partition that loses messages, and one for a cursor from before.
constexpr uint64_t kPatternGapsPerLoss = 5;

std::string At(std::string_view topic, Position position) {
  return fmt::format("{} at {}:{}", topic, position.epoch, position.offset);
}

}  // namespace

Checker::Checker(const std::vector<std::string>& topics, size_t window) {
  for (const std::string& topic : topics) ledgers_.try_emplace(topic, window);
}

int Checker::AddSubscription(std::string_view pattern) {
  MutexLock lock(mu_);
  Subscription subscription{.pattern = std::string(pattern)};
  for (const auto& [topic, ledger] : ledgers_) {
    if (Covers(pattern, topic)) subscription.cursors.try_emplace(topic);
  }
  subscriptions_.push_back(std::move(subscription));
  return static_cast<int>(subscriptions_.size()) - 1;
}

void Checker::Acknowledged(std::string_view topic, Position position, MessageId id) {
  MutexLock lock(mu_);
  ++counts_.acknowledgements;
  Ledger& ledger = ledgers_.at(topic);
  absl::Status status = ledger.Acknowledge(position, id);
  if (ledger.epochs() > losses_ + forks_ + 1)
    status = absl::DataLossError("a new epoch without a cause");
  if (!status.ok()) status_.Update(Blame("acknowledging " + At(topic, position), status));
}

void Checker::Delivered(int subscription, std::string_view topic, Position position,
                        std::string_view data) {
  MutexLock lock(mu_);
  ++counts_.deliveries;
  Subscription& to = subscriptions_[subscription];
  if (const absl::Status status = CheckDelivery(to, topic, position, data); !status.ok()) {
    status_.Update(Blame(
        fmt::format("subscription {} ({}) got {}", subscription, to.pattern, At(topic, position)),
        status));
  }
}

absl::Status Checker::CheckDelivery(Subscription& subscription, std::string_view topic,
                                    Position position, std::string_view data) {
  const auto cursor = subscription.cursors.find(topic);
  if (cursor == subscription.cursors.end()) return absl::DataLossError("not subscribed to");
  const std::optional<MessageId> id = ParsePayload(data);
  if (!id) return absl::DataLossError("damaged");
  HAWSER_RETURN_IF_ERROR(ledgers_.at(topic).Witness(position, *id));
  // What a failover has lost is published again, if it was not yet acknowledged.
  if (Cursor& at = cursor->second; at.excused && position.epoch != at.last.epoch && forks_ > 0) {
    at.sequences.clear();
  }
  // A fork needs no Gap, unless it is earlier than the subscriber had come.
  if (Cursor& at = cursor->second; !at.excused && position.epoch != at.last.epoch &&
                                   position.offset == at.last.offset + 1 &&
                                   at.past_epochs.size() < losses_ + forks_) {
    HAWSER_RETURN_IF_ERROR(ledgers_.at(topic).BeginEpoch(position));
    at.excused = true;
  }
  return cursor->second.Advance(position, *id);
}

absl::Status Checker::Cursor::Advance(Position next, MessageId id) {
  if (last == Position()) last.epoch = next.epoch;
  const Position previous = std::exchange(last, next);
  const auto violation = [&](std::string_view what) {
    return Error(Code::kDataLoss, "{}, after {}:{}", what, previous.epoch, previous.offset);
  };
  if (next.epoch != previous.epoch) {
    past_epochs.insert(previous.epoch);
    if (past_epochs.contains(next.epoch)) return violation("back in an earlier epoch");
  } else if (next.offset <= previous.offset) {
    return violation("repeated or reordered");
  }
  if (!std::exchange(excused, false) && next != Position{previous.epoch, previous.offset + 1}) {
    return violation("a hole without a Gap");
  }
  if (std::exchange(sequences[id.publisher], id.sequence) >= id.sequence) {
    return violation("published twice or out of order");
  }
  return absl::OkStatus();
}

void Checker::Gap(int subscription, std::string_view topic_or_pattern) {
  MutexLock lock(mu_);
  Subscription& to = subscriptions_[subscription];
  bool has_cause = false;
  std::string where(topic_or_pattern);
  if (const auto cursor = to.cursors.find(topic_or_pattern); cursor != to.cursors.end()) {
    ++counts_.topic_gaps;
    cursor->second.excused = true;
    has_cause = ++cursor->second.gaps <= losses_;
    where = fmt::format("{}; the newest is {}", At(topic_or_pattern, cursor->second.last),
                        At(topic_or_pattern, ledgers_.at(topic_or_pattern).tail()));
  } else if (topic_or_pattern == to.pattern) {
    ++counts_.pattern_gaps;
    for (auto& [topic, matched] : to.cursors) matched.excused = true;
    has_cause = ++to.pattern_gaps <= losses_ * kPatternGapsPerLoss;
  }
  if (has_cause) return;
  status_.Update(Error(Code::kDataLoss, "subscription {} ({}) got a Gap without a cause on {}",
                       subscription, to.pattern, where));
}

void Checker::PublishFailed(const absl::Status& why) {
  MutexLock lock(mu_);
  ++counts_.failed_publishes;
  if (losses_ + forks_ > 0 &&
      (absl::IsUnknown(why) || absl::IsUnavailable(why) || absl::IsAborted(why)))
    return;
  status_.Update(Blame("a publish failed without a cause", why));
}

void Checker::ExpectHistoryLoss() {
  MutexLock lock(mu_);
  ++losses_;
}

void Checker::ExpectFork() {
  MutexLock lock(mu_);
  ++forks_;
}

void Checker::Fail(const absl::Status& violation) {
  MutexLock lock(mu_);
  status_.Update(violation);
}

absl::Status Checker::status() const {
  MutexLock lock(mu_);
  return status_;
}

absl::Status Checker::CheckTails() const {
  MutexLock lock(mu_);
  for (const Subscription& subscription : subscriptions_) {
    for (const auto& [topic, cursor] : subscription.cursors) {
      const Position tail = ledgers_.at(topic).tail();
      if (cursor.excused || (cursor.last.epoch == tail.epoch && cursor.last.offset >= tail.offset))
        continue;
      return Error(Code::kDataLoss, "a missing tail: {} was acknowledged, but {} stopped at {}:{}",
                   At(topic, tail), subscription.pattern, cursor.last.epoch, cursor.last.offset);
    }
  }
  return absl::OkStatus();
}

Checker::Counts Checker::counts() const {
  MutexLock lock(mu_);
  return counts_;
}

double Checker::fan_out() const {
  MutexLock lock(mu_);
  size_t cursors = 0;
  for (const Subscription& subscription : subscriptions_) cursors += subscription.cursors.size();
  return static_cast<double>(cursors) / static_cast<double>(ledgers_.size());
}

}  // namespace hawser::soak
