#include "metrics/diagnosis/streak.h"

#include <algorithm>
#include <vector>

namespace hawser {
namespace {

constexpr size_t kLookBackSeconds = 30;

}  // namespace

std::optional<Streak> FindStreak(const Window& w, double share,
                                 absl::FunctionRef<Tally(const Snapshot&)> read) {
  const auto over = [&](const Interval& span) {
    const Tally before = read(span.first);
    const Tally after = read(span.last);
    return Streak{span, static_cast<double>(after.bad - before.bad),
                  static_cast<double>(after.all - before.all)};
  };
  if (over(w.Last(kLookBackSeconds)).bad < 3) return std::nullopt;

  std::vector<size_t> bad_seconds;  // How long ago each ended, the newest first.
  int good_seconds = 0;
  double good_tries = 0;
  for (size_t ago = 0; ago < std::min(kLookBackSeconds, w.depth()); ++ago) {
    // It began after a calm in which, at that share, three tries would have gone badly.
    if (good_seconds >= 3 && good_tries * share >= 3) break;
    const Streak second = over(w.SecondEnding(ago));
    if (second.all == 0) continue;
    if (second.share() >= share) {
      bad_seconds.push_back(ago);
    } else {
      ++good_seconds;
      good_tries += second.all;
    }
  }
  if (bad_seconds.size() < 2) return std::nullopt;
  const size_t length = bad_seconds.back() - bad_seconds.front();
  const size_t usual_gap = length / (bad_seconds.size() - 1);
  const Streak streak = over(w.Last(bad_seconds.back() + 1));
  const bool goes_on = bad_seconds.front() <= 2 * usual_gap;
  if (length < 2 || !goes_on || streak.bad < 3 || streak.share() < share) return std::nullopt;
  return streak;
}

}  // namespace hawser
