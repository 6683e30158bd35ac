#ifndef HAWSER_SERVER_EXECUTOR_JOB_H_
#define HAWSER_SERVER_EXECUTOR_JOB_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "metrics/instruments.h"
#include "metrics/outcome_counters.h"

namespace hawser {

struct Lane;

// What stands for the channel in the kinds of step that are the broker's own.
inline constexpr const char* kBuiltInChannel = "broker";

// What a step does, such as broker#publish or chat#speak. The pool's time and the outcomes of
// commands are counted by kind, under the metrics' labels `channel` and `action`. The executor owns
// it.
struct StepKind {
  StepKind(std::string channel, std::string name, Lane& lane, size_t index)
      : channel(std::move(channel)), name(std::move(name)), lane(&lane), index(index) {}

  const std::string channel;
  const std::string name;
  Lane* const lane;
  const size_t index;

  Histogram duration;
  Gauge busy_ns;
  Gauge cpu_ns;

  // How its commands were answered, which may be after their step. ActionStats explains each.
  bool admits = false;
  OutcomeCounters outcomes;
  Cell<const std::string*> last_error;
  Cell<uint64_t> last_error_connection;
  Counter error_handovers;
};

// Commands that one connection hands over together. They run in steps, each of one kind; other
// connections get their turns in between.
class Job {
 public:
  struct Step {
    StepKind* kind = nullptr;
    uint32_t commands = 0;
    Lane* own_lane = nullptr;  // In place of its kind's, such as that of one Rails process.

    Lane& lane() const { return own_lane != nullptr ? *own_lane : *kind->lane; }
  };

  // `commands` is the sum over all steps. The broker's own housekeeping counts as none.
  Job(uint32_t commands, size_t bytes) : commands_(commands), bytes_(bytes) {}
  virtual ~Job() = default;

  uint32_t commands() const { return commands_; }
  size_t bytes() const { return bytes_; }

  // Describes the next step, once everything before it on its queue has run. It is called under
  // the executor's lock: look something up, and return.
  virtual Step Next() = 0;
  // Called likewise when that step has waited for a worker. It may name another, in the same lane.
  virtual Step Reconsider(Step planned) { return planned; }

  // Runs that step, and returns true if it was the last. It may block, and must not throw.
  virtual bool Run(Time now) = 0;

 private:
  const uint32_t commands_;
  const size_t bytes_;
};

// Makes a job of one step.
template <typename Function>
std::unique_ptr<Job> MakeJob(Job::Step step, Function run) {
  class OneStep final : public Job {
   public:
    OneStep(Step step, Function run) : Job(step.commands, 0), step_(step), run_(std::move(run)) {}

    Step Next() override { return step_; }
    bool Run(Time /*now*/) override {
      run_();
      return true;
    }

   private:
    const Step step_;
    Function run_;
  };
  return std::make_unique<OneStep>(step, std::move(run));
}

}  // namespace hawser

#endif  // HAWSER_SERVER_EXECUTOR_JOB_H_
