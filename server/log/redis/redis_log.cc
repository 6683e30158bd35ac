#include "server/log/redis/redis_log.h"

#include <atomic>
#include <boost/crc.hpp>
#include <thread>

#include "absl/synchronization/notification.h"
#include "base/cpu.h"
#include "server/log/redis/net/event_loop.h"
#include "server/log/redis/partitions.h"

namespace hawser::redis {
namespace {

using std::chrono::milliseconds;

uint64_t IdOf(const Config& config) {
  const std::string name = fmt::format("{}/{}", config.database, config.prefix);
  boost::crc_32_type crc;
  crc.process_bytes(name.data(), name.size());
  return uint64_t{crc.checksum()} + 1;
}

// One thread owns the links to Redis and the parts that use them. Other threads only post to it.
class RedisLog final : public MessageLog {
 public:
  RedisLog(Config config, Mirror& mirror, PresenceBoard& board, Bans& bans)
      : config_(std::move(config)),
        board_(board),
        partitions_(config_, *loop_, mirror, board, bans) {
    mirror.OnRecall([this](std::string_view topic) {
      Post([this, name = std::string(topic)] { partitions_.Recall(name); });
    });
    thread_ = std::thread([this] { Run(); });
    attempted_.WaitForNotification();
  }

  ~RedisLog() override {
    Post([this] { stop_by_ = Clock::now() + milliseconds(500); });
    thread_.join();
  }

  bool immediate() const override { return false; }

  // Redis's horizon tells one that has been emptied from the one that it was.
  uint64_t id() const override { return id_; }

  void Publish(std::vector<Group> groups, const Source& source, Published done) override {
    Publisher::Requests one;
    const PublishRequest& request =
        one.emplace_back(std::move(groups), source, std::move(done), config_.retention);
    partitions_.publisher().pending_bytes.Add(static_cast<int64_t>(request.memory));
    Deliver([&](Inbox& inbox) { inbox.requests.splice(inbox.requests.end(), one); });
  }

  Pressure pressure() const override {
    const auto pending = static_cast<size_t>(partitions_.publisher().pending_bytes.Get());
    if (pending <= config_.most_pending / 2) return Pressure::kNone;
    return pending <= config_.most_pending ? Pressure::kHigh : Pressure::kFull;
  }

  void AwaitRoom(Done done) override {
    Post([this, done = std::move(done)]() mutable { awaiting_room_.push_back(std::move(done)); });
  }

  Lease Feed(std::string_view pattern, const Start& start, uint64_t flow, InOutage in_outage,
             Done done) override {
    return Hold([this, name = std::string(pattern), start, flow, in_outage,
                 done = std::move(done)](uint64_t id) mutable {
      partitions_.Feed(id, std::move(name), start, flow, in_outage, std::move(done));
    });
  }

  std::unique_ptr<PastReader> ReadPast(PastReader::Query query) override {
    return std::make_unique<Past>(*this, partitions_.MakePast(std::move(query)));
  }

  Lease AddMember(std::string_view topic, std::string_view member) override {
    return Hold([this, name = std::string(topic), who = std::string(member)](uint64_t id) {
      partitions_.AddMember(id, name, who);
    });
  }

  Lease FeedMembers(std::string_view topic) override {
    return Hold([this, name = std::string(topic), until_known = board_.Withhold(topic)](
                    uint64_t id) { partitions_.FeedMembers(id, name, until_known); });
  }

  void AskOthers(std::string question, Answered done) override {
    Post([this, question = std::move(question), done = std::move(done)]() mutable {
      partitions_.Ask(question, std::move(done));
    });
  }

  Lease AnswerOthers(Answerer answerer) override {
    partitions_.inquiries().SetAnswerer(std::move(answerer));
    return MakeLease([this] { partitions_.inquiries().SetAnswerer(nullptr); });
  }

  void StoreBan(Ban ban, Done done) override {
    Post([this, ban = std::move(ban), done = std::move(done)]() mutable {
      partitions_.StoreBan(ban, std::move(done));
    });
  }

  void Report(std::string report) override {
    Post([this, report = std::move(report)] { partitions_.SetReport(report); });
  }

