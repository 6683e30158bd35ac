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

TEST_F(ReconnectTest, ATopicAndAPatternResumeWithNoHoleOrRepeat) {
  Begin();
  ASSERT_OK(client_->Subscribe("a.*", other_.handlers()).status());
  ASSERT_OK(client_->Subscribe("a.b", heard_.handlers()).status());
  PeerPublishes("a.b", {"1"});
  EXPECT_NEXT(heard_, "1");
  GoOffline();
  PeerPublishes("a.b", {"2", "3"});
  PeerPublishes("a.new", {"new"});
  GoOnline();
  PeerPublishes("a.b", {"4"});
  EXPECT_NEXT(heard_, "2", "3", "4");
  EXPECT_THAT(other_.Take(5), testing::UnorderedElementsAre("1", "2", "3", "new", "4"));
}

TEST_F(ReconnectTest, EachSubscriptionIsToldWhenItHasCaughtUpAndAgainAfterAReconnect) {
  Begin();
  PeerPublishes("a.b", {"1", "2"});
  PeerPublishes("t", {"1", "2"});
  for (const auto& [pattern, journal] : {std::pair("a.*", &heard_), std::pair("t", &other_)}) {
    Handlers handlers = journal->handlers();
    handlers.on_caught_up = [journal] { journal->Add("caught up"); };
    ASSERT_OK(client_->Subscribe(pattern, handlers, Last{1}).status());
    EXPECT_NEXT(*journal, "2", "caught up");
  }
  GoOffline();
  PeerPublishes("a.b", {"3"});
  GoOnline();
  EXPECT_NEXT(heard_, "3", "caught up");
  EXPECT_NEXT(other_, "caught up");
}

TEST_F(ReconnectTest, AnotherClientGoesOnFromAPatternsCursor) {
  Begin();
  const absl::StatusOr<SubscriptionId> id = client_->Subscribe("a.*", heard_.handlers());
  PeerPublishes("a.b", {"1"});
  EXPECT_NEXT(heard_, "1");
  const Cursor cursor = client_->CursorOf(id.value()).value_or(Cursor());
  client_->Close();
  PeerPublishes("a.c", {"2"});
  ASSERT_OK(peer_->Subscribe("a.*", other_.handlers(), cursor).status());
  EXPECT_NEXT(other_, "2");
}

TEST_F(ReconnectTest, ForAPatternARestartedBrokerIsOneGapAndThenAllThatItHas) {
  Begin();
  ASSERT_OK(client_->Subscribe("a.*", heard_.handlers()).status());
  GoOffline();
  StartBroker();
  PeerPublishes("a.b", {"1"});
  GoOnline();
  EXPECT_NEXT(heard_, "gap a.*", "1");
  GoOffline();
  GoOnline();
  EXPECT_NEXT(heard_);
}

