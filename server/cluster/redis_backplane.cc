#include "server/cluster/redis_backplane.h"

#include <sys/eventfd.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <thread>

#include "absl/synchronization/notification.h"
#include "base/cpu.h"
#include "base/log.h"
#include "base/socket.h"
#include "base/text.h"
#include "proto/topic.h"
#include "server/cluster/expeller.h"
#include "server/cluster/pattern_feed.h"
#include "server/cluster/publisher.h"
#include "server/cluster/roster.h"
#include "server/cluster/topic_feed.h"

namespace hawser::cluster {
namespace {

using std::chrono::milliseconds;

// One thread owns the line to Redis and the parts that use it. Other threads only post to it.
class RedisBackplane final : public Backplane {
 public:
  RedisBackplane(Config config, Dispatcher& dispatcher)
      : config_(std::move(config)), dispatcher_(dispatcher) {
    thread_ = std::thread([this] { Run(); });
    attempted_.WaitForNotification();
  }

  ~RedisBackplane() override {
    Post([this] { stop_by_ = Clock::now() + milliseconds(500); });
    thread_.join();
  }

  bool immediate() const override { return false; }

  void Publish(std::vector<Group> groups, std::string_view sender, Published done) override {
    auto request = std::make_unique<Publisher::Request>(std::move(groups), sender, std::move(done));
    publisher_.pending_bytes.Add(static_cast<int64_t>(request->bytes));
    Post([this, request = std::move(request)]() mutable { publisher_.Add(std::move(request)); });
  }

  bool congested() const override {
    return std::cmp_greater(publisher_.pending_bytes.Get(), dispatcher_.options().max_queue_size);
  }

  Lease Listen(std::string_view pattern, const Start& start,
               absl::AnyInvocable<void()> ready) override {
    const uint64_t id = ++last_id_;
    const std::string name(pattern);
    const bool wild = HasWildcard(pattern);
    Post([=, this, ready = std::move(ready)]() mutable {
      wild ? patterns_.Add(id, name, std::move(ready))
           : topics_.Add(id, name, start, std::move(ready));
    });
    return PostOnRelease(
        [=, this] { wild ? patterns_.Remove(id, name) : topics_.Remove(id, name); });
  }

  Lease Attend(std::string_view topic, std::string_view member) override {
    const auto count = [this, name = std::string(topic), who = std::string(member)](int change) {
      roster_.Attend(name, who, change);
    };
    Post([count] { count(1); });
    return PostOnRelease([count] { count(-1); });
  }

  Lease Follow(std::string_view topic) override {
    const std::string name(topic);
    Post([this, name, until_known = dispatcher_.presence().Withhold(topic)] {
      roster_.Follow(name, 1, until_known);
    });
    return PostOnRelease([this, name] { roster_.Follow(name, -1, nullptr); });
  }

  absl::StatusOr<Expelled> ExpelElsewhere(std::string_view identity,
                                          const Ending& ending) override {
    Expeller::Outcome outcome;
    auto settled = outcome.get_future();
    Post([&, outcome = std::move(outcome)]() mutable {
      expeller_.Ask(identity, ending, std::move(outcome));
    });
    return settled.get();
  }

  StringMap<BusyTopic> ReadBusyTopics() const override {
    return publisher_.busy_topics.Read(Clock::now());
  }

  absl::Status health() const override {
    const MutexLock lock(mu_);
    return health_;
  }

  BackplaneStats Read() const override {
    const MutexLock lock(mu_);
    return {.down = !health_.ok(),
            .outage = last_outage_,
            .outages = outages_.Get(),
            .catch_ups = topics_.catch_ups.Get(),
            .channels = channels_.Get(),
            .pending_bytes = publisher_.pending_bytes.Get(),
            .published = publisher_.published.Get(),
            .published_bytes = publisher_.published_bytes.Get(),
            .round_trip = publisher_.round_trip.Read(),
            .refused_as_full = publisher_.refused_as_full.Get(),
            .oldest_wait = ToSeconds(oldest_wait_.Get()),
            .probe_delay = ToSeconds(probe_delay_.Get())};
  }

 private:
  using Task = absl::AnyInvocable<void()>;

  void Post(Task task) ABSL_LOCKS_EXCLUDED(mu_) {
    mu_.Lock();
    const bool first = inbox_.empty();
    inbox_.push_back(std::move(task));
    mu_.Unlock();
    if (first) eventfd_write(bell_.get(), 1);
  }

  template <typename Function>
  Lease PostOnRelease(Function function) {
    return MakeLease(
        [this, function = std::move(function)]() mutable { Post(std::move(function)); });
  }

  void Run() {
    NameThisThread("hawser-redis");
    sigset_t broken_pipe;  // OpenSSL writes without MSG_NOSIGNAL.
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

    for (;;) {
      mu_.Lock();
      std::vector<Task> tasks = std::exchange(inbox_, {});
      mu_.Unlock();
      for (Task& task : tasks) std::exchange(task, nullptr)();
      if (line_ != nullptr) {
        if (const absl::Status status = Work(); !status.ok())
          Use(Blame("Redis at " + line_->address, status));
      }
      if (line_ == nullptr) publisher_.Fail(health());
      const Time now = Clock::now();
      oldest_wait_.Set(publisher_.OldestWait(now));
      probe_delay_.Set(line_ == nullptr ? Duration::zero() : line_->ProbeDelay(now));
      // Before it stops, Redis is told who has left.
      const bool finished =
          line_ == nullptr || (publisher_.idle() && roster_.idle() && line_->commands->idle());
      if (stop_by_ && (finished || now > *stop_by_)) break;
      if (line_ == nullptr && !dialling_ && now >= next_dial_) Dial();
      Wait();
    }
    if (dialler_.joinable()) dialler_.join();
  }

