#include "server/log/redis/redis_log.h"

#include <sys/eventfd.h>

#include <atomic>
#include <csignal>
#include <map>
#include <thread>

#include "absl/synchronization/notification.h"
#include "base/cpu.h"
#include "base/logging.h"
#include "base/socket.h"
#include "base/text.h"
#include "proto/topic.h"
#include "server/log/redis/inquiries.h"
#include "server/log/redis/pattern_feed.h"
#include "server/log/redis/presence_feed.h"
#include "server/log/redis/publisher.h"
#include "server/log/redis/topic_feed.h"

namespace hawser::redis {
namespace {

using std::chrono::milliseconds;

// One thread owns the links to Redis and the parts that use it. Other threads only post to it.
class RedisLog final : public MessageLog {
 public:
  RedisLog(Config config, Mirror& mirror, PresenceBoard& board)
      : config_(std::move(config)), mirror_(mirror), board_(board) {
    thread_ = std::thread([this] { Run(); });
    attempted_.WaitForNotification();
  }

  ~RedisLog() override {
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
    return std::cmp_greater(publisher_.pending_bytes.Get(), config_.most_pending);
  }

  Lease Feed(std::string_view pattern, const Start& start, InOutage in_outage, Done done) override {
    const uint64_t id = ++last_id_;
    const std::string name(pattern);
    const bool wild = HasWildcard(pattern);
    Post([=, this, done = std::move(done)]() mutable {
      auto& waiting = in_outage == InOutage::kFail ? failing_in_outage_ : waiting_out_outage_;
      waiting.emplace(id, std::move(done));
      const auto ready = [&waiting, id] {
        if (auto waiter = waiting.extract(id)) waiter.mapped()(absl::OkStatus());
      };
      wild ? patterns_.Add(id, name, ready) : topics_.Add(id, name, start, ready);
    });
    return PostOnRelease([=, this] {
      wild ? patterns_.Remove(id, name) : topics_.Remove(id, name);
      failing_in_outage_.erase(id);
      waiting_out_outage_.erase(id);
    });
  }

  Lease AddMember(std::string_view topic, std::string_view member) override {
    const auto count = [this, name = std::string(topic), who = std::string(member)](int change) {
      presence_.CountMember(name, who, change);
    };
    Post([count] { count(1); });
    return PostOnRelease([count] { count(-1); });
  }

  Lease FeedMembers(std::string_view topic) override {
    const std::string name(topic);
    Post([this, name, until_known = board_.Withhold(topic)] {
      presence_.CountFeed(name, 1, until_known);
    });
    return PostOnRelease([this, name] { presence_.CountFeed(name, -1, nullptr); });
  }

  void AskOthers(std::string question, Answered done) override {
    Post([this, question = std::move(question), done = std::move(done)]() mutable {
      inquiries_.Ask(question, std::move(done));
    });
  }

  Lease AnswerOthers(Answerer answerer) override {
    inquiries_.SetAnswerer(std::move(answerer));
    return MakeLease([this] { inquiries_.SetAnswerer(nullptr); });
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
      if (links_ != nullptr) {
        if (const absl::Status status = Work(); !status.ok())
          Use(Blame("Redis at " + links_->address, status));
      }
      if (links_ == nullptr) FailForOutage();
      const Time now = Clock::now();
      oldest_wait_.Set(publisher_.OldestWait(now));
      probe_delay_.Set(links_ == nullptr ? Duration::zero() : links_->ProbeDelay(now));
      // Before it stops, Redis is told who has left.
      const bool finished =
          links_ == nullptr || (publisher_.idle() && presence_.idle() && links_->commands->idle());
      if (stop_by_ && (finished || now > *stop_by_)) break;
      if (links_ == nullptr && !dialling_ && now >= next_dial_) Dial();
      Wait();
    }
    if (dialler_.joinable()) dialler_.join();
  }

  void FailForOutage() {
    const absl::Status cause = health();
    publisher_.Fail(cause);
    for (auto& [id, done] : std::exchange(failing_in_outage_, {})) done(cause);
  }

