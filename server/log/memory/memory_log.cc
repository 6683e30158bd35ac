#include "server/log/memory/memory_log.h"

#include "absl/random/random.h"
#include "server/hub/hub_past.h"

namespace hawser {

// JavaScript's numbers are exact below 2^53.
MemoryLog::MemoryLog(Hub& hub, PresenceBoard& presence, Duration dedupe_window, size_t dedupe_size)
    : hub_(hub),
      presence_(presence),
      id_(absl::Uniform<uint64_t>(absl::BitGen(), 1, uint64_t{1} << 53)),
      receipts_(dedupe_window, dedupe_size) {}

void MemoryLog::Sweep() {
  while (receipts_.Sweep(UnixMilliseconds())) {
  }
}

void MemoryLog::Publish(std::vector<Group> groups, const Source& source, Published done) {
  Wakeups wakeups;
  PublishOnce(groups, source, wakeups);
  done(groups, wakeups);
}

void MemoryLog::PublishOnce(std::span<Group> groups, const Source& source, Wakeups& wakeups) {
  const ReaderLock delivering(hub_.frontier().gate());
  const Time now = Clock::now();
  Claimant claims(source.sender, source.numbering, source.first_number);
  auto group = groups.begin();
  std::optional<Claim> claim;
  // Moves on to the next group that is not refused, and makes its claim.
  const auto seek = [&] {
    for (; group != groups.end(); ++group) {
      claim = claims.Next(group->publications);
      if (group->result.ok()) return true;
    }
    return false;
  };
  const auto publish = [&] {
    group->result = hub_.Publish(group->publications, source.sender, now, wakeups);
  };
  for (bool more = seek(); more;) {
    if (!claim) {
      publish();
      more = (++group, seek());
      continue;
    }
    // A publisher's groups share one loan of its receipt.
    const ReceiptId id = claim->id;
    receipts_.With(id, UnixMilliseconds(), [&](Receipt& receipt, int64_t horizon) {
      for (; more && claim && claim->id == id; more = (++group, seek())) {
        if (receipt.Stops(*claim, horizon)) {
          group->result = receipt.Verdict(*claim, horizon);
          group->duplicate = group->result.ok();
          if (group->duplicate) duplicates_.Add(claim->count);
        } else {
          publish();
          receipt.Add(*claim, *group->result);
        }
      }
    });
  }
}

std::unique_ptr<PastReader> MemoryLog::ReadPast(PastReader::Query query) {
  return std::make_unique<HubPast>(hub_, std::move(query));
}

Lease MemoryLog::Feed(std::string_view /*pattern*/, const Start& /*start*/, uint64_t /*flow*/,
                      InOutage /*in_outage*/, Done done) {
  done(absl::OkStatus());
  return nullptr;
}

Lease MemoryLog::AddMember(std::string_view topic, std::string_view member) {
  presence_.Add(topic, member);
  return MakeLease([this, name = std::string(topic), who = std::string(member)] {
    presence_.Remove(name, who);
  });
}

}  // namespace hawser
