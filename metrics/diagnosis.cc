#include "metrics/diagnosis.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/units.h"
#include "fmt/core.h"
#include "metrics/interval.h"

namespace hawser {
namespace {

using Load = Interval::Load;
using Verdict = std::optional<Finding>;

constexpr double kStuckSeconds = 5;
constexpr double kStarvedSeconds = 0.02;
constexpr double kHotSeconds = 1;
constexpr double kBusyCpu = 0.85;
constexpr double kBusyIo = 0.5;
constexpr double kHeadroom = 1.25;
constexpr double kCatchUpSeconds = 20;

// The last few seconds.
struct Window : Interval {
  explicit Window(std::span<const Snapshot> all)
      : Interval(all[all.size() - std::min(all.size(), kWindow)], all.back()), all(all) {}

  std::span<const Snapshot> recent() const { return {&first, &last + 1}; }

  template <typename Condition>
  bool Always(const Condition& holds) const {
    return all.size() >= kWindow && std::ranges::all_of(recent(), holds);
  }

  std::string Name(size_t action) const {
    return fmt::format("{}#{}", pool.actions[action].channel, pool.actions[action].action);
  }

  const std::span<const Snapshot> all;
  const ExecutorStats& pool = last.executor;
  const std::vector<Load> loads = Loads();
};

std::string Count(double count, std::string_view noun) {
  return fmt::format("{:.0f} {}{}", count, noun, std::round(count) == 1 ? "" : "s");
}
std::string Count(int64_t count, std::string_view noun) {
  return Count(static_cast<double>(count), noun);
}

std::string Rate(double rate) { return fmt::format("{:.{}f}/s", rate, rate < 9.95 ? 1 : 0); }

// Connections wait for a worker, as opposed to their own earlier commands.
bool Starved(const Snapshot& s) {
  return s.executor.runnable_connections > 0 && s.executor.oldest_wait >= kStarvedSeconds;
}

Verdict BackplaneDown(const Window& w) {
  if (w.last.backplane.outage.empty()) return {};
  return Finding{
      State::kBackplaneDown,
      w.last.backplane.outage + ". Publishes fail, and new subscriptions wait.",
      "Restore Redis, or the way to it. Connections stay up, and the broker recovers by itself."};
}

Verdict StuckHandler(const Window& w) {
  const int64_t stuck = CountStuck(w.pool);
  if (stuck == 0) return {};
  const RunningHandler& oldest = w.pool.running.front();
  return Finding{
      State::kStuckHandler,
      fmt::format(
          "{} has been running for {} on connection {}; {} of at most {} stuck, and {} waiting.",
          w.Name(oldest.action), FormatSeconds(oldest.age), oldest.connection, stuck,
          Count(w.pool.max_threads, "worker"), Count(w.pool.queue_length, "command")),
      fmt::format("Find what {} waits for, and give that a timeout. Only its return or a restart "
                  "frees the worker.",
                  w.Name(oldest.action))};
}

// Judged by the process, not by each handler's CPU share: with many threads on few cores, a
// computing handler looks blocked. There may be no queue at all, since the kernel holds it.
Verdict CpuBound(const Window& w) {
  if (w.loads.empty()) return {};
  double pool_cores = 0;
  double pool_workers = 0;
  for (const Load& load : w.loads) {
    pool_cores += load.cores;
    pool_workers += load.workers;
  }
  const Load top =
      *std::max_element(w.loads.begin(), w.loads.end(),
                        [](const Load& a, const Load& b) { return a.cores < b.cores; });
  // Other processes may be taking some of the cores.
  const bool no_core_is_free = w.cores_used() >= kBusyCpu * w.last.cores ||
                               w.Always([](const Snapshot& s) { return s.workers_fill_cores; });
  const bool crowded = !w.pool.actions[top.action].built_in && pool_workers >= 1.5 * w.last.cores &&
                       w.Always([](const Snapshot& s) { return s.workers_fill_cores; });
  if (!no_core_is_free || pool_cores < w.cores_used() / 2 || top.rate == 0 ||
      !(crowded || w.Always(Starved))) {
    return {};
  }
  return Finding{
      State::kCpuBound,
      fmt::format("{} computes for {} a call and runs at {}; the broker is using {:.1f} of "
                  "its {:g} cores, with {} active.",
                  w.Name(top.action), FormatSeconds(top.cores / top.rate), Rate(top.rate),
                  w.cores_used(), w.last.cores, Count(w.pool.active_threads, "worker")),
      fmt::format("Add cores, or make {} cheaper. More workers would only add latency.",
                  w.Name(top.action))};
}

// Looks back through this unbroken backlog for a much smaller pool that did as well as this one.
std::optional<int64_t> SmallerPoolThatDidAsWell(const Window& w, const Load& now) {
  for (size_t i = w.all.size() - kWindow; i > 0 && Starved(w.all[i]); --i) {
    const Interval then(w.all[i - 1], w.all[i]);
    const int64_t threads = then.first.executor.threads;
    const Load load = then.LoadOf(now.action);
    if (3 * threads > 2 * w.first.executor.threads || load.rate == 0) continue;
    // In a second in which the pool grew its rate says little, but handlers that queue for one lock
    // take longer with each worker that joins them.
    const bool steady = Starved(then.first) && then.last.executor.threads == threads;
    if (steady ? now.rate < 1.25 * load.rate && now.mean > 1.25 * load.mean
               : now.mean > 2.5 * load.mean && load.rate >= 3) {
      return threads;
    }
  }
  return std::nullopt;
}

Verdict PoolTooSmall(const Window& w) {
  if (!w.Always(Starved) || w.loads.empty() || 2 * CountStuck(w.pool) >= w.pool.threads) return {};
  const size_t action = w.loads.front().action;
  const ActionStats& stats = w.pool.actions[action];
  const bool capped = stats.max_workers < w.pool.max_threads &&
                      w.loads.front().workers > 0.9 * static_cast<double>(stats.max_workers);
  const int64_t limit = capped ? stats.max_workers : w.pool.max_threads;
  if (!capped && w.first.executor.threads < limit) {
    if (w.pool.threads < limit || w.pool.oldest_wait < kHotSeconds)
      return {};  // It is still growing.
    return Finding{State::kPoolTooSmall,
                   fmt::format("The pool has just grown to {}, and {} still wait.",
                               Count(limit, "worker"), Count(w.pool.queue_length, "command")),
                   "In a few seconds it will show whether that is enough."};
  }
  // A handler that takes seconds finishes too rarely for the window.
  const bool slow = w.loads.front().mean > 1 || w.loads.front().rate == 0;
  const Interval longer(w.all[w.all.size() - std::min<size_t>(w.all.size(), slow ? 6 : kWindow)],
                        w.last);
  const Load top = longer.LoadOf(action);
  if (top.rate == 0 || top.mean * top.rate < top.workers / 4) return {};  // It may be stuck.
  const std::string name = w.Name(action);

  if (const std::optional<int64_t> before = SmallerPoolThatDidAsWell(w, top)) {
    return Finding{
        State::kPoolTooSmall,
        fmt::format("{} fills the pool, but growing from {} to {} workers did not raise "
                    "its throughput of {}; each call now takes {}.",
                    name, *before, w.pool.threads, Rate(top.rate), FormatSeconds(top.mean)),
        "More workers will not help. Its calls queue for one lock, connection or "
        "backend: fix that."};
  }

  // Which action a waiting command is for is known only when its turn comes, so the queue's growth
  // is put down to the actions in proportion to how often they finished.
  double finished = 0;
  double others = 0;
  for (const Load& load : w.loads) {
    if (!w.pool.actions[load.action].built_in || load.action == action) finished += load.rate;
    if (load.action != action && !capped) others += load.workers;
  }
  const double pressure = std::max(0.0, 1 + longer.queue_growth() / std::max(finished, top.rate));
  const double needed = pressure * (top.rate * top.mean + others);
  const auto queue = static_cast<double>(w.pool.queue_length);
  const auto raise_to = [&](double workers) {
    return capped ? fmt::format("Raise the channel's cap to {:.0f}.", workers)
                  : fmt::format("Run: hawser pool --max {:.0f}", workers);
  };
  const char* bound = capped ? "channel's cap" : "maximum";

  if (pressure > 1.1) {
    // On top of the need: the thread that handlers never get, and enough to clear the queue soon.
    const double to_catch_up = queue * top.mean / kCatchUpSeconds;
    return Finding{
        State::kPoolTooSmall,
        fmt::format("{} takes {} and arrives at {}, which needs {}; the {} is {}.", name,
                    FormatSeconds(top.mean), Rate(pressure * top.rate), Count(needed, "worker"),
                    bound, limit),
        raise_to(std::ceil(
            std::max({kHeadroom * needed, needed + 1 + std::max(1.0, to_catch_up), limit + 2.0})))};
  }
  // The queue is not growing: the burst is over, or clients wait for replies or are paused, which
  // hides how much they would send.
  const std::string evidence = fmt::format(
      "{} takes {} and runs at {}; {} and {} wait for a worker, and the {} is {}.", name,
      FormatSeconds(top.mean), Rate(top.rate), Count(w.pool.runnable_connections, "connection"),
      Count(w.pool.queue_length, "command"), bound, limit);
  if (const double left = queue / -longer.queue_growth(); pressure < 0.9 && left < 60) {
    return Finding{State::kPoolTooSmall, evidence,
                   fmt::format("The pool is catching up: the queue should be empty in about {}.",
                               Count(std::ceil(left), "second"))};
  }
  const auto waiting = static_cast<double>(std::min(w.pool.runnable_connections, 3 * limit));
  return Finding{State::kPoolTooSmall, evidence,
                 raise_to(static_cast<double>(limit) + waiting + 1)};
}

Verdict HotConnection(const Window& w) {
  const Offender& hot = w.last.connections.most_queued;
  const bool blocked =
      std::any_of(w.pool.running.begin(), w.pool.running.end(), [&](const auto& handler) {
        return handler.connection == hot.connection && handler.age > kHotSeconds;
      });
  const bool long_queue = w.Always([](const Snapshot& s) {
    return s.connections.most_queued.amount > 1 && s.executor.oldest_wait >= kHotSeconds &&
           s.executor.runnable_connections <= s.executor.max_threads / 8;
  });
  // Many queues that are all shrinking are the tail of a burst.
  const bool tail = w.queue_growth() < 0 && 2 * hot.amount < w.pool.queue_length;
  const bool workers_free = w.pool.active_threads < w.pool.max_threads || !Starved(w.last);
  if (!long_queue || blocked || tail || !workers_free || w.loads.empty()) return {};
  return Finding{
      State::kHotConnection,
      fmt::format(
          "Connection {} holds {} of the {} waiting, the oldest for {}, while only {} of at most "
          "{} active. The busiest action is {}.",
          hot.connection, hot.amount, Count(w.pool.queue_length, "command"),
          FormatSeconds(w.pool.oldest_wait), w.pool.active_threads,
          Count(w.pool.max_threads, "worker"), w.Name(w.loads.front().action)),
      fmt::format(
          "A connection's commands run one at a time, so more workers cannot help. Have that "
          "client spread its work over connections, or run: hawser disconnect {}",
          hot.connection)};
}

int64_t CountCut(const Window& w) {
  return static_cast<int64_t>(w.last.connections.cut_as_slow - w.first.connections.cut_as_slow);
}

// When most of those who are sent anything fall behind, no one of them is to blame.
bool MostLag(const Snapshot& s) {
  const int64_t reading = s.connections.lagging - s.connections.stalled;
  return reading >= 2 && 2 * s.connections.lagging >= s.connections.receiving;
}

// A flood can cut everyone between two snapshots, so that none is seen to lag.
bool MostWereCut(const Window& w) {
  int64_t stalled = 0;
  for (const Snapshot& s : w.recent()) stalled = std::max(stalled, s.connections.stalled);
  return CountCut(w) - stalled >= std::max<int64_t>(2, w.last.connections.receiving);
}

Verdict DeliveryBacklog(const Window& w) {
  const double delay = Quantile(w.delivery_delay(), 0.5);
  const bool io_is_busy = w.io_load() >= kBusyIo;
  // A lag that ends in cuts need not last.
  const bool most_lag = std::ranges::count_if(w.recent(), MostLag) >= (CountCut(w) > 0 ? 1 : 2);
  if (!(io_is_busy && delay >= kLaggingSeconds) && !most_lag && !MostWereCut(w)) return {};
  return Finding{
      State::kDeliveryBacklog,
      fmt::format(
          "Messages wait {} for their sockets, with {} behind and {} just cut; {} is unsent, and "
          "the broker sends {}/s with its I/O threads {:.0f}% busy.",
          FormatSeconds(delay), Count(w.last.connections.lagging, "subscriber"), CountCut(w),
          FormatSize(static_cast<double>(w.last.connections.pending_bytes)),
          FormatSize(w.Rate([](const Snapshot& s) { return s.transport.bytes_sent; })),
          100 * w.io_load()),
      io_is_busy
          ? "Add cores (and --io-threads) or nodes, or publish less. Workers cannot help."
          : "Most subscribers, or the network to them, cannot take this much. Publish less, or "
            "add cores or nodes on their side."};
}

// Who is still behind or is cut as a backlog ends is its victim.
bool FollowsBacklog(const Window& w) {
  for (size_t ago = 1; ago <= kWindow && ago < w.all.size(); ++ago) {
    if (DeliveryBacklog(Window(w.all.first(w.all.size() - ago)))) return true;
  }
  return false;
}

Verdict SlowSubscribers(const Window& w) {
  const ConnectionStats& connections = w.last.connections;
  const int64_t cut = CountCut(w);
  const bool some_lag =
      w.Always([](const Snapshot& s) { return s.connections.lagging > 0 && !MostLag(s); });
  if ((connections.stalled == 0 && !some_lag && cut == 0) || FollowsBacklog(w)) return {};
  std::string evidence;
  for (const Offender& slow : connections.most_unsent) {
    evidence += fmt::format("{} {} ({} unsent)", evidence.empty() ? ": connection" : ",",
                            slow.connection, FormatSize(static_cast<double>(slow.amount)));
  }
  if (!evidence.empty()) {
    evidence =
        fmt::format("{} not keeping up{}. ", Count(connections.lagging, "subscriber"), evidence);
  }
  evidence += fmt::format("{} just cut for falling too far behind.", Count(cut, "subscriber"));
  return Finding{State::kSlowSubscribers, evidence,
                 "Nobody else is slowed. Fix or disconnect them; to see who they are, run: hawser "
                 "connections --sort unsent"};
}

Finding Healthy(const Window& w) {
  return {State::kHealthy,
          w.commands() == 0 && w.pool.queue_length == 0
              ? fmt::format("No commands are arriving, from {}.",
                            Count(w.last.connections.open, "connection"))
              : fmt::format("Commands run at {}, and 99% wait less than {}.", Rate(w.commands()),
                            FormatSeconds(std::max(w.Wait(0.99), w.pool.oldest_wait)))};
}

}  // namespace

int64_t CountStuck(const ExecutorStats& pool) {
  return std::count_if(pool.running.begin(), pool.running.end(),
                       [](const RunningHandler& handler) { return handler.age > kStuckSeconds; });
}

std::vector<Finding> Diagnose(std::span<const Snapshot> snapshots) {
  const Window window(snapshots);
  std::vector<Finding> findings;
  const auto check = [&](Verdict (*rule)(const Window&)) {
    Verdict verdict = rule(window);
    if (verdict) findings.push_back(*verdict);
    return verdict.has_value();
  };
  check(StuckHandler);
  // Within each group, an earlier state explains the symptoms of the later ones.
  check(BackplaneDown) || check(CpuBound) || check(PoolTooSmall) || check(HotConnection);
  check(DeliveryBacklog) || check(SlowSubscribers);
  if (findings.empty()) findings.push_back(Healthy(window));
  std::sort(findings.begin(), findings.end(),
            [](const Finding& a, const Finding& b) { return a.state < b.state; });
  return findings;
}

}  // namespace hawser
