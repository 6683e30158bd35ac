#include "server/hub/patterns.h"

#include <algorithm>
#include <ranges>

namespace hawser {
namespace {

Frontier::Stripes StripesOf(const auto& outboxes, const absl::flat_hash_set<const Outbox*>& only) {
  Frontier::Stripes stripes = 0;
  for (const Outbox* outbox : outboxes) {
    if (only.contains(outbox)) stripes |= Frontier::StripeOf(outbox);
  }
  return stripes;
}

}  // namespace

void Patterns::Add(std::string_view pattern, Outbox& outbox, absl::FunctionRef<void()> added) {
  const MutexLock lock(mu_);
  if (tree_.Insert(pattern, &outbox)) ++version_;
  added();
}

void Patterns::Remove(std::span<const std::string_view> patterns, Outbox& outbox) {
  const MutexLock lock(mu_);
  for (const std::string_view pattern : patterns) tree_.Erase(pattern, &outbox);
  ++version_;
}

void Patterns::KeepInOrder(Outbox& outbox, bool in_order) {
  const MutexLock lock(mu_);
  if (in_order ? in_order_.insert(&outbox).second : in_order_.erase(&outbox) > 0) ++version_;
  Shrink(in_order_);
}

bool Patterns::any_in_order() const {
  const ReaderLock lock(mu_);
  return !in_order_.empty();
}

bool Patterns::Matches(Topic& topic, Outbox& outbox) {
  const Topic::Matches& matches = Matching(topic);
  return std::binary_search(matches.begin(), matches.end(), &outbox);
}

bool Patterns::AnyMatches(std::string_view topic) {
  bool matches = false;
  const ReaderLock lock(mu_);
  tree_.Match(topic, [&](Outbox* /*outbox*/) { matches = true; });
  return matches;
}

void Patterns::ForEachWith(std::string_view pattern, absl::FunctionRef<void(Outbox*)> visit) {
  const ReaderLock lock(mu_);
  tree_.ForEachUnder(pattern, visit);
}

void Patterns::Refresh(Topic& topic) {
  Topic::Matches& matches = topic.matches;
  matches.clear();
  {
    const ReaderLock lock(mu_);
    topic.matches_version = version_.load();
    tree_.Match(topic.name, [&](Outbox* outbox) { matches.push_back(outbox); });
    topic.stripes = 0;
    if (!in_order_.empty()) {
      topic.stripes =
          StripesOf(matches, in_order_) | StripesOf(std::views::keys(topic.readers), in_order_);
    }
  }
  std::sort(matches.begin(), matches.end());
  matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
  matches.shrink_to_fit();
}

}  // namespace hawser
