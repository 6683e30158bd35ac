#ifndef HAWSER_SERVER_HUB_GRAVES_H_
#define HAWSER_SERVER_HUB_GRAVES_H_

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "base/string_map.h"
#include "proto/topic.h"

namespace hawser {

// What is left of the topics that were freed: the stamp of their newest message. It tells whether a
// pattern may have missed some. To stay small, it knows topics only by a hash of their first token.
// The topic table owns it. Any thread may call it.
class Graves {
 public:
  void Bury(std::string_view topic, uint64_t stamp) ABSL_LOCKS_EXCLUDED(mu_) {
    const MutexLock lock(mu_);
    for (uint64_t* grave : {&newest_, &by_token_[PlotOf(topic)]}) *grave = std::max(*grave, stamp);
  }

  // No freed topic that matches had a newer message.
  uint64_t NewestUnder(std::string_view pattern) const ABSL_LOCKS_EXCLUDED(mu_) {
    const MutexLock lock(mu_);
    return LiteralPrefix(pattern).empty() ? newest_ : by_token_[PlotOf(pattern)];
  }

 private:
  static constexpr size_t kPlots = 16384;

  static size_t PlotOf(std::string_view name) { return StringHash()(Tokens(name).Next()) % kPlots; }

  mutable Mutex mu_;
  uint64_t newest_ ABSL_GUARDED_BY(mu_) = 0;
  std::vector<uint64_t> by_token_ ABSL_GUARDED_BY(mu_) = std::vector<uint64_t>(kPlots);
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_GRAVES_H_
