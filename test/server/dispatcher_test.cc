#include "server/dispatcher/dispatcher.h"

#include <atomic>
#include <random>

#include "gtest/gtest.h"
#include "server/app/core.h"
#include "server/codec/protobuf/parse.h"
#include "test/server/support.h"

namespace hawser {
namespace {

using namespace std::chrono_literals;

MessageLog::Done Ignore() {
  return [](const absl::Status& /*outcome*/) {};
}

struct Tally {
  std::atomic<int> joined = 0;
  std::atomic<int> left = 0;
  std::atomic<int> waiting = 0;
  std::atomic<bool> released = false;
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
  absl::Status Fail(std::string_view text) { return absl::AbortedError(std::string(text)); }
  std::string Shorten(std::string_view text) {
    std::string copy(text);
    copy.resize(1);
    return copy;
  }
  absl::Status Wait() {
    ++tally_.waiting;
    while (!tally_.released && !AwaitCancellation(1ms)) {
    }
    return absl::OkStatus();
  }

 private:
  Tally& tally_;
};

class DispatcherTest : public testing::Test {
 protected:
  void Start(const Options& options = {}) {
    options_.Replace(options);
    core_.emplace(options_, Gatekeeper::Policy());
    ChannelDefinition room{"room", [this] { return std::make_unique<Room>(tally_); }};
    ChannelBuilder<Room>(room)
        .Action("say", &Room::Say)
        .Action("wait", &Room::Wait)
        .Action("fail", &Room::Fail)
        .Action("shorten", &Room::Shorten)
        .Every(1ms, "tick", &Room::Tick);
    ASSERT_TRUE(core_->catalog.Add(room).ok());
  }
  void TearDown() override {
    for (const auto& connection : core_->registry.List()) connection->OnStreamGone();
    EXPECT_TRUE(core_->registry.AwaitEmpty(Clock::now() + 30s));
    EXPECT_TRUE(core_->executor.AwaitIdle(Clock::now() + 30s));
    ready_->Close();
  }

  std::shared_ptr<Connection> Connect() { return core_->dispatcher.Connect({}, ready_); }
  template <typename Fill>
  static void Send(Connection& connection, const Fill& fill) {
    v1::ClientFrame frame;
    fill(*frame.add_commands());
    connection.Receive(protobuf::ParseClientFrame(Bytes::Copy(frame.SerializeAsString()), {}));
  }
  void Subscribe(Connection& connection, const char* topic) {
    Send(connection, [&](v1::Command& command) { command.mutable_subscribe()->set_topic(topic); });
    core_->executor.AwaitIdle(Time::max());
  }

