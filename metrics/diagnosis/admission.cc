// Whether clients get in, and stay.
#include <algorithm>

#include "base/units.h"
#include "fmt/core.h"
#include "metrics/diagnosis/rules.h"
#include "metrics/diagnosis/streak.h"

namespace hawser {
namespace {

constexpr double kStormRate = 10;
constexpr size_t kStormSeconds = 15;

// With the sockets that were turned away before they could ask.
OutcomeCounts Admissions(const Snapshot& s) {
  OutcomeCounts counts{.failed = s.transport.sockets_refused};
  for (const ActionStats& action : s.executor.actions) {
    if (action.admits) counts = counts + action.outcomes;
  }
  return counts;
}

Verdict CertificateExpired(const Window& w) {
  for (const CertificateStats& certificate : w.last.certificates) {
    const double age = w.last.unix_seconds - certificate.expiry;
    if (certificate.source != "tls" || age <= 0) continue;
    return Finding{
        .state = State::kClientsRefused,
        .evidence =
            fmt::format("The broker's certificate expired {} ago, so clients that verify it "
                        "cannot connect.",
                        FormatSeconds(age)),
        .advice = "Renew the files of --tls-cert and --tls-key. The broker needs no restart.",
        .culprit = "the certificate"};
  }
  return {};
}

// The error that refused most of them.
std::string CauseOfRefusals(const Interval& span) {
  std::string cause;
  double most = span.Rate([](const Snapshot& s) { return s.transport.sockets_refused; });
  for (size_t i = 0; i < span.last.executor.actions.size(); ++i) {
    const ActionStats& action = span.last.executor.actions[i];
    if (const double errors = span.LoadOf(i).errors; action.admits && errors > most) {
      most = errors;
      cause = action.last_error;
    }
  }
  return cause;
}

}  // namespace

Verdict Draining(const Window& w) {
  if (!w.last.draining) return {};
  return Finding{
      .state = State::kDraining,
      .evidence = fmt::format(
          "The broker was told to stop, and takes no new clients or commands. It still has {}, {} "
          "running and {} waiting.",
          Count(w.last.connections.open, "connection"), Count(w.pool.active_threads, "handler"),
          Count(w.pool.queue_length, "command")),
      .advice = "Wait: it exits when they are done, or at --shutdown-timeout.",
      .severity = static_cast<double>(w.last.connections.open)};
}

Verdict ClientsRefused(const Window& w) {
  if (Verdict expired = CertificateExpired(w)) return expired;
  // Few need be let down by the broker itself, but a stray bad token or two is everyday life.
  const auto let_down = FindStreak(w, w.Bar(State::kClientsRefused, 0.2), [](const Snapshot& s) {
    return Tally{Admissions(s).failed, Admissions(s).all()};
  });
  const auto refused = FindStreak(w, w.Bar(State::kClientsRefused, 0.5), [](const Snapshot& s) {
    return Tally{Admissions(s).errors(), Admissions(s).all()};
  });
  const bool en_masse =
      refused && refused->bad >= 5 &&
      (refused->rate() >= w.Bar(State::kClientsRefused, 3) || w.last.connections.open == 0);
  if (!en_masse && !let_down) return {};

  const Streak& streak = en_masse ? *refused : *let_down;
  const std::string cause = CauseOfRefusals(streak.span);
  return Finding{
      .state = State::kClientsRefused,
      .evidence = fmt::format("{} of new clients are turned away, {}, {}; {} open.",
                              Percent(streak.share()), PerSecond(streak.rate()),
                              cause.empty() ? "for lack of descriptors or memory" : "with " + cause,
                              Count(w.last.connections.open, "connection")),
      .advice = cause.empty() ? "Raise the limit on open files and --max-connections, or add nodes."
                : cause == "--max-connections" || cause == "--max-state-size"
                    ? fmt::format("Raise {} if the broker has the memory, or add nodes.", cause)
                    : "Check what has changed in the tokens, their key or the connect hook. To see "
                      "why each was refused, run: hawser slow",
      .severity = streak.rate(),
      .culprit = cause.empty() ? "the limit on sockets" : cause,
      .channel = "broker"};
}

// Many clients arriving is no storm, unless about as many have just been cut off.
Verdict ReconnectStorm(const Window& w) {
  const auto admitted = [](const Snapshot& s) { return Admissions(s).succeeded; };
  // Clients that are cut off together come back in waves, with quiet seconds between.
  const double rate = w.Last(3).Rate(admitted);
  const double earlier_rate = Interval(w.Ago(6), w.Ago(3)).Rate(admitted);
  if (std::min(rate, earlier_rate) < w.Bar(State::kReconnectStorm, kStormRate)) return {};
  const Interval span = w.Last(kStormSeconds);
  const double arrived = span.Change(admitted);
  const double broken = span.Change([](const Snapshot& s) { return s.connections.broken; });
  const auto open = static_cast<double>(w.last.connections.open);
  if (broken < w.Bar(State::kReconnectStorm, std::max({30.0, arrived / 2, open / 2}))) return {};
  return Finding{
      .state = State::kReconnectStorm,
      .evidence = fmt::format("Clients connect at {}, and {} broke off in the last {}; {} open.",
                              PerSecond(rate), Count(broken, "connection"),
                              FormatSeconds(span.seconds()), Count(open, "connection")),
      .advice =
          "Find what cuts them: a proxy's timeout or restart, tokens that expire at once, or "
          "clients that crash. hawser_disconnects_total has the reasons. Clients should come "
          "back after a jittered pause.",
      .severity = rate};
}

}  // namespace hawser
