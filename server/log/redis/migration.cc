#include "server/log/redis/migration.h"

#include <algorithm>

#include "base/logging.h"
#include "base/status.h"

namespace hawser::redis {
namespace {

// A topic has the keys PREFIX:v1:{t:TOPIC}:state and PREFIX:v1:{t:TOPIC}:log. Its members are not
// moved: they left with the old brokers, and their keys expire within seconds.
constexpr std::string_view kStateEnd = "}:state";
constexpr std::string_view kLogEnd = "}:log";
constexpr size_t kTopicsPerScript = 256;

}  // namespace

Migration::Migration(const Config& config, LinkPair& links, Done done)
    : key_start_(config.prefix + ":v1:{t:"), links_(links), done_(std::move(done)) {
  Scan();
}

void Migration::Scan() {
  links_.Send(
      {"SCAN", cursor_, "MATCH", fmt::format("{}*{}", key_start_, kStateEnd), "COUNT", "2000"},
      [this](const Reply& page) {
        if (page.size() != 2)
          return Finish(Error(Code::kUnavailable, "SCAN failed: {}", MessageOf(page.status())));
        cursor_ = page[0].text();
        for (size_t i = 0; i < page[1].size(); ++i) {
          std::string_view key = page[1][i].text();
          key.remove_suffix(kStateEnd.size());
          topics_.emplace_back(key.substr(key_start_.size()));
        }
        Move();
      });
}

void Migration::Move() {
  if (topics_.empty()) return cursor_ == "0" ? Finish(absl::OkStatus()) : Scan();
  const Link::Command names(
      topics_.begin(),
      topics_.begin() + std::min<ptrdiff_t>(std::ssize(topics_), kTopicsPerScript));
  std::vector<std::string> keys;
  for (const std::string_view name : names) {
    for (const std::string_view end : {kStateEnd, kLogEnd}) {
      keys.push_back(fmt::format("{}{}{}", key_start_, name, end));
    }
  }
  links_.Run(
      Script::kMigrate, names,
      [this](const absl::StatusOr<Answer>& answer) {
        if (!answer.ok()) return Finish(answer.status());
        const auto finished =
            std::clamp<ptrdiff_t>(answer->result.integer(), 0, std::ssize(topics_));
        topics_.erase(topics_.begin(), topics_.begin() + finished);
        moved_ += finished;
        Move();
      },
      keys);
}

void Migration::Finish(const absl::Status& status) {
  if (moved_ > 0) Log(LogLevel::kInfo, "migrated {} topics that Hawser 0.1 kept in Redis", moved_);
  std::exchange(done_, nullptr)(status);
}

}  // namespace hawser::redis
