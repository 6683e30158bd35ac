// Two logs on a real Redis, used by many threads at once. It is above all for ThreadSanitizer.

#include "server/log/redis/redis_log.h"

#include <atomic>
#include <future>
#include <map>
#include <thread>

#include "gtest/gtest.h"
#include "server/hub/subscriber.h"
#include "server/log/log_wait.h"
#include "test/server/support.h"
#include "test/soak/redis_server.h"

namespace hawser::redis {
namespace {

// A broker's log, and what that feeds. Its history is so small that a replay needs Redis.
struct Node {
  explicit Node(const Config& config) : log(MakeLog(config, hub.mirror(), board, bans)) {}
  ~Node() {
    timers.Stop();
    ready->Close();
  }

  Position Publish(const std::string& topic, const std::string& data, uint64_t flow) const {
    const Publication publication{.topic = topic, .data = data};
    std::promise<Position> landed;
    std::future<Position> position = landed.get_future();
    log->Publish({{{&publication, 1}}}, {.flow = flow},
                 [landed = std::move(landed)](auto groups, Wakeups& /*wakeups*/) mutable {
                   landed.set_value(groups[0].result.value_or(Position()));
                 });
    return position.get();
  }

  Backlog backlog{kMiB * kMiB};
  const std::shared_ptr<ReadyList> ready = std::make_shared<ReadyList>([] {});
  Timers timers;
  Bans bans;
  Hub hub{{.history_size = 16 * kKiB, .history_ttl = std::chrono::hours(1)}, backlog};
  PresenceBoard board{timers, backlog};
  const std::unique_ptr<MessageLog> log;
};

// A subscriber whose socket is the test.
class Reader {
 public:
  Reader(Node& node, const std::string& pattern, const Start& start)
      : outbox_(std::make_shared<Outbox>(node.ready, node.backlog, 64 * kMiB)),
        subscriber_(node.hub, *outbox_) {
    Lease feed;
    HAWSER_CHECK(LogWait::BlockOn([&](LogWait::Ticket ticket) {
                   feed = node.log->Feed(pattern, start, 0, MessageLog::InOutage::kWait,
                                         std::move(ticket));
                 }).ok());
    HAWSER_CHECK(
        subscriber_.Add(holdings_, pattern, start, [](auto...) { return std::nullopt; }).ok());
    subscriber_.Attach(holdings_, pattern, std::move(feed));
  }

  // Returns false unless that many messages come, with no Gap and each topic's from offset 1 on.
  bool Gets(size_t count) {
    std::map<std::string, uint64_t> offsets;
    bool in_order = true;
    const bool all = Eventually([&] {
      subscriber_.Replay();
      const v1::ServerFrame frame = TakeFrame(*outbox_);
      for (const v1::Event& event : frame.events()) {
        in_order &= event.message().offset() == ++offsets[event.message().topic()];
        --count;
      }
      return count == 0 || !in_order;
    });
    return all && in_order;
  }

 private:
  const std::shared_ptr<Outbox> outbox_;
  Subscriber::Holdings holdings_;
  Subscriber subscriber_;
};

class RedisLogTest : public testing::Test {
 protected:
  RedisLogTest() {
    HAWSER_CHECK(server_.Start().ok());
    for (auto& node : nodes_) node.emplace(*Config::From(options_, credentials_));
  }

  soak::RedisServer server_;
  const Options options_{.redis = "redis://" + server_.address()};
  const Credentials credentials_{options_};
  std::array<std::optional<Node>, 2> nodes_;
};

TEST_F(RedisLogTest, ReadersThatComeAtAnyMomentGetEveryMessageInOrder) {
  constexpr size_t kPublishers = 4;
  constexpr size_t kEach = 400;
  Reader wild(*nodes_[0], "room.*", FromNow());
  std::vector<std::jthread> threads;
  for (size_t i = 0; i < kPublishers; ++i) {
    threads.emplace_back([this, i] {
      for (size_t n = 0; n < kEach; ++n) {
        const std::string topic = fmt::format("room.{}", n % 2);
        EXPECT_GT(nodes_[i % 2]->Publish(topic, std::string(500, 'x'), i).offset, 0U);
      }
    });
    threads.emplace_back([this, i] {
      Node& node = *nodes_[i % 2];
      const std::string topic = fmt::format("room.{}", i / 2);
      for (size_t n = 0; n < 20; ++n) {
        const Lease member = node.log->AddMember(topic, std::to_string(n));
        const Lease members = node.log->FeedMembers(topic);
        const Reader passing(node, topic, FromNow());
        node.log->Read();
        node.log->ReadBusyTopics();
      }
      EXPECT_TRUE(Reader(node, topic, Last{kPublishers * kEach}).Gets(kPublishers * kEach / 2));
    });
  }
  EXPECT_TRUE(wild.Gets(kPublishers * kEach));
}

TEST_F(RedisLogTest, BrokersAnswerEachOtherAndSeeEachOthersReports) {
  const Lease answering = nodes_[1]->log->AnswerOthers(
      [](std::string_view question) { return fmt::format("yes, {}", question); });
  nodes_[1]->log->Report("fine");
  EXPECT_TRUE(Eventually(
      [&] { return nodes_[0]->log->ReadReports() == std::vector<std::string>{"fine"}; }));

  std::promise<std::vector<std::string>> answered;
  std::future<std::vector<std::string>> answers = answered.get_future();
  nodes_[0]->log->AskOthers("there", [answered = std::move(answered)](auto outcome) mutable {
    answered.set_value(outcome.value().answers);
  });
  EXPECT_EQ(answers.get(), std::vector<std::string>{"yes, there"});
}

}  // namespace
}  // namespace hawser::redis