  absl::Status Work() {
    if (Clock::now() >= next_check_) {
      next_check_ = Clock::now() + std::chrono::seconds(1);
      HAWSER_RETURN_IF_ERROR(line_->Check());
      topics_.Renew();
      roster_.Renew();
    }
    wakeups_.emplace();
    const absl::Status status = line_->Pump();
    dispatcher_.ShedBacklog();
    wakeups_.reset();
    HAWSER_RETURN_IF_ERROR(status);
    publisher_.Send(*line_);
    topics_.Send();
    roster_.Send();
    expeller_.Settle();
    channels_.Set(static_cast<int64_t>(topics_.size() + patterns_.size() + roster_.size()));
    return absl::OkStatus();
  }

  void Wait() {
    std::vector<pollfd> interests = {{.fd = bell_.get(), .events = POLLIN}};
    if (line_ != nullptr) line_->AddInterests(interests);
    poll(interests.data(), interests.size(), line_ != nullptr && !roster_.idle() ? 5 : 100);
    eventfd_t rings = 0;
    if (interests.front().revents != 0) eventfd_read(bell_.get(), &rings);
  }

  // On a thread of its own, since it blocks, and publishes must keep failing quickly meanwhile.
  void Dial() {
    dialling_ = true;
    if (dialler_.joinable()) dialler_.join();
    dialler_ = std::thread([this] {
      Post([this, line = Line::Open(config_, names_)]() mutable {
        dialling_ = false;
        Use(std::move(line));
        if (!attempted_.HasBeenNotified()) attempted_.Notify();
      });
    });
  }

  void Use(absl::StatusOr<std::unique_ptr<Line>> line) {
    const absl::Status now =
        line.ok() ? absl::OkStatus() : absl::UnavailableError(Printable(MessageOf(line.status())));
    mu_.Lock();
    const bool was_up = std::exchange(health_, now).ok();
    if (!now.ok()) last_outage_ = MessageOf(now);
    mu_.Unlock();
    if (line.ok()) {
      Log(LogLevel::kInfo, "connected to Redis at {}", (*line)->address);
      (*line)->messages->on_message = [this](auto channel, auto payload) {
        OnMessage(channel, payload);
      };
    } else {
      next_dial_ = Clock::now() + milliseconds(absl::Uniform(random_, 100, 500));
      if (!was_up) return;
      outages_.Add();
      WriteLog(LogLevel::kError, MessageOf(now));
    }
    line_ = line.ok() ? *std::move(line) : nullptr;
    topics_.Use(line_.get());
    patterns_.Use(line_.get());
    roster_.Use(line_.get());
    expeller_.Use(line_.get());
  }

  void OnMessage(std::string_view channel, std::string_view payload) {
    if (channel.size() < names_.channel_prefix().size() + 2) return;
    channel.remove_prefix(names_.channel_prefix().size());
    switch (channel.front()) {
      case Names::kTopic:
        return topics_.OnAnnouncement(channel.substr(2), payload, *wakeups_);
      case Names::kPresence:
        return roster_.OnChange(channel.substr(2), payload);
      case Names::kPrivate:
        if (payload.starts_with(Expeller::kAnswer)) return expeller_.OnAnswer(payload);
        return payload == "probe" ? line_->HeardProbe() : topics_.OnReport(payload, *wakeups_);
      case Names::kExpel:
        return expeller_.OnRequest(payload);
    }
  }

  const Config config_;
  const Names names_{config_};
  Dispatcher& dispatcher_;
  absl::BitGen random_;
  const std::string node_ = fmt::format("{:012x}-", absl::Uniform<uint64_t>(random_) >> 16);
  const Descriptor bell_{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  std::atomic<uint64_t> last_id_ = 0;
  absl::Notification attempted_;
  Counter outages_;
  Gauge channels_;
  Cell<Duration> oldest_wait_;
  Cell<Duration> probe_delay_;

  mutable Mutex mu_;
  std::vector<Task> inbox_ ABSL_GUARDED_BY(mu_);
  absl::Status health_ ABSL_GUARDED_BY(mu_);
  std::string last_outage_ ABSL_GUARDED_BY(mu_);

  // The thread's own.
  std::unique_ptr<Line> line_;
  Publisher publisher_{config_, names_};
  TopicFeed topics_{config_, names_, dispatcher_.hub()};
  PatternFeed patterns_{names_, dispatcher_.hub()};
  Roster roster_{names_, node_, dispatcher_.presence()};
  Expeller expeller_{names_, std::bind_front(&Dispatcher::Expel, &dispatcher_)};
  std::optional<Wakeups> wakeups_;  // While the line is being pumped.
  bool dialling_ = false;
  Time next_dial_;
  Time next_check_;
  std::optional<Time> stop_by_;
  std::thread dialler_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Backplane> MakeRedisBackplane(Config config, Dispatcher& dispatcher) {
  return std::make_unique<RedisBackplane>(std::move(config), dispatcher);
}

}  // namespace hawser::cluster
