#include "server/log/redis/pattern_feed.h"

#include "absl/strings/str_replace.h"
#include "proto/topic.h"

namespace hawser::redis {

void PatternFeed::Add(uint64_t id, const std::string& pattern, absl::AnyInvocable<void()> ready) {
  Watch& watch = patterns_[pattern];
  ++watch.leases;
  ++leases_by_glob_[Glob(pattern)];
  watch.waiters[id] = std::move(ready);
  Subscribe(pattern, id, false);
}

void PatternFeed::Remove(uint64_t id, const std::string& pattern) {
  Watch& watch = patterns_.at(pattern);
  watch.waiters.erase(id);
  if (--watch.leases == 0) patterns_.erase(pattern);
  const std::string glob = Glob(pattern);
  if (--leases_by_glob_[glob] > 0) return;
  leases_by_glob_.erase(glob);
  if (links_ != nullptr) links_->messages->Send({"PUNSUBSCRIBE", glob});
}

void PatternFeed::Use(LinkPair* links) {
  links_ = links;
  for (const auto& [pattern, watch] : patterns_) {
    Subscribe(pattern, watch.waiters.empty() ? 0 : watch.waiters.rbegin()->first, true);
  }
}

void PatternFeed::Subscribe(const std::string& pattern, uint64_t up_to_id, bool after_outage) {
  if (links_ == nullptr) return;
  links_->messages->Send({"PSUBSCRIBE", Glob(pattern)},
                         [=, this](const redisReply& /*confirmation*/) {
                           if (after_outage) mirror_.ReportGap(pattern);
                           const auto found = patterns_.find(pattern);
                           if (found == patterns_.end()) return absl::OkStatus();
                           auto& waiters = found->second.waiters;
                           while (!waiters.empty() && waiters.begin()->first <= up_to_id)
                             waiters.extract(waiters.begin()).mapped()();
                           return absl::OkStatus();
                         });
}

// Only what comes before the first wildcard and after the last is kept: Redis takes exponential
// time over many stars.
std::string PatternFeed::Glob(std::string_view pattern) const {
  const char* first = nullptr;
  const char* last = nullptr;
  for (Tokens tokens(pattern); !tokens.done();) {
    const std::string_view token = tokens.Next();
    if (token != "*" && token != ">") continue;
    last = token.data();
    if (first == nullptr) first = last;
  }
  const auto literal = [](const char* begin, const char* end) {
    return absl::StrReplaceAll(std::string(begin, end),
                               {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}});
  };
  return names_.Channel(Names::kTopic,
                        literal(pattern.begin(), first) + "*" + literal(last + 1, pattern.end()));
}

}  // namespace hawser::redis
