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
constexpr const char* kNoSockets = "a lack of descriptors or memory";

using Admissions = OutcomeCounts (*)(const Snapshot&);

// With the sockets that were turned away before they could ask.
OutcomeCounts Streams(const Snapshot& s) {
  OutcomeCounts counts = s.commands.stream_admissions;
  counts.failed += s.transport.sockets_refused;
  return counts;
}

OutcomeCounts Calls(const Snapshot& s) { return s.commands.call_admissions; }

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

// Few need be let down by the broker itself, but a stray bad token or two is everyday life.
std::optional<Streak> Refusals(const Window& w, Admissions of) {
  const auto any = FindStreak(w, w.Bar(State::kClientsRefused, 0.5), [&](const Snapshot& s) {
    return Tally{of(s).errors(), of(s).all()};
  });
  if (any && any->bad >= 5 &&
      (any->rate() >= w.Bar(State::kClientsRefused, 3) || w.last.connections.open == 0)) {
    return any;
  }
  return FindStreak(w, w.Bar(State::kClientsRefused, 0.2),
                    [&](const Snapshot& s) { return Tally{of(s).failed, of(s).all()}; });
}

// The one that refused the most.
std::string CauseOfRefusals(const Window& w, const Interval& span) {
  std::string cause = kNoSockets;
  double most = span.Change([](const Snapshot& s) { return s.transport.sockets_refused; }) *
                w.Favour(State::kClientsRefused, cause);
  for (size_t i = 0; i < span.last.commands.refusals.size(); ++i) {
    const std::string& name = span.last.commands.refusals[i].first;
    const double count = span.Change([&](const Snapshot& s) {
      return s.commands.refusals[i].second;
    }) * w.Favour(State::kClientsRefused, name);
    if (count <= most) continue;
    most = count;
    cause = name;
  }
  return cause;
}

std::string CureFor(std::string_view cause) {
  if (cause == kNoSockets)
    return "Raise the limit on open files and --max-connections, or add nodes.";
  if (cause == "--max-streams-per-socket")
    return "Have clients or the proxy use more sockets, or raise that limit.";
  if (cause == "--auth-timeout")
    return "Admissions wait for a worker or for the connect hook. To see which, run: hawser slow";
  if (cause.starts_with("--"))
    return fmt::format("Raise {} if the broker has the memory, or add nodes.", cause);
  return "Check what has changed in the tokens, their key or the connect hook. To see why each was "
         "refused, run: hawser slow";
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
  const std::optional<Streak> streams = Refusals(w, Streams);
  const std::optional<Streak> streak = streams ? streams : Refusals(w, Calls);
  if (!streak) return {};
  const std::string cause = CauseOfRefusals(w, streak->span);
  return Finding{
      .state = State::kClientsRefused,
      .evidence = fmt::format("{} of {} are turned away, {}, mostly for {}; {} open.",
                              Percent(streak->share()), streams ? "new clients" : "unary calls",
                              PerSecond(streak->rate()), cause,
                              Count(w.last.connections.open, "connection")),
      .advice = CureFor(cause),
      .severity = streak->rate(),
      .culprit = cause,
      .channel = "broker"};
}

// Many clients arriving is no storm, unless about as many have just been cut off.
Verdict ReconnectStorm(const Window& w) {
  const auto admitted = [](const Snapshot& s) { return Streams(s).succeeded; };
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
