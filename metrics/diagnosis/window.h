#ifndef HAWSER_METRICS_DIAGNOSIS_WINDOW_H_
#define HAWSER_METRICS_DIAGNOSIS_WINDOW_H_

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/diagnosis/finding.h"
#include "metrics/interval.h"

namespace hawser {

// All that a rule may look at: the snapshots, which are a second apart, and what was found a second
// ago. As an Interval it is the last three snapshots. The spans must outlive it.
class Window : public Interval {
 public:
  static constexpr size_t kSnapshots = 3;

  // `snapshots` are oldest first. REQUIRES: there is at least one.
  Window(std::span<const Snapshot> snapshots, std::span<const Finding> held,
         std::span<const Finding> lately_ended);

  // How many seconds back it can see. The next three go no further.
  size_t depth() const { return snapshots_.size() - 1; }
  const Snapshot& Ago(size_t seconds) const {
    return snapshots_[depth() - std::min(seconds, depth())];
  }
  Interval Last(size_t seconds) const { return {Ago(seconds), last}; }
  Interval SecondEnding(size_t ago) const { return {Ago(ago + 1), Ago(ago)}; }

  // In how many snapshots in a row, up to the newest, the condition holds.
  template <typename Condition>
  size_t RunOf(const Condition& holds) const {
    return std::find_if_not(snapshots_.rbegin(), snapshots_.rend(), holds) - snapshots_.rbegin();
  }
  template <typename Condition>
  bool Always(const Condition& holds) const {
    return depth() + 1 >= kSnapshots && std::ranges::all_of(snapshots_.last(kSnapshots), holds);
  }

  // What the state's rule last found, while its incident lasts; else null.
  const Finding* Held(State state) const;
  // From that finding, or from one whose incident would continue if the state came back now.
  PoolNotes NotesOf(State state) const;
  // These two keep a state and its culprit steady near a threshold. The first lowers a threshold
  // while the state holds. The second is a factor for a claim to be the culprit.
  double Bar(State state, double threshold) const { return threshold * (Held(state) ? 0.7 : 1); }
  double Favour(State state, std::string_view culprit) const;
  // The action that keeps the most workers busy, with that favour. REQUIRES: !loads.empty().
  const Load& Busiest(State state) const;

  // Such as "chat#speak".
  std::string Name(size_t action) const;
  // Such as "chat#speak, which takes 2 s a call in its backend".
  std::string Pace(size_t action) const;
  // Null if the action calls none.
  const BackendStats* BackendOf(size_t action) const;
  // Names the action as the finding's culprit.
  Finding Blame(size_t action, Finding finding) const;

  const ExecutorStats& pool = last.executor;
  const double slow_after = last.commands.slow_after;
  const std::vector<Load> loads = Loads();

 private:
  const std::span<const Snapshot> snapshots_;
  const std::span<const Finding> held_;
  const std::span<const Finding> lately_ended_;
};

// True if connections wait for a worker, as opposed to their own earlier commands.
bool Starved(const Snapshot& snapshot);

// Words for evidence: "3 workers", "2.5/s", "40%" and "connection 3f9a1c27e-17".
std::string Count(double count, std::string_view noun);
inline std::string Count(int64_t count, std::string_view noun) {
  return Count(static_cast<double>(count), noun);
}
std::string PerSecond(double rate);
std::string Percent(double share);
std::string DescribeSender(uint64_t connection);

}  // namespace hawser

#endif  // HAWSER_METRICS_DIAGNOSIS_WINDOW_H_
