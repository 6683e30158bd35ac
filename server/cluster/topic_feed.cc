#include "server/cluster/topic_feed.h"

#include <charconv>
#include <limits>

#include "base/log.h"
#include "base/text.h"
#include "proto/topic.h"
#include "proto/wire.h"
#include "server/dispatcher/frame.h"

namespace hawser::cluster {
namespace {

// Redis drops a subscriber that has 32 MB unsent, so only a few pages of history are asked for at
// once.
constexpr int kMostWeight = 256;
constexpr int kPageWeight = 32;

// Takes a number and the space after it.
uint64_t TakeNumber(std::string_view& text) {
  uint64_t number = 0;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  text = {std::min(end + 1, text.end()), text.end()};
  return number;
}

// A run as Redis keeps it. If it is damaged it has no publications, and so becomes a Gap.
struct StoredRun {
  StoredRun(std::string_view topic, std::string_view bytes) {
    static const Options kNoLimits{.max_frame_size = 1024 * kMiB,
                                   .max_frame_commands = std::numeric_limits<int>::max()};
    wire::Reader fields(bytes);
    fields.Bytes(kRunSenderField, sender);
    absl::StatusOr<Frame> parsed = Frame::FromPublishRequest(Bytes::Copy(fields.rest()), kNoLimits);
    if (parsed.ok() && IsUtf8(sender) && ValidateTopic(topic).ok()) frame = *std::move(parsed);
    for (Publication& publication : frame.publications) publication.topic = topic;
    if (frame.publications.empty())
      Log(LogLevel::kError, "Redis has a damaged message on topic {}", Quoted(topic));
  }

