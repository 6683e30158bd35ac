#ifndef HAWSER_METRICS_DIAGNOSIS_TRACKER_H_
#define HAWSER_METRICS_DIAGNOSIS_TRACKER_H_

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metrics/diagnosis/finding.h"
#include "metrics/diagnosis/window.h"

namespace hawser {

// The record of one spell of trouble. Times are Unix times.
struct Incident {
  Finding worst;
  double began = 0;
  double worst_at = 0;
  double ended = 0;  // 0 while it lasts.
  std::string ending;
};

// Turns what the rules find each second into steady states, and keeps a record of each incident.
// Not synchronized.
//
// - A state that another explains is not reported. If it came first, by a moment, the other takes
//   over its record.
// - A state outlasts its rule by a few seconds, and for longer while what it explains is clearing.
// - One that soon comes back continues its record, and then outlasts such gaps.
// - Its advice changes only when the rule has given the new advice twice in a row.
class Tracker {
 public:
  static constexpr size_t kIncidentsKept = 50;

  // What is worth a line in the log.
  struct News {
    std::vector<Incident> ended;
    std::vector<Finding> found;  // New states, new advice, and the return to health.
  };

  // To be called for each new snapshot. They are a second apart, oldest first.
  News Update(std::span<const Snapshot> snapshots);

  // The most urgent first; never empty after an Update.
  const std::vector<Finding>& findings() const { return findings_; }
  // Oldest first.
  std::vector<Incident> incidents() const;

 private:
  struct Episode {
    bool open() const { return incident.ended == 0; }
    // If its state came back then.
    bool WouldContinueAt(Time time) const;

    Incident incident;
    Finding shown;
    Finding proposed;  // By the rule, when it last held.
    Time began;
    Time held;  // When the rule last did.
    Time felt;  // The same, or later if what it explains went on.
    Duration linger{};
    // For the words on how it ended.
    int64_t first_max_threads = 0;
    uint64_t first_kicked = 0;
    double commands_at_worst = 0;
  };

  Episode* FindOpen(State state);
  // `since` is the episode whose record the finding takes over.
  void Open(const Window& w, const Finding& finding, const std::optional<Episode>& since,
            News& news);
  static void Refresh(const Window& w, const Finding& finding, Episode& episode, News& news);
  // For an episode whose rule does not hold now. Takes what it still accounts for out of `fresh`.
  static void Fade(const Window& w, std::span<const Finding> found, std::vector<Finding>& fresh,
                   Episode& episode, News& news);
  static void End(const Window& w, std::string ending, Episode& episode, News& news);
  static std::string Relief(const Window& w, const Episode& episode);
  void Publish(const Window& w, News& news);

  std::deque<Episode> episodes_;  // Oldest first.
  std::vector<Finding> findings_;
};

}  // namespace hawser

#endif  // HAWSER_METRICS_DIAGNOSIS_TRACKER_H_
