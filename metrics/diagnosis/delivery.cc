// Whether messages reach their subscribers in time.
#include <algorithm>

#include "base/units.h"
#include "fmt/core.h"
#include "metrics/diagnosis/rules.h"
#include "proto/connection_id.h"

namespace hawser {
namespace {

constexpr double kBusyIo = 0.5;

int64_t CountCut(const Window& w) {
  return static_cast<int64_t>(w.last.connections.cut_as_slow - w.first.connections.cut_as_slow);
}

// When most of those who are sent anything fall behind, no one of them is to blame.
bool MostLag(const Snapshot& s) {
  const int64_t reading = s.connections.lagging - s.connections.stalled;
  return reading >= 2 && 2 * s.connections.lagging >= s.connections.receiving;
}

}  // namespace

Verdict DeliveryBacklog(const Window& w) {
  int most_lagged = 0;
  int64_t stalled = 0;
  for (size_t ago = 0; ago < std::min(Window::kSnapshots, w.depth() + 1); ++ago) {
    if (MostLag(w.Ago(ago))) ++most_lagged;
    stalled = std::max(stalled, w.Ago(ago).connections.stalled);
  }
  // A lag that ends in cuts need not last, and a flood can cut everyone between two snapshots.
  const bool most_lag = most_lagged >= (CountCut(w) > 0 ? 1 : 2);
  const bool most_were_cut =
      CountCut(w) - stalled >= std::max<int64_t>(2, w.last.connections.receiving);
  const double delay = Quantile(w.delivery_delay(), 0.5);
  const bool io_is_busy = w.io_load() >= kBusyIo;
  if (!(io_is_busy && delay >= kLaggingSeconds) && !most_lag && !most_were_cut) return {};

  // Threads that were busy rest once the subscribers are cut, which does not clear them.
  constexpr const char* kIo = "the I/O threads";
  const Finding* held = w.Held(State::kDeliveryBacklog);
  const bool io = io_is_busy || (held != nullptr && held->culprit == kIo);
  return Finding{
      .state = State::kDeliveryBacklog,
      .evidence = fmt::format(
          "Messages wait {} for their sockets, with {} behind and {} just cut; {} is unsent, and "
          "the broker sends {}/s with its I/O threads {} busy.",
          FormatSeconds(delay), Count(w.last.connections.lagging, "subscriber"), CountCut(w),
          FormatSize(static_cast<double>(w.last.connections.pending_bytes)),
          FormatSize(w.Rate([](const Snapshot& s) { return s.transport.bytes_sent; })),
          Percent(w.io_load())),
      .advice = std::string(io ? "Add cores (and --io-threads) or nodes, or publish less. Workers "
                                 "cannot help."
                               : "Most subscribers, or the network to them, cannot take this much. "
                                 "Publish less, or add cores or nodes on their side.") +
                " To see where it goes, run: hawser topics --sort bytes-out",
      .severity = static_cast<double>(w.last.connections.pending_bytes),
      .culprit = io ? kIo : "the subscribers' side"};
}

Verdict SlowSubscribers(const Window& w) {
  const ConnectionStats& connections = w.last.connections;
  const int64_t cut = CountCut(w);
  const bool some_lag =
      w.Always([](const Snapshot& s) { return s.connections.lagging > 0 && !MostLag(s); });
  if (connections.stalled == 0 && !some_lag && cut == 0) return {};
  std::string evidence;
  for (const Offender& slow : connections.most_unsent) {
    evidence +=
        fmt::format("{} {} ({} unsent)", evidence.empty() ? ": connection" : ",",
                    ConnectionName(slow.connection), FormatSize(static_cast<double>(slow.amount)));
  }
  if (!evidence.empty()) {
    evidence =
        fmt::format("{} not keeping up{}. ", Count(connections.lagging, "subscriber"), evidence);
  }
  evidence += fmt::format("{} just cut for falling too far behind.", Count(cut, "subscriber"));
  const std::vector<Offender>& worst = connections.most_unsent;
  return Finding{.state = State::kSlowSubscribers,
                 .evidence = evidence,
                 .advice =
                     "Nobody else is slowed. Fix or disconnect them; to see who they are, run: "
                     "hawser connections --sort unsent",
                 .severity = static_cast<double>(connections.pending_bytes),
                 .culprit = worst.empty() ? "" : DescribeSender(worst.front().connection)};
}

Verdict DeliveriesLate(const Window& w) {
  for (size_t ago = 0; ago <= Window::kSnapshots; ++ago) {
    const Distribution delays = w.SecondEnding(ago).delivery_delay();
    if (10 * CountAbove(delays, kLaggingSeconds) <= delays.count()) return {};
  }
  const double delay = Quantile(w.delivery_delay(), 0.9);
  return Finding{
      .state = State::kDeliveriesLate,
      .evidence = fmt::format("A tenth of the messages wait {} or more for their sockets, with the "
                              "I/O threads {} busy.",
                              FormatSeconds(delay), Percent(w.io_load())),
      .advice =
          "Look for large bursts, or a slow network. To see who is sent the most, run: hawser "
          "connections --sort bytes-out",
      .severity = delay};
}

}  // namespace hawser