  Tally tally_;
  const std::shared_ptr<ReadyList> ready_ = std::make_shared<ReadyList>([] {});
  LiveOptions options_{{}};
  std::optional<Core> core_;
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
      connection->OnStreamGone();
    }
  };
  {
    const std::array threads = {std::jthread(churn, 1), std::jthread(churn, 2)};
    while (tally_.left < 500) core_->executor.gauges().Read();
  }
  ASSERT_TRUE(core_->registry.AwaitEmpty(Clock::now() + 30s));
  EXPECT_EQ(tally_.joined, 1'000);
  EXPECT_EQ(tally_.left, 1'000);
  EXPECT_EQ(core_->hub.Read().published, 1'000U);
  EXPECT_EQ(core_->hub.Read().subscriptions, 0);
  EXPECT_EQ(core_->backlog.bytes(), 0);
}

TEST_F(DispatcherTest, TheOverallSendLimitCutsOnlyTheFurthestBehind) {
  Start({.max_pending_total = kMiB});
  const auto far = Connect();
  const auto near = Connect();
  Subscribe(*far, "far");
  Subscribe(*near, "near");
  const std::string data(100 * kKiB, 'x');
  for (int i = 0; i < 8; ++i)
    ASSERT_TRUE(core_->broadcaster.Broadcast("far", data, {}, "", {}, Ignore).ok());
  for (int i = 0; i < 4; ++i)
    ASSERT_TRUE(core_->broadcaster.Broadcast("near", data, {}, "", {}, Ignore).ok());
  EXPECT_TRUE(far->outbox().state().cut);
  EXPECT_FALSE(near->outbox().state().ending);
}

TEST_F(DispatcherTest, AnUnsentReplyHoldsNoMoreThanItWouldSend) {
  Start();
  const auto connection = Connect();
  Send(*connection, [](v1::Command& command) { command.mutable_join()->set_channel("room"); });
  for (const char* action : {"fail", "shorten"}) {
    Send(*connection, [&](v1::Command& command) {
      command.set_id(1);
      command.mutable_perform()->set_handle("room");
      command.mutable_perform()->set_action(action);
      command.mutable_perform()->set_data(std::string(500 * kKiB, 'x'));
    });
  }
  int replies = 0;
  ASSERT_TRUE(Eventually([&] {
    std::vector<std::shared_ptr<const Parcel>> parcels;
    connection->outbox().Take(parcels);
    for (const auto& parcel : parcels) {
      const auto* reply = std::get_if<events::Reply>(parcel->other_event());
      if (reply == nullptr) continue;
      ++replies;
      EXPECT_LT(reply->status.message().size() + reply->data.capacity(), kKiB);
    }
    return replies == 2;
  }));
}

// Each ends a connection whose handler is running, with a publish queued behind that.
class PhaseTest : public DispatcherTest {
 protected:
  void SetUp() override {
    Start();
    connection_ = Connect();
    EXPECT_EQ(connection_->phase(), Phase::kOpen);
    Send(*connection_, [](v1::Command& command) { command.mutable_join()->set_channel("room"); });
    Send(*connection_, [](v1::Command& command) {
      command.mutable_perform()->set_handle("room");
      command.mutable_perform()->set_action("wait");
    });
    Send(*connection_, [](v1::Command& command) { command.mutable_publish()->set_topic("t"); });
    ASSERT_TRUE(Eventually([&] { return tally_.waiting == 1; }));
  }
  void TearDown() override {
    connection_->OnStreamGone();
    connection_.reset();
    DispatcherTest::TearDown();
    EXPECT_EQ(tally_.left, 1);
  }

  v1::Goodbye AwaitGoodbye() {
    connection_->FollowOutbox();
    v1::Goodbye goodbye;
    EXPECT_TRUE(Eventually([&] {
      const v1::ServerFrame frame = TakeFrame(connection_->outbox());
      if (!frame.events().empty()) goodbye = frame.events().rbegin()->goodbye();
      return !goodbye.cause().empty();
    }));
    return goodbye;
  }

  std::shared_ptr<Connection> connection_;
};

TEST_F(PhaseTest, WhileDrainingItStaysSubscribedAndRunsWhatWasAccepted) {
  connection_->End(Phase::kDraining, ShutdownEnding());
  EXPECT_FALSE(connection_->wants_frames());
  EXPECT_EQ(connection_->subscriber().count(), 1);
  tally_.released = true;
  EXPECT_EQ(AwaitGoodbye().last_sequence(), 3U);
  EXPECT_EQ(core_->hub.Read().published, 1U);
}

TEST_F(PhaseTest, OnceAbandonedItCancelsTheHandlerButStillRunsWhatWasAccepted) {
  connection_->End(Phase::kAbandoned, ShutdownEnding());
  EXPECT_EQ(connection_->subscriber().count(), 0);
  EXPECT_EQ(AwaitGoodbye().last_sequence(), 3U);
  EXPECT_EQ(core_->hub.Read().published, 1U);
}

TEST_F(PhaseTest, OnceExpelledItSkipsWhatHasNotStarted) {
  connection_->End(Phase::kExpelled, ShutdownEnding());
  EXPECT_EQ(AwaitGoodbye().last_sequence(), 2U);
  EXPECT_EQ(core_->hub.Read().published, 0U);
}

TEST_F(PhaseTest, ALaterEndCanHastenButNeitherSlowNorRenameIt) {
  connection_->End(Phase::kDraining, ShutdownEnding());
  connection_->End(Phase::kExpelled, {CloseReason::kKicked, absl::AbortedError("later")});
  connection_->End(Phase::kDraining, {});
  EXPECT_EQ(connection_->phase(), Phase::kExpelled);
  EXPECT_EQ(AwaitGoodbye().cause(), "shutdown");
}

TEST_F(DispatcherTest, ChannelAndActionNamesMustBeDistinct) {
  Start();
  EXPECT_FALSE(core_->catalog.Add({"room"}).ok());
  EXPECT_FALSE(core_->catalog.Add({"broker"}).ok());
  EXPECT_FALSE(core_->catalog.Add({"other", nullptr, {{"a"}, {"a"}}}).ok());
}

}  // namespace
}  // namespace hawser