  std::vector<std::string> ReadReports() const override {
    const MutexLock lock(mu_);
    return reports_;
  }

  StringMap<BusyTopic> ReadBusyTopics() const override {
    return partitions_.publisher().busy_topics.Read(Clock::now());
  }

  absl::Status health() const override { return partitions_.health().status(); }
  BackplaneStats Read() const override { return partitions_.Read(); }
  ReceiptStats ReadReceipts() const override {
    const Publisher& publisher = partitions_.publisher();
    return {publisher.duplicates.Get(), publisher.receipt_evictions.Get()};
  }

 private:
  using Task = absl::AnyInvocable<void()>;

  // Takes a reader's calls to the thread, and ends it there.
  class Past final : public PastReader {
   public:
    Past(RedisLog& log, std::shared_ptr<PatternPast> past) : log_(log), past_(std::move(past)) {}
    ~Past() override {
      log_.Post([past = std::move(past_)] {});
    }

    void Next(size_t room, Done done) override {
      log_.Post([past = past_, room, done = std::move(done)]() mutable {
        past->Next(room, std::move(done));
      });
    }

   private:
    RedisLog& log_;
    std::shared_ptr<PatternPast> past_;
  };

  struct Inbox {
    std::vector<Task> tasks;
    Publisher::Requests requests;
  };

  void Deliver(absl::FunctionRef<void(Inbox&)> add) ABSL_LOCKS_EXCLUDED(mu_) {
    mu_.Lock();
    const bool first = inbox_.tasks.empty() && inbox_.requests.empty();
    add(inbox_);
    mu_.Unlock();
    if (first) loop_->Wake();
  }

  void Post(Task task) {
    Deliver([&](Inbox& inbox) { inbox.tasks.push_back(std::move(task)); });
  }

  // Has the thread start something under a new id, and end that with the lease.
  Lease Hold(absl::AnyInvocable<void(uint64_t id)> start) {
    const uint64_t id = ++last_id_;
    Post([id, start = std::move(start)]() mutable { start(id); });
    return MakeLease([this, id] { Post([this, id] { partitions_.End(id); }); });
  }

  void Run() {
    NameThisThread("hawser-redis");
    MakeThisABatchThread();
    for (;;) {
      mu_.Lock();
      Inbox inbox = std::exchange(inbox_, {});
      mu_.Unlock();
      partitions_.Publish(std::move(inbox.requests));
      for (Task& task : inbox.tasks) std::exchange(task, nullptr)();
      if (stop_by_ && (partitions_.Leave() || Clock::now() > *stop_by_)) return;
      partitions_.Work(Clock::now());
      Announce();
      // Nothing else wakes it to dial again, or to ask the sentinels.
      const bool hurried = !partitions_.settled() || stop_by_;
      loop_->Turn(milliseconds(hurried ? 5 : config_.sentinels.empty() ? 100 : 10));
    }
  }

  // Tells other threads what has changed.
  void Announce() {
    if (!awaiting_room_.empty() && pressure() == Pressure::kNone) {
      for (Done& done : std::exchange(awaiting_room_, {})) done(absl::OkStatus());
    }
    if (auto reports = partitions_.TakeReports()) {
      const MutexLock lock(mu_);
      reports_ = *std::move(reports);
    }
    if (partitions_.settled() && !partitions_.awaits_bans() && !attempted_.HasBeenNotified()) {
      attempted_.Notify();
    }
  }

  const Config config_;
  const uint64_t id_ = IdOf(config_);
  PresenceBoard& board_;
  const std::unique_ptr<EventLoop> loop_ = EventLoop::Make(config_);
  std::atomic<uint64_t> last_id_ = 0;
  absl::Notification attempted_;

  mutable Mutex mu_;
  Inbox inbox_ ABSL_GUARDED_BY(mu_);
  std::vector<std::string> reports_ ABSL_GUARDED_BY(mu_);

  // The thread's own.
  Partitions partitions_;
  std::vector<Done> awaiting_room_;
  std::optional<Time> stop_by_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<MessageLog> MakeLog(Config config, Mirror& mirror, PresenceBoard& board,
                                    Bans& bans) {
  return std::make_unique<RedisLog>(std::move(config), mirror, board, bans);
}

}  // namespace hawser::redis
