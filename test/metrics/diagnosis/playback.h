#ifndef HAWSER_TEST_METRICS_DIAGNOSIS_PLAYBACK_H_
#define HAWSER_TEST_METRICS_DIAGNOSIS_PLAYBACK_H_

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "metrics/diagnosis/tracker.h"

namespace hawser {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using enum State;

// A broker with four workers on two cores, which a test plays forward a second at a time.
class Playback : public testing::Test {
 protected:
  enum { kPublish, kSpeak, kReport };

  Playback() {
    now.cores = 2;
    now.transport.io = {{"grpc", {.count = 1}}, {"web", {.count = 1}}};
    Resize(4);
    pool.actions = {{"broker", "publish", true, kMostWorkers},
                    {"chat", "speak", false, kMostWorkers},
                    {"admin", "report", false, kMostWorkers}};
    now.commands.refusals = {{"UNAUTHENTICATED", 0}, {"--max-connections", 0}};
    now.backends = {{.channel = "spare"}};  // A test gives it a channel, to put that on a backend.
    Play(3);
  }

  void Play(int seconds, const std::function<void()>& each = [] {}) {
    for (int i = 0; i < seconds; ++i) {
      now.time += std::chrono::seconds(1);
      now.unix_seconds += 1;
      each();
      snapshots_.push_back(now);
      // Besides those that the test has put there, the calls of this second are just starting.
      std::ranges::move(std::exchange(starting_, {}),
                        std::back_inserter(snapshots_.back().executor.running));
      tracker.Update(snapshots_);
      const std::string& latest = tracker.findings().front().advice;
      if (!latest.empty() && (advice.empty() || advice.back() != latest)) advice.push_back(latest);
    }
  }

  void Resize(int workers) { pool.min_threads = pool.max_threads = pool.threads = workers; }

  // One second of an action whose calls succeed.
  void Run(size_t action, int calls, double each, double cpu_each = 0) {
    ActionStats& stats = pool.actions[action];
    stats.duration.buckets[0] += calls;
    stats.duration.sum += calls * each;
    stats.busy += calls * each;
    stats.cpu += calls * cpu_each;
    stats.outcomes.succeeded += calls;
    if (each >= now.commands.slow_after) stats.outcomes.slow += calls;
    now.cpu += calls * cpu_each;
    pool.queue_wait.buckets[0] += calls;
    pool.active_threads = std::lround(calls * each);
    starting_.insert(starting_.end(), pool.active_threads, {action});
  }
  void Speak(int calls, double each, double cpu_each = 0) { Run(kSpeak, calls, each, cpu_each); }

  // The same for calls that do not, each on another connection.
  void Fail(size_t action, int calls, double each = 0.001,
            uint64_t OutcomeCounts::* how = &OutcomeCounts::failed) {
    Run(action, calls, each);
    ActionStats& stats = pool.actions[action];
    stats.outcomes.succeeded -= calls;
    stats.outcomes.*how += calls;
    stats.error_handovers += calls;
    stats.last_error = "INTERNAL";
  }
  void Refuse(size_t action, int calls) { Fail(action, calls, 0.001, &OutcomeCounts::refused); }

  void Queue(int64_t growth, int runnable) {
    pool.queue_length += growth;
    pool.runnable_connections = runnable;
    pool.oldest_wait = pool.queue_length > 0 ? 2 : 0;
    now.connections.old_queues = {std::max(runnable, 1),
                                  pool.queue_length,
                                  {7, pool.queue_length / std::max(runnable, 1)},
                                  pool.oldest_wait};
  }
  void EmptyQueue() { Queue(-pool.queue_length, 0); }

  std::vector<State> States() const {
    std::vector<State> states;
    for (const Finding& finding : tracker.findings()) states.push_back(finding.state);
    return states;
  }
  std::vector<State> Records() const {
    std::vector<State> states;
    for (const Incident& incident : tracker.incidents()) states.push_back(incident.worst.state);
    return states;
  }
  std::string Text() const {
    const Finding& first = tracker.findings().front();
    return first.evidence + " " + first.advice;
  }

  Snapshot now;
  ExecutorStats& pool = now.executor;
  Tracker tracker;
  std::vector<std::string> advice;  // All that the most urgent state has given, without repeats.

 private:
  std::vector<RunningHandler> starting_;
  std::vector<Snapshot> snapshots_;
};

}  // namespace hawser

#endif  // HAWSER_TEST_METRICS_DIAGNOSIS_PLAYBACK_H_
