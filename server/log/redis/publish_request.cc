#include "server/log/redis/publish_request.h"

#include "server/log/redis/layout/stored_run.h"

namespace hawser::redis {

PublishRequest::PublishRequest(std::vector<MessageLog::Group> all, const MessageLog::Source& source,
                               MessageLog::Published on_done, const Retention& retention)
    : groups(std::move(all)), done(std::move(on_done)), flow(source.flow) {
  constexpr size_t kFraming = 8;
  size_t size = 0;
  for (const MessageLog::Group& group : groups) {
    if (!group.result.ok()) continue;
    size += group.publications.front().topic.size() + source.sender.size() + kFraming;
    for (const Publication& publication : group.publications) {
      size += publication.data.size() + publication.headers.size() + kFraming;
    }
  }
  bytes.reserve(size);
  runs.reserve(groups.size());
  Claimant of_groups(source.sender, source.numbering, source.first_number);
  for (uint32_t i = 0; i < groups.size(); ++i) {
    if (const std::optional<Claim> claim = of_groups.Next(groups[i].publications)) {
      claims.resize(groups.size());
      claims[i] = claim;
    }
    if (!groups[i].result.ok()) continue;
    Encode(i, source.sender);
    Retain(i, source.sender, retention);
  }
  unanswered = runs.size();
  memory = sizeof(PublishRequest) + source.held + bytes.capacity() + runs.capacity() * sizeof(Run) +
           groups.capacity() * sizeof(MessageLog::Group) + claims.capacity() * sizeof(claims[0]) +
           retained.capacity() * sizeof(Retained);
}

void PublishRequest::Encode(uint32_t group, std::string_view sender) {
  const std::span<const Publication> all = groups[group].publications;
  const std::string_view topic = all.front().topic;
  for (auto rest = all; !rest.empty();) {
    const size_t start = bytes.size();
    const size_t left = rest.size();
    bytes += topic;
    StoredRun::Encode(rest, sender, bytes);
    runs.push_back({.group = group,
                    .count = static_cast<uint32_t>(left - rest.size()),
                    .topic_size = static_cast<uint32_t>(topic.size()),
                    .start = start,
                    .size = bytes.size() - start - topic.size(),
                    .before = static_cast<uint32_t>(all.size() - left)});
  }
}

void PublishRequest::Retain(uint32_t group, std::string_view sender, const Retention& retention) {
  std::span<const Publication> newest = groups[group].publications.last(1);
  const Duration time = retention.Of(newest.front().topic);
  if (time == Duration()) return;
  Run& run = runs.back();
  run.is_retained = true;
  retained.resize(groups.size());
  if (retention.IsClearedBy(newest.front())) {
    retained[group] = {time, 0, 0};
  } else if (run.count == 1) {
    retained[group] = {time, run.start + run.topic_size, run.size};
  } else {
    const size_t start = bytes.size();
    StoredRun::Encode(newest, sender, bytes);
    retained[group] = {time, start, bytes.size() - start};
  }
}

std::optional<Claim> PublishRequest::ClaimOf(const Run& run) const {
  std::optional<Claim> claim = claims.empty() ? std::nullopt : claims[run.group];
  if (!claim) return claim;
  claim->first += run.before;
  claim->count = run.count;
  if (run.in_doubt && claim->first_sent == 0) {
    claim->first_sent = made_unix_milliseconds;
  }
  return claim;
}

}  // namespace hawser::redis