  std::string_view sender;
  Frame frame;
};

}  // namespace

void TopicFeed::Add(uint64_t id, const std::string& topic, const Start& start,
                    absl::AnyInvocable<void()> ready) {
  std::shared_ptr<Watch>& watch = topics_[topic];
  if (watch == nullptr) {
    watch = std::make_shared<Watch>(Watch{topic});
    hub_.Pin(topic);
    Subscribe(watch);
  }
  ++watch->leases;
  watch->waiters[id] = {start, std::move(ready)};
  Ask(watch);
}

void TopicFeed::Remove(uint64_t id, const std::string& topic) {
  const std::shared_ptr<Watch> watch = topics_.at(topic);
  watch->waiters.erase(id);
  --watch->leases;
  EndIfUnwanted(*watch);
}

void TopicFeed::EndIfUnwanted(Watch& watch) {
  // The announcements that were dropped are still owed to the patterns.
  if (watch.leases > 0 || (watch.behind && hub_.AnyPatternMatches(watch.topic))) return;
  watch.ended = true;
  hub_.Unpin(watch.topic);
  if (line_ != nullptr)
    line_->messages->Send({"UNSUBSCRIBE", names_.Channel(Names::kTopic, watch.topic)});
  topics_.erase(watch.topic);
}

void TopicFeed::Use(Line* line) {
  line_ = line;
  to_ask_.clear();
  asked_.clear();
  asked_weight_ = 0;
  report_.clear();
  for (const auto& [topic, watch] : topics_) Subscribe(watch);
}

void TopicFeed::Subscribe(const std::shared_ptr<Watch>& watch) {
  watch->asking = true;
  if (line_ == nullptr) return;
  line_->messages->Send({"SUBSCRIBE", names_.Channel(Names::kTopic, watch->topic)},
                        [this, watch](const redisReply& /*confirmation*/) {
                          to_ask_.push_back(watch);
                          return absl::OkStatus();
                        });
}

void TopicFeed::Ask(const std::shared_ptr<Watch>& watch) {
  if (!std::exchange(watch->asking, true)) to_ask_.push_back(watch);
}

void TopicFeed::Renew() {
  const Time now = Clock::now();
  for (const auto& [topic, watch] : topics_) {
    if (watch->renewal <= now) Ask(watch);
  }
}

void TopicFeed::Send() {
  for (; !to_ask_.empty() && asked_weight_ < kMostWeight; to_ask_.pop_front()) {
    Watch& watch = *to_ask_.front();
    if (watch.ended) continue;
    const Hub::Extent extent = hub_.ExtentOf(watch.topic);
    uint64_t from = extent.forgotten;
    uint64_t to = from;
    for (auto& [id, waiter] : watch.waiters) {
      waiter.asked = true;
      to = std::min(to, Lacks(waiter, extent).value_or(to));
    }
    if (watch.behind) std::tie(from, to) = std::pair(extent.head, uint64_t{1} << 53);
    const Direction direction = from == to  ? Direction::kNone
                                : from < to ? Direction::kForward
                                            : Direction::kBackward;
    asked_.push_back({to_ask_.front(), direction, from});
    asked_weight_ += direction == Direction::kNone ? 1 : kPageWeight;
    line_->commands->Send({"EVALSHA", line_->read_script, "2", names_.Key(watch.topic, "state"),
                           names_.Key(watch.topic, "log"), line_->Fresh(), line_->history_ttl,
                           line_->state_ttl, line_->private_channel, std::to_string(extent.epoch),
                           std::to_string(from), std::to_string(to)});
  }
}

void TopicFeed::OnAnnouncement(std::string_view topic, std::string_view payload, Wakeups& wakeups) {
  const Position first{TakeNumber(payload), TakeNumber(payload)};
  std::string announced = fmt::format("{} {} {}", first.epoch, first.offset, topic);
  if (announced == last_announced_) return;
  last_announced_ = std::move(announced);

  // For a topic that only patterns want, a hole means that nobody was listening.
  const auto found = topics_.find(topic);
  const std::shared_ptr<Watch> watch = found == topics_.end() ? nullptr : found->second;
  const StoredRun run(topic, payload);
  if (watch != nullptr && watch->known) {
    const Hub::Extent extent = hub_.ExtentOf(topic);
    if (first != Position{extent.epoch, extent.head + 1} || run.frame.publications.empty()) {
      watch->behind = true;
      return Ask(watch);
    }
  }
  if (!run.frame.publications.empty())
    hub_.Mirror(run.frame.publications, run.sender, first, false, wakeups);
}

void TopicFeed::OnReport(std::string_view payload, Wakeups& wakeups) {
  if (asked_.empty()) return;
  if (payload.starts_with("run ")) {
    report_.emplace_back(payload.substr(4));
    return;
  }
  payload.remove_prefix(std::min<size_t>(payload.size(), 4));
  const Position newest{TakeNumber(payload), TakeNumber(payload)};
  const Question question = std::move(asked_.front());
  asked_.pop_front();
  asked_weight_ -= question.direction == Direction::kNone ? 1 : kPageWeight;
  if (!question.watch->ended) Conclude(question, newest, wakeups);
  report_.clear();
}

void TopicFeed::Conclude(const Question& question, Position newest, Wakeups& wakeups) {
  Watch& watch = *question.watch;
  const Hub::Extent before = hub_.ExtentOf(watch.topic);
  const bool same_epoch = before.epoch == newest.epoch;
  bool exhausted = false;  // There is no older history to get.
  if (!std::exchange(watch.known, true)) {
    if (!same_epoch || before.head != newest.offset)
      hub_.Restart(watch.topic, newest, false, wakeups);
  } else if (!same_epoch || before.head > newest.offset) {
    hub_.Restart(watch.topic, {newest.epoch, 0}, true, wakeups);
  } else if (question.direction != Direction::kNone) {
    for (std::string_view text : report_) {
      const Position first{newest.epoch, TakeNumber(text)};
      const Time published = Clock::now() - std::chrono::milliseconds(TakeNumber(text));
      const StoredRun run(watch.topic, text);
      if (run.frame.publications.empty()) continue;
      if (question.direction == Direction::kBackward) {
        hub_.MirrorOlder(run.frame.publications, run.sender, first, published);
      } else if (first.offset > hub_.ExtentOf(watch.topic).head) {
        hub_.Mirror(run.frame.publications, run.sender, first, true, wakeups);
      }
    }
    const Hub::Extent after = hub_.ExtentOf(watch.topic);
    if (question.direction == Direction::kBackward) {
      exhausted = after.forgotten >= std::min(before.forgotten, question.from);
    } else {
      catch_ups.Add();
      if (after.head == before.head && after.head < newest.offset)
        hub_.Restart(watch.topic, newest, true, wakeups);
    }
  }

  const Hub::Extent extent = hub_.ExtentOf(watch.topic);
  watch.behind = extent.head < newest.offset;
  watch.asking = false;
  // Spread out, so that topics that were subscribed together are not renewed together.
  watch.renewal = Clock::now() + StateTtl(config_) / 4 +
                  StateTtl(config_) / 1024 * (StringHash()(watch.topic) % 256);
  for (auto next = watch.waiters.begin(); next != watch.waiters.end();) {
    Waiter& waiter = next->second;
    if (waiter.asked && (!waiter.head || !same_epoch)) waiter.head = newest.offset;
    const bool served =
        waiter.head && extent.head >= *waiter.head && (!Lacks(waiter, extent) || exhausted);
    if (served) waiter.ready();
    next = served ? watch.waiters.erase(next) : std::next(next);
  }
  if (watch.behind || !watch.waiters.empty()) Ask(question.watch);
  EndIfUnwanted(watch);
}

std::optional<uint64_t> TopicFeed::Lacks(const Waiter& waiter, const Hub::Extent& extent) {
  uint64_t after = extent.head;
  if (const auto* since = std::get_if<Position>(&waiter.start)) {
    after = since->epoch == extent.epoch ? since->offset : 0;
  } else if (const auto* last = std::get_if<Last>(&waiter.start)) {
    after -= std::min<uint64_t>(last->count, after);
  }
  return waiter.head && after < extent.forgotten ? std::optional(after) : std::nullopt;
}

}  // namespace hawser::cluster
