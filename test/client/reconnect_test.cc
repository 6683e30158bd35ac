// The client against the real hawser-server, on a connection that breaks.

#include <atomic>
#include <future>
#include <optional>

#include "client/backoff.h"
#include "test/client/broker_process.h"
#include "test/client/fixture.h"

namespace hawser::client {
namespace {

using std::chrono::milliseconds;
using testing::HasSubstr;

class ReconnectTest : public ClientFixture {
 protected:
  void StartBroker(std::vector<std::string> flags = {}) {
    peer_.reset();
    UseBroker(broker_.emplace(std::move(flags)).address());
  }

  void Begin(std::vector<std::string> flags = {}) {
    StartBroker(std::move(flags));
    Connect();
  }

  std::optional<BrokerProcess> broker_;
};

TEST(BackoffTest, DoublesToItsCeilingWithJitter) {
  Backoff backoff(milliseconds(100), milliseconds(400));
  for (const int longest : {100, 200, 400, 400}) {
    const Duration pause = backoff.Next();
    EXPECT_GE(pause, milliseconds(longest / 2));
    EXPECT_LE(pause, milliseconds(longest));
  }
  backoff.Reset();
  EXPECT_LE(backoff.Next(), milliseconds(100));
}

TEST_F(ReconnectTest, ATopicResumesWithNoHoleOrRepeatAndAPatternReportsAGap) {
  Begin();
  ASSERT_OK(client_->Subscribe("a.*", other_.handlers()).status());
  ASSERT_OK(client_->Subscribe("a.b", heard_.handlers()).status());
  PeerPublishes("a.b", {"1"});
  EXPECT_NEXT(heard_, "1");
  GoOffline();
  PeerPublishes("a.b", {"2", "3"});
  GoOnline();
  PeerPublishes("a.b", {"4"});
  EXPECT_NEXT(heard_, "2", "3", "4");
  EXPECT_THAT(other_.Take(5), testing::Contains("gap a.*"));
}

TEST_F(ReconnectTest, PresenceStartsAfreshAndTheClientIsAMemberAgain) {
  const auto count_into = [](Journal& journal) {
    return Handlers{.on_presence = [&journal](const PresenceChange& change) {
      journal.Add(fmt::format("{}+{} -{}", change.snapshot ? "snapshot " : "", change.joined.size(),
                              change.left.size()));
    }};
  };
  Begin();
  ASSERT_OK(client_->Subscribe("t", count_into(heard_), FromNow(), Presence::kJoin).status());
  EXPECT_NEXT(heard_, "snapshot +1 -0");
  ASSERT_OK(peer_->Subscribe("t", count_into(other_), FromNow(), Presence::kJoin).status());
  EXPECT_NEXT(other_, "snapshot +2 -0");
  EXPECT_NEXT(heard_, "+1 -0");
  GoOffline();
  EXPECT_NEXT(other_, "+0 -1");
  GoOnline();
  EXPECT_NEXT(heard_, "snapshot +2 -0");
  EXPECT_NEXT(other_, "+1 -0");
}

TEST_F(ReconnectTest, ATopicResumesThoughItNeverHadAMessage) {
  Begin();
  ASSERT_OK(client_->Subscribe("t", heard_.handlers()).status());
  GoOffline();
  PeerPublishes("t", {"1"});
  GoOnline();
  EXPECT_NEXT(heard_, "1");
}

TEST_F(ReconnectTest, ARestartedBrokerIsOneGap) {
  Begin();
  ASSERT_OK(client_->Subscribe("t", heard_.handlers()).status());
  GoOffline();
  StartBroker();
  GoOnline();
  PeerPublishes("t", {"1"});
  EXPECT_NEXT(heard_, "gap t", "1");
  GoOffline();
  GoOnline();
  PeerPublishes("t", {"2"});
  EXPECT_NEXT(heard_, "2");
}

TEST_F(ReconnectTest, ARefusedRestoreEndsOnlyThatSubscription) {
  Begin();
  ASSERT_OK(client_->Subscribe("t", heard_.handlers()).status());
  ASSERT_OK(client_->Subscribe("a.*", other_.handlers()).status());
  GoOffline();
  StartBroker({"--max-subscriptions=1"});
  GoOnline();
  EXPECT_NEXT(heard_, "gap t");
  EXPECT_NEXT(other_, "end RESOURCE_EXHAUSTED");
}

TEST_F(ReconnectTest, RestoresThatTheCommandRateRefusesAreTriedAgainAndMissNothing) {
  Begin({"--max-command-rate=2", "--demo-channel"});
  const auto subscribes = [&](const char* topic, Journal& journal) {
    return Eventually([&] { return client_->Subscribe(topic, journal.handlers()).ok(); });
  };
  for (const char* topic : {"a", "b", "c"}) ASSERT_TRUE(subscribes(topic, heard_));
  ASSERT_TRUE(subscribes("*", other_));
  ASSERT_TRUE(Eventually([&] { return client_->Join({"demo"}, other_.handlers()).ok(); }));
  GoOffline();
  for (const char* topic : {"a", "b", "c"}) {
    ASSERT_TRUE(Eventually([&] { return peer_->Publish(topic, "x").ok() && peer_->Flush().ok(); }));
  }
  proxy_.Forward(broker_address_);
  EXPECT_NEXT(heard_, "x", "x", "x");
  EXPECT_NEXT(other_, "gap *");
  EXPECT_TRUE(Eventually([&] { return client_->Perform("demo", "echo").ok(); }));
}

TEST_F(ReconnectTest, ARestoreThatALimitKeepsRefusingEndsAfterTheOfflineTimeout) {
  options_.offline_timeout = std::chrono::milliseconds(500);
  Begin();
  std::string pattern = "*";
  while (pattern.size() < 250) pattern += ".x";
  ASSERT_OK(client_->Subscribe(pattern, heard_.handlers()).status());
  GoOffline();
  StartBroker({"--max-state-size=64KiB"});
  proxy_.Forward(broker_address_);
  EXPECT_NEXT(heard_, "end RESOURCE_EXHAUSTED");
}

TEST_F(ReconnectTest, AnUnansweredCommandFailsAsUnknownAndIsNotSentAgain) {
  Begin();
  ASSERT_OK(peer_->Subscribe("t", heard_.handlers()).status());
  proxy_.Swallow(Proxy::kToClient);
  ASSERT_OK(client_->Publish("t", "1", {}, other_.acks()));
  ASSERT_OK(client_->Publish("t", "2"));
  EXPECT_NEXT(heard_, "1", "2");
  GoOffline();
  EXPECT_NEXT(other_, "UNKNOWN");
  EXPECT_THAT(MessageOf(client_->Flush()), HasSubstr("outcome is unknown"));
  GoOnline();
  ASSERT_OK(client_->Publish("t", "3"));
  EXPECT_NEXT(heard_, "3");
}

TEST_F(ReconnectTest, CommandsIssuedOfflineRunInOrderAfterTheRestore) {
  Begin();
  ASSERT_OK(client_->Subscribe("a.*", heard_.handlers()).status());
  GoOffline();
  for (const char* data : {"1", "2"}) ASSERT_OK(client_->Publish("a.b", data));
  GoOnline();
  EXPECT_NEXT(heard_, "gap a.*", "1", "2");
}

TEST_F(ReconnectTest, TheOfflineTimeoutFailsCommandsAndReleasesBlockedPublishers) {
  options_.offline_timeout = milliseconds(20);
  options_.max_unanswered_bytes = 1;
  Begin();
  GoOffline();
  ASSERT_OK(client_->Publish("t", "1", {}, other_.acks()));
  ASSERT_OK(client_->Publish("t", "2"));
  EXPECT_EQ(other_.Take(0), Journal::Entries{"UNAVAILABLE"});  // The second waited for the first.
  EXPECT_THAT(MessageOf(client_->Flush()), HasSubstr("not sent"));
  EXPECT_EQ(client_->Subscribe("t", {}).status().code(), Code::kUnavailable);
}

TEST_F(ReconnectTest, CloseWhileOfflineFailsWhatIsQueued) {
  Begin();
  GoOffline();
  ASSERT_OK(client_->Publish("t", "1", {}, other_.acks()));
  client_->Close();
  EXPECT_NEXT(other_, "UNAVAILABLE");
}

TEST_F(ReconnectTest, CloseGivesUpOnASilentBroker) {
  options_.close_timeout = milliseconds(20);
  Begin();
  proxy_.Swallow(Proxy::kToClient);
  ASSERT_OK(client_->Publish("t", "1", {}, other_.acks()));
  client_->Close();
  EXPECT_THAT(other_.Take(1), testing::ElementsAre(testing::AnyOf("UNKNOWN", "UNAVAILABLE")));
}

TEST_F(ReconnectTest, SilenceIsADeadConnection) {
  Begin({"--heartbeat=100ms"});
  ASSERT_OK(client_->Subscribe("t", heard_.handlers()).status());
  proxy_.Swallow(Proxy::kToClient);
  PeerPublishes("t", {"1"});
  EXPECT_NEXT(heard_, "1");
  EXPECT_NEXT(states_, "reconnecting", "connected");
}

TEST_F(ReconnectTest, ASlowCallbackIsNotSilence) {
  Begin({"--heartbeat=100ms"});
  // Another client's heartbeats measure out more silence than would be tolerated.
  std::atomic<int> beats = 0;
  const auto metronome =
      MustConnect({.endpoint = {broker_address_}, .on_frame_end = [&] { ++beats; }});
  const auto dawdle = [&](const Message&) {
    const int enough = beats + 20;
    heard_.Add(Eventually([&] { return beats >= enough; }) ? "done" : "no heartbeats");
  };
  ASSERT_OK(client_->Subscribe("t", {.on_message = dawdle}).status());
  PeerPublishes("t", {""});
  EXPECT_NEXT(heard_, "done");
  RoundTrip();
  EXPECT_NEXT(states_);
}

TEST_F(ReconnectTest, ASubscriberCutForSlownessResumesWithoutAGap) {
  constexpr uint64_t kCount = 1000;
  Begin({"--max-pending=4MiB"});
  std::promise<void> published;
  std::atomic<uint64_t> received = 0;
  Handlers handlers = heard_.handlers();
  handlers.on_message = [&, resume = published.get_future().share()](const Message& message) {
    resume.wait();
    EXPECT_EQ(message.position.offset, ++received);
  };
  ASSERT_OK(client_->Subscribe("t", handlers).status());
  PeerPublishes("t", std::vector(kCount, std::string(64 * kKiB, 'x')));
  published.set_value();
  EXPECT_TRUE(Eventually([&] { return received == kCount; }));
  EXPECT_NEXT(states_, "reconnecting", "connected");
  EXPECT_NEXT(heard_);
}

TEST_F(ReconnectTest, RepeatedCutsUnderLoadLoseAndRepeatNothing) {
  Begin();
  std::atomic<uint64_t> received = 0;
  Handlers handlers = heard_.handlers();
  handlers.on_message = [&](const Message& message) {
    EXPECT_EQ(message.data, std::to_string(received++));
  };
  ASSERT_OK(client_->Subscribe("t", handlers).status());
  uint64_t sent = 0;
  for (int round = 0; round < 20; ++round) {
    const uint64_t before = sent;
    for (int i = 0; i < 20'000; ++i) ASSERT_OK(peer_->Publish("t", std::to_string(sent++)));
    EXPECT_TRUE(Eventually([&] { return received > before; }));
    proxy_.Cut();
    proxy_.Forward(broker_address_);
  }
  EXPECT_TRUE(Eventually([&] { return received == sent; }));
  client_->Close();
  EXPECT_NEXT(heard_);
}

TEST_F(ReconnectTest, APatternHearsNothingBeforeItsGapWhileOverlappingOnesAreRestored) {
  constexpr int kTokens = 12;
  Begin();
  bool gap_due[1 << kTokens] = {};
  std::atomic<int> early = 0;
  for (int wild = 0; wild < 1 << kTokens; ++wild) {
    std::string pattern = "*";
    for (int i = 0; i < kTokens; ++i) pattern += (wild >> i) % 2 == 0 ? ".a" : ".*";
    bool& due = gap_due[wild];
    due = true;
    const Handlers handlers = {.on_message = [&](const Message&) { early += due ? 1 : 0; },
                               .on_gap = [&](const Gap&) { due = false; }};
    ASSERT_OK(client_->Subscribe(pattern, handlers).status());
  }
  GoOffline();
  std::jthread publisher([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) PeerPublishes("a.a.a.a.a.a.a.a.a.a.a.a.a", {""});
  });
  GoOnline();
  client_->Close();
  EXPECT_EQ(early, 0);
}

}  // namespace
}  // namespace hawser::client
