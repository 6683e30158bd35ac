#include "server/dispatcher/dispatcher.h"

#include <atomic>
#include <random>

#include "gtest/gtest.h"
#include "server/dispatcher/connection.h"
#include "test/server/support.h"

namespace hawser {
namespace {

using namespace std::chrono_literals;

void Ignore(const absl::Status& /*outcome*/) {}

struct Tally {
  std::atomic<int> joined = 0;
  std::atomic<int> left = 0;
};

class Room : public Channel {
 public:
  explicit Room(Tally& tally) : tally_(tally) {}

  absl::Status Joined() override {
    ++tally_.joined;
    return StreamFrom("room");
  }
  void Left() override { ++tally_.left; }
  absl::Status Say(std::string_view text) { return Broadcast("room", text, {{"kind", "talk"}}); }
  absl::Status Tick() { return Transmit("tick"); }

 private:
  Tally& tally_;
};

class DispatcherTest : public testing::Test {
 protected:
  void Start(const Options& options = {}) {
    options_.Replace(options);
    dispatcher_.emplace(options_, Gatekeeper::Policy());
    ChannelDefinition room{"room", [this] { return std::make_unique<Room>(tally_); }};
    ChannelBuilder<Room>(room).Action("say", &Room::Say).Every(1ms, "tick", &Room::Tick);
    ASSERT_TRUE(dispatcher_->catalog().Add(room).ok());
  }
  void TearDown() override {
    for (const auto& connection : dispatcher_->Connections()) Drop(*connection);
    EXPECT_TRUE(dispatcher_->AwaitNoConnections(Clock::now() + 30s));
    EXPECT_TRUE(dispatcher_->executor().AwaitIdle(Clock::now() + 30s));
    ready_->Close();
  }

  std::shared_ptr<Connection> Connect() { return dispatcher_->Connect({}, ready_); }
  static void Drop(Connection& connection) {
    connection.outbox().Detach();
    connection.subscriber().Close();
    connection.Close();
  }
  template <typename Fill>
  static void Send(Connection& connection, const Fill& fill) {
    v1::ClientFrame frame;
    fill(*frame.add_commands());
    connection.Receive(Bytes::Copy(frame.SerializeAsString()));
  }
  void Subscribe(Connection& connection, const char* topic) {
    Send(connection, [&](v1::Command& command) { command.mutable_subscribe()->set_topic(topic); });
    dispatcher_->executor().AwaitIdle(Time::max());
  }

  Tally tally_;
  const std::shared_ptr<ReadyList> ready_ = std::make_shared<ReadyList>([] {});
  LiveOptions options_{{}};
  std::optional<Dispatcher> dispatcher_;
};

TEST_F(DispatcherTest, ChurnInMidHookRunsEachLeftHookOnceAndReleasesEverything) {
  Start();
  const auto churn = [&](int seed) {
    std::mt19937 random(seed);
    for (int i = 0; i < 500; ++i) {
      const auto connection = Connect();
      Send(*connection, [](v1::Command& command) { command.mutable_join()->set_channel("room"); });
      Send(*connection, [](v1::Command& command) { command.mutable_subscribe()->set_topic("*"); });
      Send(*connection, [](v1::Command& command) {
        command.mutable_perform()->set_handle("room");
        command.mutable_perform()->set_action("say");
      });
      if (random() % 8 == 0) {
        EXPECT_TRUE(Eventually([&] { return connection->subscriber().count() == 2; }));
      }
      TakeFrame(connection->outbox());
      Drop(*connection);
    }
  };
  {
    const std::array threads = {std::jthread(churn, 1), std::jthread(churn, 2)};
    while (tally_.left < 500) dispatcher_->executor().gauges().Read();
  }
  ASSERT_TRUE(dispatcher_->AwaitNoConnections(Clock::now() + 30s));
  EXPECT_EQ(tally_.joined, 1'000);
  EXPECT_EQ(tally_.left, 1'000);
  EXPECT_EQ(dispatcher_->hub().Read().published, 1'000U);
  EXPECT_EQ(dispatcher_->hub().Read().subscriptions, 0);
  EXPECT_EQ(dispatcher_->Read().pending_memory_bytes, 0);
}

TEST_F(DispatcherTest, TheOverallSendLimitCutsOnlyTheFurthestBehind) {
  Start({.max_pending_total = kMiB});
  const auto far = Connect();
  const auto near = Connect();
  Subscribe(*far, "far");
  Subscribe(*near, "near");
  const std::string data(100 * kKiB, 'x');
  for (int i = 0; i < 8; ++i) ASSERT_TRUE(dispatcher_->Broadcast("far", data, {}, "", Ignore).ok());
  for (int i = 0; i < 4; ++i)
    ASSERT_TRUE(dispatcher_->Broadcast("near", data, {}, "", Ignore).ok());
  EXPECT_TRUE(far->outbox().state().cut);
  EXPECT_FALSE(near->outbox().state().ending);
}

TEST_F(DispatcherTest, ChannelAndActionNamesMustBeDistinct) {
  Start();
  EXPECT_FALSE(dispatcher_->catalog().Add({"room"}).ok());
  EXPECT_FALSE(dispatcher_->catalog().Add({"broker"}).ok());
  EXPECT_FALSE(dispatcher_->catalog().Add({"other", nullptr, {{"a"}, {"a"}}}).ok());
}

}  // namespace
}  // namespace hawser
