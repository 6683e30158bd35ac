#include "metrics/diagnosis/tracker.h"

#include <algorithm>

#include "fmt/core.h"
#include "metrics/diagnosis/rules.h"

namespace hawser {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// Not whole seconds, since snapshots are only about a second apart.
constexpr Duration kLinger = milliseconds(2500);
constexpr Duration kAftermath = milliseconds(9500);
constexpr Duration kYoung = milliseconds(9500);
constexpr Duration kRecurrence = milliseconds(15500);
constexpr Duration kLongestLinger = seconds(30);

const Finding* FindCause(std::span<const Finding> findings, const Finding& effect) {
  const auto cause =
      std::ranges::find_if(findings, [&](const Finding& each) { return Explains(each, effect); });
  return cause == findings.end() ? nullptr : &*cause;
}

// One for each state. Of several, that is the most severe, and its evidence names the others.
std::vector<Finding> Unexplained(const Window& w, std::span<const Finding> found) {
  std::vector<Finding> all;
  std::ranges::copy_if(found, std::back_inserter(all),
                       [&](const Finding& each) { return FindCause(found, each) == nullptr; });
  std::ranges::stable_sort(all, {}, [&](const Finding& each) {
    return std::pair(each.state, -each.severity * w.Favour(each.state, each.culprit));
  });
  std::vector<Finding> one_each;
  for (auto first = all.begin(); first != all.end();) {
    const auto end = std::ranges::upper_bound(all, first->state, {}, &Finding::state);
    Finding& finding = one_each.emplace_back(*first);
    if (const auto others = end - first - 1; others > 0) {
      finding.evidence += fmt::format(" It is the same with {}{}.", first[1].culprit,
                                      others > 1 ? fmt::format(" and {} more", others - 1) : "");
    }
    first = end;
  }
  return one_each;
}

std::string GaveWayTo(const Finding& finding) {
  return fmt::format("It gave way to \"{}\".", NameOf(finding.state).title);
}

}  // namespace

bool Tracker::Episode::WouldContinueAt(Time time) const {
  return time - felt < linger + kRecurrence;
}

Tracker::News Tracker::Update(std::span<const Snapshot> snapshots) {
  std::vector<Finding> held;
  std::vector<Finding> lately_ended;
  for (const Episode& episode : episodes_) {
    if (episode.open()) {
      held.push_back(episode.proposed);
    } else if (episode.WouldContinueAt(snapshots.back().time)) {
      lately_ended.push_back(episode.proposed);
    }
  }
  const Window w(snapshots, held, lately_ended);
  const std::vector<Finding> found = ApplyRules(w);
  const std::vector<Finding> causes = Unexplained(w, found);

  News news;
  std::vector<Finding> fresh;
  for (const Finding& finding : causes) {
    Episode* episode = FindOpen(finding.state);
    episode != nullptr ? Refresh(w, finding, *episode, news) : fresh.push_back(finding);
  }
  std::optional<Episode> taken_over;
  for (auto episode = episodes_.begin(); episode != episodes_.end();) {
    const bool lapsed = episode->open() && episode->held != w.last.time;
    if (lapsed) episode->proposed.pool.step_is_suspect = false;
    const Finding* cause = lapsed ? FindCause(causes, episode->proposed) : nullptr;
    if (cause != nullptr && w.last.time - episode->began < kYoung) {
      if (!taken_over) taken_over = *episode;
      episode = episodes_.erase(episode);
      continue;
    }
    if (cause != nullptr) {
      End(w, GaveWayTo(*cause), *episode, news);
    } else if (lapsed) {
      Fade(w, found, fresh, *episode, news);
    }
    ++episode;
  }
  for (const Finding& finding : fresh) {
    const bool inherits = taken_over && Explains(finding, taken_over->proposed);
    Open(w, finding, inherits ? taken_over : std::nullopt, news);
  }
  Publish(w, news);
  return news;
}

Tracker::Episode* Tracker::FindOpen(State state) {
  const auto found = std::ranges::find_if(
      episodes_, [&](const Episode& each) { return each.open() && each.shown.state == state; });
  return found == episodes_.end() ? nullptr : &*found;
}