TEST_F(ReconnectTest, APatternHearsNothingThroughAnOverlappingOneBeforeItHasAGapToo) {
  Begin();
  ASSERT_OK(client_->Subscribe("a.*", other_.handlers()).status());
  ASSERT_OK(client_->Subscribe("*.b", heard_.handlers()).status());
  GoOffline();
  StartBroker();
  PeerPublishes("a.b", {"1"});
  GoOnline();
  EXPECT_NEXT(heard_, "gap *.b", "1", "gap *.b");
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
  EXPECT_NEXT(other_, "x", "x", "x");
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

TEST_F(ReconnectTest, UnansweredPublishesLandOnceWhetherOrNotTheyHadArrived) {
  Begin();
  ASSERT_OK(peer_->Subscribe("t", heard_.handlers()).status());
  proxy_.Swallow(Proxy::kToClient);
  ASSERT_OK(client_->Publish("t", "1", {}, other_.acks()));
  ASSERT_OK(client_->Publish("t", "2"));
  EXPECT_NEXT(heard_, "1", "2");
  proxy_.Swallow(Proxy::kToBroker);
  const size_t before = proxy_.swallowed_bytes();
  ASSERT_OK(client_->Publish("t", "3", {{"padding", std::string(4096, 'x')}}, other_.acks()));
  EXPECT_TRUE(Eventually([&] { return proxy_.swallowed_bytes() > before + 4096; }));
  GoOffline();
  ASSERT_OK(client_->Publish("t", "4"));
  GoOnline();
  EXPECT_NEXT(other_, "at 1", "at 3");
  EXPECT_NEXT(heard_, "3", "4");
}

TEST_F(ReconnectTest, AnUnansweredActionIsUnknownInItsTurnAndDoesNotRunAgain) {
  Begin({"--demo-channel"});
  ASSERT_OK(client_->Join({"demo"}, {}));
  ASSERT_OK(peer_->Subscribe("t", heard_.handlers()).status());
  proxy_.Swallow(Proxy::kToClient);
  ASSERT_OK(client_->Publish("t", "1", {}, other_.acks()));
  ASSERT_OK(client_->Perform("demo", "echo", "",
                             [&](auto result) { other_.Add(NameOf(result.status())); }));
  ASSERT_OK(client_->Publish("t", "2", {}, other_.acks()));
  EXPECT_NEXT(heard_, "1", "2");
  GoOffline();
  GoOnline();
  EXPECT_NEXT(other_, "at 1", "UNKNOWN", "at 2");
  EXPECT_NEXT(heard_);
}

TEST_F(ReconnectTest, AfterALoneBrokersRestartTheOutcomeIsUnknownAndNothingIsSentAgain) {
  Begin();
  ASSERT_OK(peer_->Subscribe("t", heard_.handlers()).status());
  proxy_.Swallow(Proxy::kToClient);
  ASSERT_OK(client_->Publish("t", "1", {}, other_.acks()));
  ASSERT_OK(client_->Publish("t", "2"));
  EXPECT_NEXT(heard_, "1", "2");
  GoOffline();
  StartBroker();
  ASSERT_OK(client_->Publish("t", "3", {}, other_.acks()));
  proxy_.Forward(broker_address_);
  EXPECT_NEXT(other_, "UNKNOWN", "at 1");
  EXPECT_THAT(MessageOf(client_->Flush()), HasSubstr("outcome is unknown"));
}

TEST_F(ReconnectTest, APublishInDoubtIsUnknownPastTheWindowOrTheOfflineTimeout) {
  options_.offline_timeout = std::chrono::seconds(2);
  Begin({"--dedupe-window=1ms"});
  ASSERT_OK(peer_->Subscribe("t", heard_.handlers()).status());
  for (const bool comes_back : {true, false}) {
    proxy_.Swallow(Proxy::kToClient);
    ASSERT_OK(client_->Publish("t", "x", {}, other_.acks()));
    EXPECT_NEXT(heard_, "x");
    const int64_t published = UnixMilliseconds();
    GoOffline();
    ASSERT_TRUE(Eventually([&] { return UnixMilliseconds() > published + 2; }));
    if (comes_back) GoOnline();
    EXPECT_NEXT(other_, "UNKNOWN");
  }
  EXPECT_NEXT(heard_);
}

TEST_F(ReconnectTest, APublisherThatIsCutAgainAndAgainLosesAndRepeatsNothing) {
  Begin();
  std::atomic<uint64_t> received = 0;
  const auto check = [&](const Message& message) {
    EXPECT_EQ(message.data, std::to_string(received++));
  };
  ASSERT_OK(peer_->Subscribe("t.*", {.on_message = check}).status());
  uint64_t sent = 0;
  for (int round = 0; round < 20; ++round) {
    const uint64_t before = sent;
    for (int i = 0; i < 10'000; ++i, ++sent) {
      ASSERT_OK(client_->Publish(sent % 7 == 0 ? "t.a" : "t.b", std::to_string(sent)));
    }
    EXPECT_TRUE(Eventually([&] { return received > before; }));
    proxy_.Cut();
    proxy_.Forward(broker_address_);
  }
  ASSERT_OK(client_->Flush());
  EXPECT_TRUE(Eventually([&] { return received == sent; }));
  peer_->Close();
}

TEST_F(ReconnectTest, CommandsIssuedOfflineRunInOrderAfterTheRestore) {
  Begin();
  ASSERT_OK(client_->Subscribe("a.*", heard_.handlers()).status());
  GoOffline();
  for (const char* data : {"1", "2"}) ASSERT_OK(client_->Publish("a.b", data));
  GoOnline();
  EXPECT_NEXT(heard_, "1", "2");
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

TEST_F(ReconnectTest, ThousandsOfOverlappingPatternsEachGetEveryMessageOnce) {
  constexpr int kTokens = 12;
  Begin();
  std::vector<uint64_t> offsets(1 << kTokens);
  std::atomic<uint64_t> deliveries = 0;
  for (int wild = 0; wild < 1 << kTokens; ++wild) {
    std::string pattern = "*";
    for (int i = 0; i < kTokens; ++i) pattern += (wild >> i) % 2 == 0 ? ".a" : ".*";
    Handlers handlers = heard_.handlers();
    handlers.on_message = [&, wild](const Message& message) {
      EXPECT_EQ(message.position.offset, ++offsets[wild]);
      ++deliveries;
    };
    ASSERT_OK(client_->Subscribe(pattern, handlers).status());
  }
  GoOffline();
  uint64_t published = 0;
  const auto publish = [&] {
    PeerPublishes("a.a.a.a.a.a.a.a.a.a.a.a.a", {""});
    ++published;
  };
  publish();
  {
    const std::jthread publisher([&](const std::stop_token& stop) {
      while (!stop.stop_requested() && published < 200) publish();
    });
    GoOnline();
  }
  EXPECT_TRUE(Eventually([&] { return deliveries == published * offsets.size(); }));
  client_->Close();
  EXPECT_NEXT(heard_);
}

}  // namespace
}  // namespace hawser::client
