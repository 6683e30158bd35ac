#include "server/app/reloader.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/logging.h"
#include "base/status.h"
#include "server/app/check.h"
#include "server/app/config/option_table.h"
#include "server/dispatcher/connection.h"

namespace hawser {
namespace {

std::string Shown(const OptionSpec& option, const Options& options) {
  const std::string value = option.show(options);
  return value.empty() ? "none" : value;
}

}  // namespace

absl::Status Reloader::Reload(const absl::StatusOr<Options>& fresh) {
  const MutexLock lock(mu_);
  absl::Status status = fresh.ok() ? TryReload(*fresh) : fresh.status();
  failing_.Set(!status.ok());
  if (status.ok()) return status;
  failures_.Add();
  for (const absl::string_view line : absl::StrSplit(status.message(), '\n')) {
    Log(LogLevel::kError, "no option was reloaded: {}", std::string(line));
  }
  return status;
}

absl::Status Reloader::TryReload(const Options& fresh) {
  Options given = given_;
  Options running = *options_;
  std::vector<std::string> changes;
  std::vector<std::string> for_restart;  // Only their names: a URL may hold a password.
  for (const OptionSpec& option : OptionTable()) {
    if (!option.differs(given, fresh)) continue;
    if (!option.live) {
      for_restart.push_back(option.name);
      continue;
    }
    changes.push_back(
        fmt::format("{} from {} to {}", option.name, Shown(option, given), Shown(option, fresh)));
    option.copy(fresh, given);
    option.copy(fresh, running);
  }
  // A file that the next start would refuse is a bad file. Credentials in use have their own watch.
  HAWSER_RETURN_IF_ERROR(for_restart.empty() ? CheckOptions(fresh, application_)
                                             : CheckOptionsAndFiles(fresh, application_));

  // At the more talkative of the two levels, so that a change of level is on record.
  const bool new_level = given.log_level != given_.log_level;
  if (new_level) SetLogLevel(std::min(given_.log_level, given.log_level));
  given_ = std::move(given);
  if (!changes.empty()) {
    const Options& before = *options_;
    options_.Replace(std::move(running));
    Announce(before, *options_);
  }
  if (!for_restart.empty()) {
    Log(LogLevel::kWarning, "these changes need a restart: {}", absl::StrJoin(for_restart, ", "));
  }
  Log(LogLevel::kInfo, "reloaded the options: {}",
      changes.empty() ? "nothing to apply" : absl::StrJoin(changes, "; "));
  if (new_level) SetLogLevel(given_.log_level);
  return absl::OkStatus();
}

void Reloader::Announce(const Options& before, const Options& after) {
  // Only on a change, so as not to undo `hawser pool`.
  if (before.min_workers != after.min_workers || before.max_workers != after.max_workers) {
    HAWSER_CHECK(executor_.Resize(after.min_workers, after.max_workers).ok());
  }
  catalog_.SetCaps(*ChannelCaps(after));
  if (before.allow_topics != after.allow_topics) {
    for (const auto& connection : registry_.List()) connection->ReviewGrants();
  }
}

}  // namespace hawser
