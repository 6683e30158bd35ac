#include "server/log/redis/ban_feed.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "server/log/redis/layout/records.h"

namespace hawser::redis {
namespace {

constexpr size_t kBansPerScript = 500;

std::string PackBan(const Ban& ban) {
  std::string record;
  for (const int64_t time : {ban.issued, ban.until, ban.kept_until}) {
    Pack(static_cast<double>(time), record);
  }
  PackText(ban.identity, record);
  PackText(ban.reason, record);
  return record;
}

// It stops at a damaged record.
std::vector<Ban> UnpackBans(std::string_view records) {
  std::vector<Ban> bans;
  for (Unpacker fields(records); !fields.rest().empty();) {
    Ban ban{.issued = fields.Large(), .until = fields.Large(), .kept_until = fields.Large()};
    ban.identity = ToUtf8(fields.Bytes(fields.Small()));
    ban.reason = ToUtf8(fields.Bytes(fields.Small()));
    if (!fields.ok() || ban.identity.empty()) break;
    bans.push_back(std::move(ban));
  }
  return bans;
}

}  // namespace

void BanFeed::Work() {
  if (listing_ || std::exchange(listed_at_, link_.openings()) == link_.openings()) return;
  listing_ = true;
  // A failure closes the partition, so that the next opening brings this round again.
  link_.Run(Script::kBans, {}, [this](const absl::StatusOr<Answer>& answer) {
    listing_ = false;
    if (answer.ok()) Compare(answer->result);
  });
}

void BanFeed::Compare(const Reply& stored) {
  std::set<Ban> in_redis;
  for (size_t i = 0; i < stored.size(); ++i) in_redis.insert_range(UnpackBans(stored[i].text()));
  for (const Ban& ban : in_redis) bans_.Merge(ban);
  std::vector<Ban> missing = bans_.List();
  std::erase_if(missing, [&](const Ban& ban) { return in_redis.contains(ban); });
  for (std::span<const Ban> rest = missing; !rest.empty() && link_.ready();) {
    const size_t count = std::min(rest.size(), kBansPerScript);
    Send(rest.first(count), [](const absl::Status& /*tried_again_at_the_next_opening*/) {});
    rest = rest.subspan(count);
  }
}

void BanFeed::Store(const Ban& ban, MessageLog::Done done) {
  link_.ready() ? Send({&ban, 1}, std::move(done)) : done(absl::UnavailableError("Redis is away"));
}

void BanFeed::Send(std::span<const Ban> bans, MessageLog::Done done) {
  std::vector<std::string> records;
  for (const Ban& ban : bans) records.push_back(PackBan(ban));
  link_.Run(
      Script::kBans, {records.begin(), records.end()},
      [done = std::move(done)](const absl::StatusOr<Answer>& answer) mutable {
        done(answer.ok() ? absl::OkStatus() : absl::UnavailableError(answer.status().message()));
      });
}

void BanFeed::OnChanges(std::string_view records) {
  for (Ban& ban : UnpackBans(records)) bans_.Merge(std::move(ban));
}

}  // namespace hawser::redis
