#include "metrics/diagnosis/window.h"

#include <cmath>

#include "base/units.h"
#include "fmt/core.h"
#include "proto/connection_id.h"

namespace hawser {

Window::Window(std::span<const Snapshot> snapshots, std::span<const Finding> held,
               std::span<const Finding> lately_ended)
    : Interval(snapshots.last(std::min(snapshots.size(), kSnapshots)).front(), snapshots.back()),
      snapshots_(snapshots),
      held_(held),
      lately_ended_(lately_ended) {}

const Finding* Window::Held(State state) const {
  const auto found = std::ranges::find(held_, state, &Finding::state);
  return found == held_.end() ? nullptr : &*found;
}

PoolNotes Window::NotesOf(State state) const {
  if (const Finding* held = Held(state)) return held->pool;
  const auto ended = std::ranges::find(lately_ended_, state, &Finding::state);
  return ended == lately_ended_.end() ? PoolNotes() : ended->pool;
}

double Window::Favour(State state, std::string_view culprit) const {
  const Finding* held = Held(state);
  return held != nullptr && held->culprit == culprit ? 1.5 : 1;
}

const Interval::Load& Window::Busiest(State state) const {
  return *std::ranges::max_element(
      loads, {}, [&](const Load& load) { return load.workers * Favour(state, Name(load.action)); });
}

std::string Window::Name(size_t action) const {
  return fmt::format("{}#{}", pool.actions[action].channel, pool.actions[action].action);
}

std::string Window::Pace(size_t action) const {
  const double mean = Last(10).LoadOf(action).mean;
  if (mean == 0) return Name(action) + ", of which no call has finished yet";
  return fmt::format("{}, which takes {} a call{}", Name(action), FormatSeconds(mean),
                     pool.actions[action].in_rails  ? " in Rails"
                     : BackendOf(action) != nullptr ? " in its backend"
                                                    : "");
}

const BackendStats* Window::BackendOf(size_t action) const {
  const ActionStats& stats = pool.actions[action];
  const auto found = std::ranges::find(last.backends, stats.channel, &BackendStats::channel);
  return stats.built_in || found == last.backends.end() ? nullptr : &*found;
}

Finding Window::Blame(size_t action, Finding finding) const {
  finding.culprit = Name(action);
  if (!pool.actions[action].built_in) finding.channel = pool.actions[action].channel;
  return finding;
}

bool Starved(const Snapshot& snapshot) {
  return snapshot.executor.runnable_connections > 0 && snapshot.executor.oldest_wait >= 0.02;
}

std::string Count(double count, std::string_view noun) {
  return fmt::format("{:.0f} {}{}", count, noun, std::round(count) == 1 ? "" : "s");
}

std::string PerSecond(double rate) { return fmt::format("{:.{}f}/s", rate, rate < 9.95 ? 1 : 0); }

std::string Percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string DescribeSender(uint64_t connection) {
  return connection == 0 ? "a unary call" : "connection " + ConnectionName(connection);
}

}  // namespace hawser