void Tracker::Open(const Window& w, const Finding& finding, const std::optional<Episode>& since,
                   News& news) {
  const Time began = since ? since->began : w.last.time;
  auto episode = std::ranges::find_if(episodes_, [&](const Episode& each) {
    return each.shown.state == finding.state && each.WouldContinueAt(began);
  });
  if (episode != episodes_.end()) {
    episode->linger = std::min((w.last.time - episode->felt) * 3 / 2, kLongestLinger);

    episode->incident.ended = 0;
    episode->incident.ending.clear();
  } else {
    // There are fewer states than incidents kept, so one has ended.
    if (episodes_.size() == kIncidentsKept)
      episodes_.erase(std::ranges::find_if_not(episodes_, &Episode::open));
    episode = episodes_.insert(
        std::ranges::upper_bound(episodes_, began, {}, &Episode::began),
        {.incident = {.worst = {.severity = -1},
                      .began = since ? since->incident.began : w.last.unix_seconds},
         .began = began,
         .linger = kLinger,
         .first_max_threads = w.pool.max_threads,
         .first_kicked = w.last.connections.kicked});
  }
  episode->shown = episode->proposed = finding;
  news.found.push_back(finding);
  Refresh(w, finding, *episode, news);
}

void Tracker::Refresh(const Window& w, const Finding& finding, Episode& episode, News& news) {
  const bool same_advice = finding.advice == episode.shown.advice;
  if (same_advice || finding.advice == episode.proposed.advice) {
    episode.shown = finding;
    if (!same_advice) news.found.push_back(finding);
  }
  episode.proposed = finding;
  episode.held = episode.felt = w.last.time;
  if (finding.severity <= episode.incident.worst.severity) return;
  episode.incident.worst = finding;
  episode.incident.worst_at = w.last.unix_seconds;
  episode.commands_at_worst = w.commands();
}

void Tracker::Fade(const Window& w, std::span<const Finding> found, std::vector<Finding>& fresh,
                   Episode& episode, News& news) {
  const auto is_effect = [&](const Finding& finding) {
    return Explains(episode.proposed, finding);
  };
  const bool clearing = w.Last(5).queue_growth() < 0 && w.pool.queue_length > 0;
  if (w.last.time - episode.held < kAftermath || clearing) {
    if (std::ranges::any_of(found, is_effect)) episode.felt = w.last.time;
    std::erase_if(fresh, is_effect);
  }
  if (const auto heir = std::ranges::find_if(fresh, is_effect); heir != fresh.end()) {
    End(w, GaveWayTo(*heir), episode, news);
  } else if (w.last.time - episode.felt > episode.linger) {
    End(w, Relief(w, episode), episode, news);
  }
}

void Tracker::End(const Window& w, std::string ending, Episode& episode, News& news) {
  episode.incident.ended = w.last.unix_seconds;
  episode.incident.ending = std::move(ending);
  news.ended.push_back(episode.incident);
}

// It says what changed meanwhile, and leaves it to the reader to judge whether that was the cure.
std::string Tracker::Relief(const Window& w, const Episode& episode) {
  std::string change;
  const auto kicked = static_cast<int64_t>(w.last.connections.kicked - episode.first_kicked);
  if (w.pool.max_threads != episode.first_max_threads) {
    change = fmt::format(" after the pool's maximum went from {} to {}", episode.first_max_threads,
                         w.pool.max_threads);
  } else if (kicked > 0) {
    change = fmt::format(" after {} had been disconnected", Count(kicked, "connection"));
  } else if (w.commands() < episode.commands_at_worst / 2) {
    change = fmt::format(" as commands fell from {} to {}", PerSecond(episode.commands_at_worst),
                         PerSecond(w.commands()));
  }
  return fmt::format("{}{}.", NameOf(episode.shown.state).relief, change);
}

void Tracker::Publish(const Window& w, News& news) {
  findings_.clear();
  for (const Episode& episode : episodes_) {
    if (!episode.open()) continue;
    Finding& finding = findings_.emplace_back(episode.shown);
    if (const double age = ToSeconds(w.last.time - episode.held); age > 0) {
      finding.evidence = fmt::format("As of {:.0f} s ago: {}", age, finding.evidence);
    }
  }
  std::ranges::sort(findings_, {}, &Finding::state);
  if (!findings_.empty()) return;
  findings_.push_back(Healthy(w));
  if (!news.ended.empty()) news.found.push_back(findings_.front());
}

std::vector<Incident> Tracker::incidents() const {
  std::vector<Incident> all;
  for (const Episode& episode : episodes_) all.push_back(episode.incident);
  return all;
}

}  // namespace hawser
