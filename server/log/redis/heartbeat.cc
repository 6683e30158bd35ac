#include "server/log/redis/heartbeat.h"

#include "fmt/core.h"

namespace hawser::redis {

void Heartbeat::Work(Time now, const Plan& plan) {
  if (!link_.open() || beating_ || has_left_) return;
  if (std::exchange(opening_, link_.openings()) != link_.openings()) {
    if (std::exchange(joined_, false)) former_name_ = name_;
    name_ = fmt::format("{:016x}", absl::Uniform<uint64_t>(random_));
  }
  const bool retires = joined_ && (leaving_ || (!former_name_.empty() && plan.members_are_in));
  if (joined_ && !retires && now < next_beat_) return;

  if (leaving_ && retires) former_name_ = name_;
  const std::string letters = fmt::format("{}{}{}{}", joined_ ? "" : "j", retires ? "r" : "",
                                          unfinished_ ? "u" : "", plan.wants_reports ? "l" : "");
  if (joined_ && !unfinished_) link_.Recheck();
  beating_ = true;
  sent_ = now;
  link_.Run(Script::kBeat, {name_, plan.report, former_name_, letters},
            [this, letters](const absl::StatusOr<Answer>& answer) {
              beating_ = false;
              if (answer.ok()) OnAnswer(*answer, letters);
            });
}

void Heartbeat::OnAnswer(const Answer& answer, std::string_view letters) {
  joined_ = true;
  link_.Confirm();
  if (letters.contains('r')) {
    has_left_ = std::exchange(former_name_, "") == name_;
  }
  if (letters.contains('l')) {
    const Reply others = answer.result[1];
    std::vector<std::string>& reports = reports_.emplace();
    for (size_t i = 0; i < others.size(); ++i) reports.emplace_back(others[i].text());
  }
  unfinished_ = answer.result[0].integer() != 0;
  next_beat_ = unfinished_ ? Clock::now() : sent_ + std::chrono::seconds(1);
  if (unread_since_) return;
  unread_since_ = sent_;
  link_.tail().After(answer.batch, [this, sent = sent_](Wakeups* wakeups) {
    unread_since_.reset();
    if (wakeups != nullptr) last_delay_ = Clock::now() - sent;
  });
}

Duration Heartbeat::Delay(Time now) const {
  if (!link_.outage().ok()) return {};
  return std::max(last_delay_, now - unread_since_.value_or(beating_ ? sent_ : now));
}

}  // namespace hawser::redis
