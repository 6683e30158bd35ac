#include "server/log/redis/topic_feed.h"

#include <charconv>

#include "base/logging.h"
#include "base/text.h"
#include "server/log/redis/stored_run.h"

namespace hawser::redis {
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

// A damaged run has no publications, and so becomes a Gap.
StoredRun Decode(std::string_view topic, std::string_view bytes) {
  StoredRun run = StoredRun::Decode(topic, bytes);
  if (run.publications.empty())
    Log(LogLevel::kError, "Redis has a damaged message on topic {}", Quoted(topic));
  return run;
}

// One line of a report.
struct ReportedRun {
  ReportedRun(std::string_view topic, uint64_t epoch, std::string_view text)
      : first{epoch, TakeNumber(text)},
        published(Clock::now() - std::chrono::milliseconds(TakeNumber(text))),
        run(Decode(topic, text)) {}

  const Position first;
  const Time published;
  const StoredRun run;
};

}  // namespace

void TopicFeed::Add(uint64_t id, const std::string& topic, const Start& start,
                    absl::AnyInvocable<void()> ready) {
  std::shared_ptr<Watch>& watch = topics_[topic];
  if (watch == nullptr) {
    watch = std::make_shared<Watch>(Watch{topic});
    mirror_.Pin(topic);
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
  if (watch.leases > 0 || (watch.behind && mirror_.AnyPatternMatches(watch.topic))) return;
  watch.ended = true;
  mirror_.Unpin(watch.topic);
  if (links_ != nullptr)
    links_->messages->Send({"UNSUBSCRIBE", names_.Channel(Names::kTopic, watch.topic)});
  topics_.erase(watch.topic);
}

void TopicFeed::Use(LinkPair* links) {
  links_ = links;
  to_ask_.clear();
  asked_.clear();
  asked_weight_ = 0;
  report_.clear();
  for (const auto& [topic, watch] : topics_) Subscribe(watch);
}

void TopicFeed::Subscribe(const std::shared_ptr<Watch>& watch) {
  watch->asking = true;
  if (links_ == nullptr) return;
  links_->messages->Send({"SUBSCRIBE", names_.Channel(Names::kTopic, watch->topic)},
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
    const Mirror::Extent extent = mirror_.ExtentOf(watch.topic);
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
    links_->commands->Send({"EVALSHA", links_->read_script, "2", names_.Key(watch.topic, "state"),
                            names_.Key(watch.topic, "log"), links_->Fresh(), links_->history_ttl,
                            links_->state_ttl, links_->private_channel,
                            std::to_string(extent.epoch), std::to_string(from),
                            std::to_string(to)});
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
  const StoredRun run = Decode(topic, payload);
  if (watch != nullptr && watch->known) {
    const Mirror::Extent extent = mirror_.ExtentOf(topic);
    if (first != Position{extent.epoch, extent.head + 1} || run.publications.empty()) {
      watch->behind = true;
      return Ask(watch);
    }
  }
  if (!run.publications.empty())
    mirror_.Append(run.publications, run.sender, first, false, wakeups);
}

void TopicFeed::OnReport(std::string_view payload, Wakeups& wakeups) {
  if (asked_.empty()) return;
  if (payload.starts_with("run ")) {
    report_.emplace_back(payload.substr(4));
    return;
  }
  if (!payload.starts_with("end ")) return;
  payload.remove_prefix(4);
  const Position newest{TakeNumber(payload), TakeNumber(payload)};
  const Question question = std::move(asked_.front());
  asked_.pop_front();
  asked_weight_ -= question.direction == Direction::kNone ? 1 : kPageWeight;
  if (!question.watch->ended) Conclude(question, newest, wakeups);
  report_.clear();
}

void TopicFeed::Conclude(const Question& question, Position newest, Wakeups& wakeups) {
  Watch& watch = *question.watch;
  const Mirror::Extent before = mirror_.ExtentOf(watch.topic);
  const bool new_epoch = before.epoch != newest.epoch;
  bool nothing_older = false;
  if (!std::exchange(watch.known, true)) {
    // Whatever the hub has is left from an earlier watch. Nobody is owed what came since.
    if (new_epoch || before.head != newest.offset)
      mirror_.Restart(watch.topic, newest, false, wakeups);
  } else if (new_epoch || before.head > newest.offset) {
    // Redis has lost the topic, and numbered it anew. The next report fetches that from its start.
    mirror_.Restart(watch.topic, {newest.epoch, 0}, true, wakeups);
  } else if (question.direction == Direction::kForward) {
    CatchUp(watch.topic, newest, wakeups);
  } else if (question.direction == Direction::kBackward) {
    nothing_older = !ExtendHistory(question, newest.epoch);
  }

  watch.behind = mirror_.ExtentOf(watch.topic).head < newest.offset;
  watch.asking = false;
  // Spread out, so that topics that were subscribed together are not renewed together.
  watch.renewal = Clock::now() + StateTtl(config_) / 4 +
                  StateTtl(config_) / 1024 * (StringHash()(watch.topic) % 256);
  ServeWaiters(watch, newest.offset, new_epoch, nothing_older);
  if (watch.behind || !watch.waiters.empty()) Ask(question.watch);
  EndIfUnwanted(watch);
}

void TopicFeed::CatchUp(const std::string& topic, Position newest, Wakeups& wakeups) {
  catch_ups.Add();
  const uint64_t head = mirror_.ExtentOf(topic).head;
  for (const std::string& text : report_) {
    const auto [first, published, run] = ReportedRun(topic, newest.epoch, text);
    if (!run.publications.empty() && first.offset > mirror_.ExtentOf(topic).head)
      mirror_.Append(run.publications, run.sender, first, true, wakeups);
  }
  if (mirror_.ExtentOf(topic).head == head && head < newest.offset)
    mirror_.Restart(topic, newest, true, wakeups);
}

bool TopicFeed::ExtendHistory(const Question& question, uint64_t epoch) {
  const std::string& topic = question.watch->topic;
  const uint64_t forgotten = mirror_.ExtentOf(topic).forgotten;
  for (const std::string& text : report_) {
    const auto [first, published, run] = ReportedRun(topic, epoch, text);
    if (!run.publications.empty()) mirror_.Prepend(run.publications, run.sender, first, published);
  }
  return mirror_.ExtentOf(topic).forgotten < std::min(forgotten, question.from);
}

void TopicFeed::ServeWaiters(Watch& watch, uint64_t newest, bool new_epoch, bool nothing_older) {
  const Mirror::Extent extent = mirror_.ExtentOf(watch.topic);
  for (auto next = watch.waiters.begin(); next != watch.waiters.end();) {
    Waiter& waiter = next->second;
    if (waiter.asked && (!waiter.head || new_epoch)) waiter.head = newest;
    const bool served =
        waiter.head && extent.head >= *waiter.head && (!Lacks(waiter, extent) || nothing_older);
    if (served) waiter.ready();
    next = served ? watch.waiters.erase(next) : std::next(next);
  }
}

std::optional<uint64_t> TopicFeed::Lacks(const Waiter& waiter, const Mirror::Extent& extent) {
  uint64_t after = extent.head;
  if (const auto* since = std::get_if<Position>(&waiter.start)) {
    after = since->epoch == extent.epoch ? since->offset : 0;
  } else if (const auto* last = std::get_if<Last>(&waiter.start)) {
    after -= std::min<uint64_t>(last->count, after);
  }
  return waiter.head && after < extent.forgotten ? std::optional(after) : std::nullopt;
}

}  // namespace hawser::redis