  absl::Status Work() {
    if (Clock::now() >= next_check_) {
      next_check_ = Clock::now() + std::chrono::seconds(1);
      HAWSER_RETURN_IF_ERROR(links_->Check());
      topics_.Renew();
      presence_.Renew();
    }
    wakeups_.emplace();
    const absl::Status status = links_->Pump();
    wakeups_.reset();
    HAWSER_RETURN_IF_ERROR(status);
    publisher_.Send(*links_);
    topics_.Send();
    presence_.Send();
    inquiries_.Settle();
    channels_.Set(static_cast<int64_t>(topics_.size() + patterns_.size() + presence_.size()));
    return absl::OkStatus();
  }

  void Wait() {
    std::vector<pollfd> interests = {{.fd = bell_.get(), .events = POLLIN}};
    if (links_ != nullptr) links_->AddInterests(interests);
    poll(interests.data(), interests.size(), links_ != nullptr && !presence_.idle() ? 5 : 100);
    eventfd_t rings = 0;
    if (interests.front().revents != 0) eventfd_read(bell_.get(), &rings);
  }

  // On a thread of its own, since it blocks, and publishes must keep failing quickly meanwhile.
  void Dial() {
    dialling_ = true;
    if (dialler_.joinable()) dialler_.join();
    dialler_ = std::thread([this] {
      Post([this, links = LinkPair::Open(config_, names_)]() mutable {
        dialling_ = false;
        Use(std::move(links));
        if (!attempted_.HasBeenNotified()) attempted_.Notify();
      });
    });
  }

  void Use(absl::StatusOr<std::unique_ptr<LinkPair>> links) {
    const absl::Status now = links.ok()
                                 ? absl::OkStatus()
                                 : absl::UnavailableError(Printable(MessageOf(links.status())));
    mu_.Lock();
    const bool was_up = std::exchange(health_, now).ok();
    if (!now.ok()) last_outage_ = MessageOf(now);
    mu_.Unlock();
    if (links.ok()) {
      Log(LogLevel::kInfo, "connected to Redis at {}", (*links)->address);
      (*links)->messages->on_message = [this](auto channel, auto payload) {
        OnMessage(channel, payload);
      };
    } else {
      next_dial_ = Clock::now() + milliseconds(absl::Uniform(random_, 100, 500));
      if (!was_up) return;
      outages_.Add();
      WriteLog(LogLevel::kError, MessageOf(now));
    }
    links_ = links.ok() ? *std::move(links) : nullptr;
    topics_.Use(links_.get());
    patterns_.Use(links_.get());
    presence_.Use(links_.get());
    inquiries_.Use(links_.get());
  }

  void OnMessage(std::string_view channel, std::string_view payload) {
    if (channel.size() < names_.channel_prefix().size() + 2) return;
    channel.remove_prefix(names_.channel_prefix().size());
    switch (channel.front()) {
      case Names::kTopic:
        return topics_.OnAnnouncement(channel.substr(2), payload, *wakeups_);
      case Names::kPresence:
        return presence_.OnChange(channel.substr(2), payload);
      case Names::kPrivate:
        if (payload.starts_with(Inquiries::kAnswer)) return inquiries_.OnAnswer(payload);
        return payload == "probe" ? links_->HeardProbe() : topics_.OnReport(payload, *wakeups_);
      case Names::kQuestion:
        return inquiries_.OnQuestion(payload);
    }
  }

  const Config config_;
  const Names names_{config_};
  Mirror& mirror_;
  PresenceBoard& board_;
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
  std::unique_ptr<LinkPair> links_;
  Publisher publisher_{config_, names_};
  TopicFeed topics_{config_, names_, mirror_};
  PatternFeed patterns_{names_, mirror_};
  PresenceFeed presence_{names_, node_, board_};
  Inquiries inquiries_{names_};
  // The callbacks of the feeds that are not yet ready, by id.
  std::map<uint64_t, Done> waiting_out_outage_;
  std::map<uint64_t, Done> failing_in_outage_;
  std::optional<Wakeups> wakeups_;  // While the links are being pumped.
  bool dialling_ = false;
  Time next_dial_;
  Time next_check_;
  std::optional<Time> stop_by_;
  std::thread dialler_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<MessageLog> MakeLog(Config config, Mirror& mirror, PresenceBoard& board) {
  return std::make_unique<RedisLog>(std::move(config), mirror, board);
}

}  // namespace hawser::redis
