#include "server/log/redis/partitions.h"

#include <algorithm>

#include "proto/topic.h"

namespace hawser::redis {

Partitions::Partitions(const Config& config, Dialler& dialler, Mirror& mirror, PresenceBoard& board,
                       Bans& bans)
    : locator_(config.sentinels.empty() ? AskServer(config, dialler)
                                        : AskSentinels(config, dialler)),
      patterns_(mirror),
      shared_{config, dialler, *locator_, mirror, board, bans, patterns_, inquiries_},
      deadline_(Clock::now() + config.timeout) {}

void Partitions::Feed(uint64_t id, std::string pattern, const Start& start, uint64_t flow,
                      MessageLog::InOutage in_outage, MessageLog::Done done) {
  absl::AnyInvocable<void()> ready;
  if (in_outage == MessageLog::InOutage::kWait) {
    ready = [done = std::move(done)]() mutable { done(absl::OkStatus()); };
  } else {
    impatient_[id] = {pattern, std::move(done)};
    ready = [this, id] {
      if (auto feed = impatient_.extract(id)) feed.mapped().done(absl::OkStatus());
    };
  }
  Hold(id, flow, [this, pattern = std::move(pattern), start, ready = std::move(ready)]() mutable {
    return HasWildcard(pattern)
               ? patterns_.Feed(pattern, !std::holds_alternative<FromNow>(start), std::move(ready))
               : Of(pattern).topics.Feed(pattern, start, std::move(ready));
  });
}

void Partitions::AddMember(uint64_t id, std::string topic, std::string member) {
  Hold(id, 0, [this, topic = std::move(topic), member = std::move(member)] {
    return Of(topic).presence.AddMember(topic, member);
  });
}

void Partitions::FeedMembers(uint64_t id, std::string topic, Lease until_known) {
  Hold(id, 0, [this, topic = std::move(topic), until_known = std::move(until_known)] {
    return Of(topic).presence.Feed(topic, until_known);
  });
}

void Partitions::Hold(uint64_t id, uint64_t flow, absl::AnyInvocable<Lease()> start) {
  holdings_[id] = {flow, std::move(start)};
  if (!partitions_.empty()) Begin(id);
}

void Partitions::Begin(uint64_t id) {
  publisher_.After(holdings_.at(id).flow, [this, id] {
    const auto found = holdings_.find(id);
    if (found != holdings_.end())
      found->second.lease = std::exchange(found->second.start, nullptr)();
  });
}

void Partitions::Publish(Publisher::Requests requests) {
  partitions_.empty() ? unrouted_.splice(unrouted_.end(), requests)
                      : publisher_.Add(std::move(requests));
}

void Partitions::End(uint64_t id) {
  impatient_.erase(id);
  holdings_.erase(id);
  Shrink(holdings_);
}

void Partitions::Ask(std::string_view question, MessageLog::Answered done) {
  Partition* partition = AnyReady();
  if (partition == nullptr) return done(absl::UnavailableError("Redis is away"));
  inquiries_.Ask(question, std::move(done), partition->link, partition->heartbeat.name());
}

void Partitions::StoreBan(const Ban& ban, MessageLog::Done done) {
  if (partitions_.empty()) return done(absl::UnavailableError("Redis is away"));
  partitions_.front().bans->Store(ban, std::move(done));
}

Partition* Partitions::AnyReady() {
  const auto found =
      std::ranges::find_if(partitions_, [](auto& each) { return each.link.ready(); });
  return found == partitions_.end() ? nullptr : &*found;
}

void Partitions::Work(Time now) {
  locator_->Work(now);
  if (partitions_.empty() && locator_->partitions() > 0) Create();

  absl::Status unreached;
  if (const absl::Status& route = locator_->RouteOf(0).status();
      partitions_.empty() && (!absl::IsAborted(route) || now >= deadline_)) {
    unreached = absl::UnavailableError(route.message());
    publisher_.Refuse(std::exchange(unrouted_, {}), unreached);
  }
  // Every partition has all brokers' reports, so one is asked for them.
  const Partition* first = AnyReady();
  for (Partition& partition : partitions_) {
    partition.Work(now, report_, first == nullptr || first == &partition);
    if (auto reports = partition.heartbeat.TakeReports()) reports_ = std::move(reports);
  }
  settled_ =
      partitions_.empty() ? !unreached.ok() : std::ranges::all_of(links_, [](const auto* link) {
        return link->ready() || !link->outage().ok();
      });
  // An outage is not over just because the partitions have become known.
  if (settled_ || health_.status().ok()) health_.Update(links_, unreached);
  if (!health_.status().ok()) reports_.emplace();

  publisher_.Work();
  patterns_.Work();
  inquiries_.Work(now);
  FailImpatient();
  Measure(now);
}

void Partitions::Create() {
  shared_.mirror.frontier().Follow(locator_->partitions());
  for (size_t i = 0; i < locator_->partitions(); ++i) {
    PartitionLink& link = partitions_.emplace_back(shared_, i).link;
    links_.push_back(&link);
    patterns_.AddPartition(link);
    publisher_.AddPartition(link);
  }
  publisher_.Add(std::exchange(unrouted_, {}));
  for (const auto& [id, holding] : holdings_) Begin(id);
}

void Partitions::FailImpatient() {
  for (auto next = impatient_.begin(); next != impatient_.end();) {
    auto& [pattern, done] = next->second;
    const absl::Status outage =
        partitions_.empty() || HasWildcard(pattern) ? health_.status() : Of(pattern).link.outage();
    if (!outage.ok()) done(outage);
    next = outage.ok() ? std::next(next) : impatient_.erase(next);
  }
}

void Partitions::Measure(Time now) {
  uint64_t catch_ups = 0;
  size_t feeds = patterns_.size();
  Duration beat_delay{};
  for (const Partition& partition : partitions_) {
    catch_ups += partition.topics.catch_ups();
    feeds += partition.topics.size() + partition.presence.size();
    beat_delay = std::max(beat_delay, partition.heartbeat.Delay(now));
  }
  catch_ups_.Set(catch_ups);
  feeds_.Set(static_cast<int64_t>(feeds));
  beat_delay_.Set(beat_delay);
  oldest_wait_.Set(publisher_.OldestWait(now));
}

bool Partitions::Leave() {
  if (!publisher_.idle()) return false;
  bool finished = true;
  for (Partition& partition : partitions_) {
    if (partition.presence.HasSent(partition.heartbeat.name())) partition.heartbeat.Leave();
    finished &= !partition.link.ready() || partition.heartbeat.has_left();
  }
  return finished;
}

BackplaneStats Partitions::Read() const {
  BackplaneStats stats{.catch_ups = catch_ups_.Get(),
                       .channels = feeds_.Get(),
                       .pending_bytes = publisher_.pending_bytes.Get(),
                       .published = publisher_.published.Get(),
                       .published_bytes = publisher_.published_bytes.Get(),
                       .round_trip = publisher_.round_trip.Read(),
                       .refused_as_full = publisher_.refused_as_full.Get(),
                       .retained_evictions = publisher_.retained_evictions.Get(),
                       .oldest_wait = ToSeconds(oldest_wait_.Get()),
                       .probe_delay = ToSeconds(beat_delay_.Get())};
  health_.Read(stats);
  return stats;
}

}  // namespace hawser::redis
