// The client against the real hawser-server, on a connection that holds.

#include <atomic>
#include <optional>

#include "test/client/broker_process.h"
#include "test/client/fixture.h"

namespace hawser::client {
namespace {

using testing::HasSubstr;

class PubSubTest : public ClientFixture {
 protected:
  void Begin(std::vector<std::string> flags = {}) {
    UseBroker(broker_.emplace(std::move(flags)).address());
    Connect();
  }

  std::optional<BrokerProcess> broker_;
};

TEST_F(PubSubTest, ConnectNamesTheAddressThatFailed) {
  const absl::Status status = Client::Connect(options_).status();
  EXPECT_EQ(status.code(), Code::kUnavailable);
  EXPECT_THAT(MessageOf(status), HasSubstr("cannot connect to " + proxy_.address()));
  EXPECT_NEXT(states_);
}

TEST_F(PubSubTest, MetadataThatGrpcCannotSendIsAnError) {
  options_.endpoint.metadata = {{"no spaces", "x"}};
  EXPECT_EQ(Client::Connect(options_).status().code(), Code::kInvalidArgument);
  options_.endpoint.metadata = {{"user", "a\nb"}};
  EXPECT_EQ(Client::Connect(options_).status().code(), Code::kInvalidArgument);
}

TEST_F(PubSubTest, AMessageArrivesWithItsHeadersAndAcknowledgedPosition) {
  Begin();
  const auto describe = [&](const Message& message) {
    heard_.Add(fmt::format("{} at {}", message.topic, message.position.offset));
    heard_.Add(std::string(message.data));
    for (const auto& [name, value] : message.headers) heard_.Add(fmt::format("{}={}", name, value));
  };
  ASSERT_OK(client_->Subscribe("t", {.on_message = describe}).status());
  ASSERT_OK(peer_->Publish("t", ""));
  ASSERT_OK(peer_->Publish("t", std::string("\0\xff", 2), {{"k", "é"}}, other_.acks()));
  EXPECT_NEXT(other_, "at 2");
  EXPECT_NEXT(heard_, "t at 1", "", "t at 2", std::string("\0\xff", 2), "k=é");
}

TEST_F(PubSubTest, EachThreadsMessagesArriveOnceAndInOrder) {
  constexpr int kEach = 50'000;
  constexpr int kThreads = 4;
  options_.max_unanswered_bytes = 64 * kKiB;
  Begin();
  std::atomic<int> next[kThreads] = {};
  const auto check = [&](const Message& message) {
    EXPECT_EQ(message.data, std::to_string(next[message.topic.back() - '0']++));
  };
  ASSERT_OK(peer_->Subscribe("t.*", {.on_message = check}).status());
  {
    std::vector<std::jthread> threads;
    for (int t = 0; t < kThreads; ++t) {
      threads.emplace_back([&, topic = fmt::format("t.{}", t)] {
        for (int i = 0; i < kEach; ++i) ASSERT_OK(client_->Publish(topic, std::to_string(i)));
      });
    }
  }
  ASSERT_OK(client_->Flush());
  EXPECT_EQ(client_->publish_counts().acknowledged, kThreads * kEach);
  for (const auto& count : next) EXPECT_TRUE(Eventually([&] { return count == kEach; }));
  peer_->Close();
}

TEST_F(PubSubTest, WhatTheBrokerWouldRefuseIsNotQueued) {
  Begin({"--max-message-size=1KiB"});
  EXPECT_EQ(client_->Publish("a.*", "").code(), Code::kInvalidArgument);
  EXPECT_EQ(client_->Publish("\xff", "").code(), Code::kInvalidArgument);
  EXPECT_EQ(client_->Publish("t", "", {{"k", "\xff"}}).code(), Code::kInvalidArgument);
  EXPECT_EQ(client_->Publish("t", std::string(1025, 'x')).code(), Code::kInvalidArgument);
  EXPECT_EQ(client_->Perform("demo", "\xff").status().code(), Code::kInvalidArgument);
  EXPECT_EQ(client_->Join({"demo", {{"k", std::string(8 * kMiB, 'x')}}}, {}).code(),
            Code::kInvalidArgument);
  ASSERT_OK(client_->Publish("t", std::string(1024, 'x')));
  ASSERT_OK(client_->Flush());
  EXPECT_NEXT(states_);
}

TEST_F(PubSubTest, MessagesLargerThanGrpcsDefaultLimitPass) {
  Begin({"--max-message-size=8MiB"});
  ASSERT_OK(client_->Subscribe("t", heard_.handlers()).status());
  const Journal::Entries messages = {"small", std::string(8 * kMiB, 'x'), "small"};
  PeerPublishes("t", messages);
  EXPECT_TRUE(heard_.Take(3) == messages);
}

TEST_F(PubSubTest, OverlappingSubscriptionsEachGetTheMessageAndEndSeparately) {
  Begin();
  const auto first = client_->Subscribe("a.b", heard_.handlers());
  ASSERT_OK(client_->Subscribe("a.b", other_.handlers()).status());
  ASSERT_OK(client_->Subscribe("a.>", other_.handlers()).status());
  PeerPublishes("a.b", {"1"});
  EXPECT_NEXT(heard_, "1");
  EXPECT_NEXT(other_, "1", "1");

  client_->Unsubscribe(*first);
  PeerPublishes("a.b", {"2"});
  EXPECT_NEXT(other_, "2", "2");
  EXPECT_NEXT(heard_);
}

TEST_F(PubSubTest, StartsFromHistoryUnlessTheTopicAlreadyFlows) {
  Begin();
  Position second;
  PeerPublishes("t", {"1"});
  ASSERT_OK(peer_->Publish("t", "2", {}, [&](const auto& position) { second = *position; }));
  PeerPublishes("t", {"3", "4"});

  const auto newest = client_->Subscribe("t", heard_.handlers(), Last{1});
  EXPECT_NEXT(heard_, "4");
  EXPECT_EQ(client_->Subscribe("t", {}, second).status().code(), Code::kFailedPrecondition);
  client_->Unsubscribe(*newest);
  ASSERT_OK(client_->Subscribe("t", heard_.handlers(), second).status());
  EXPECT_NEXT(heard_, "3", "4");
}

TEST_F(PubSubTest, AHandlerMayUnsubscribeItself) {
  Begin();
  std::atomic<SubscriptionId> id;
  const auto once = [&](const Message& message) {
    client_->Unsubscribe(id);
    heard_.Add(std::string(message.data));
  };
  id = *client_->Subscribe("t", {.on_message = once});
  PeerPublishes("t", {"1", "2", "3"});
  RoundTrip();
  EXPECT_NEXT(heard_, "1");
}

TEST_F(PubSubTest, ACallbackCanPublishPastTheBoundButCannotBlock) {
  options_.max_unanswered_bytes = 1;
  Begin();
  const auto reenter = [&](const Message&) {
    for (int i = 0; i < 2; ++i) heard_.Add(NameOf(client_->Publish("out", "x")));
    other_.Add(NameOf(client_->Flush()));
    other_.Add(NameOf(client_->Subscribe("x", {}).status()));
    other_.Add(NameOf(client_->Join({"demo"}, {})));
    other_.Add(NameOf(client_->Perform("demo", "echo").status()));
  };
  ASSERT_OK(client_->Subscribe("in", {.on_message = reenter}).status());
  PeerPublishes("in", {""});
  EXPECT_NEXT(heard_, "OK", "OK");
  EXPECT_EQ(other_.Take(4), Journal::Entries(4, "FAILED_PRECONDITION"));
}

TEST_F(PubSubTest, CloseSendsWhatIsQueuedAndRefusesMore) {
  Begin();
  ASSERT_OK(client_->Subscribe("quiet", heard_.handlers()).status());
  for (int i = 0; i < 10'000; ++i) ASSERT_OK(client_->Publish("t", std::string(100, 'x')));
  client_->Close();
  EXPECT_EQ(client_->publish_counts().acknowledged, 10'000);
  EXPECT_EQ(client_->Publish("t", "").code(), Code::kCancelled);
  EXPECT_EQ(client_->Subscribe("t", {}).status().code(), Code::kCancelled);
  EXPECT_NEXT(states_, "closed");
  EXPECT_NEXT(heard_);
}

TEST_F(PubSubTest, ACallbackMayClose) {
  Begin();
  const auto close = [&](const Message&) { client_->Close(); };
  ASSERT_OK(client_->Subscribe("t", {.on_message = close}).status());
  PeerPublishes("t", {""});
  EXPECT_NEXT(states_, "closed");
}

}  // namespace
}  // namespace hawser::client
