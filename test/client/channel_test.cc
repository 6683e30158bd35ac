// The client against an embedded broker, whose channel and connect hook each test can steer.

#include <atomic>

#include "server/server.h"
#include "test/client/fixture.h"

namespace hawser::client {
namespace {

struct Controls {
  std::atomic<bool> admit_clients = true;
  std::atomic<bool> admit_joins = true;
  std::atomic<bool> stream = true;
  std::atomic<bool> fail_joins = false;
  std::atomic<int> failed_joins = 0;
  std::atomic<bool> at_gate = false;
  std::atomic<bool> gate_open = false;
};

class Room : public Channel {
 public:
  explicit Room(Controls* controls) : controls_(*controls) {}

  static void Register(Server& server, Controls* controls) {
    server.AddChannel<Room>("room", controls)
        .Action("identity", [](Room& self) { return self.identity(); })
        .Action("stream", [](Room& self, std::string_view topic) { return self.StreamFrom(topic); })
        .Action("stop", &Room::StopStreaming)
        .Action("dismiss", [](Room& self) { self.Disconnect("go away"); })
        .Action("bounce", &Room::BounceAfterGate);
  }

  absl::Status Joined() override {
    if (!controls_.admit_joins) return Reject("closed");
    if (params().contains("greet")) HAWSER_RETURN_IF_ERROR(Transmit(param("greet")));
    if (params().contains("topic") && controls_.stream)
      HAWSER_RETURN_IF_ERROR(StreamFrom(param("topic")));
    if (!controls_.fail_joins) return absl::OkStatus();
    ++controls_.failed_joins;
    return absl::UnavailableError("the database is away");
  }

  void Left() override {
    if (params().contains("greet")) Transmit("bye").IgnoreError();
  }

 private:
  void BounceAfterGate() {
    controls_.at_gate = true;
    Eventually([&] { return controls_.gate_open.load(); });
    Disconnect("come back", /*reconnect=*/true);
  }

  Controls& controls_;
};

class ChannelTest : public ClientFixture {
 protected:
  void SetUp() override {
    server_.OnConnect([this](Handshake& client) {
      client.identity = client.metadata_value("user");
      const std::string token = client.metadata_value("authorization");
      if (token == "Bearer brief") client.expires = Clock::now() + std::chrono::seconds(2);
      if (token == "Bearer narrow") client.grants.channels.clear();
      if (token == "Bearer brief") client.grants.subscribe = {"private.>"};
      return controls_.admit_clients ? absl::OkStatus() : absl::UnauthenticatedError("not today");
    });
    Room::Register(server_, &controls_);
    ASSERT_OK(server_.Start({.listen = "127.0.0.1:0",
                             .http_listen = "127.0.0.1:0",
                             .admin_listen = "127.0.0.1:0",
                             .allow_topics = {"t", "unheard"}}));
    UseBroker(server_.address());
    options_.endpoint.metadata = {{"User", "ann"}};
    Connect();
  }

  Controls controls_;
  Server server_;
};

TEST_F(ChannelTest, ARejectedClientIsToldWhy) {
  controls_.admit_clients = false;
  const absl::Status status = Client::Connect(options_).status();
  EXPECT_EQ(status.code(), Code::kUnauthenticated);
  EXPECT_THAT(MessageOf(status), testing::EndsWith("not today"));
}

TEST_F(ChannelTest, ARenewalOutlastsFailuresAndEndsWhatIsNoLongerGranted) {
  client_.reset();
  EXPECT_NEXT(states_, "closed");
  std::atomic<int> asked = 0;
  options_.endpoint.token = [&]() -> absl::StatusOr<std::string> {
    if (++asked == 2) return absl::UnavailableError("the provider is away");
    return asked == 1 ? "brief" : "narrow";
  };
  Connect();
  ASSERT_OK(client_->Subscribe("private.*", heard_.handlers()).status());
  ASSERT_OK(client_->Subscribe("t", other_.handlers()).status());
  ASSERT_OK(client_->Join({"room", {{"greet", "hi"}}}, heard_.handlers()));
  EXPECT_NEXT(heard_, "told hi", "end PERMISSION_DENIED", "told bye", "end PERMISSION_DENIED");
  PeerPublishes("t", {"still here"});
  EXPECT_NEXT(other_, "still here");
  client_.reset();
  EXPECT_NEXT(states_, "closed");
  EXPECT_EQ(asked, 3);
}

TEST_F(ChannelTest, FlushReportsARefusalOnceAndCountsTheRest) {
  for (const char* topic : {"t", "secret", "t", "private", "t"}) {
    ASSERT_OK(client_->Publish(topic, ""));
  }
  EXPECT_THAT(MessageOf(client_->Flush()), testing::HasSubstr("secret"));
  ASSERT_OK(client_->Flush());
  EXPECT_EQ(client_->publish_counts().acknowledged, 3);
  EXPECT_EQ(client_->publish_counts().failed, 2);
}

TEST_F(ChannelTest, ActionsReturnResultsAndErrors) {
  ASSERT_OK(client_->Join({"room"}, {}));
  EXPECT_EQ(client_->Perform("room", "identity").value_or("failed"), "ann");
  ASSERT_OK(client_->Perform("room", "nothing", "",
                             [&](const auto& result) { heard_.Add(NameOf(result.status())); }));
  EXPECT_NEXT(heard_, "NOT_FOUND");
}

TEST_F(ChannelTest, AHandleIsFreeAfterARejectionButNotWhileJoined) {
  controls_.admit_joins = false;
  EXPECT_EQ(client_->Join({"room"}, {}).code(), Code::kPermissionDenied);
  controls_.admit_joins = true;
  ASSERT_OK(client_->Join({"room"}, {}));
  EXPECT_EQ(client_->Join({"room"}, {}).code(), Code::kAlreadyExists);
}

TEST_F(ChannelTest, AnInstanceGetsATopicOnlyWhileItStreamsIt) {
  ASSERT_OK(client_->Subscribe("t", other_.handlers()).status());
  ASSERT_OK(client_->Join({"room"}, heard_.handlers()));
  ASSERT_OK(client_->Perform("room", "stream", "t").status());
  PeerPublishes("t", {"1"});
  ASSERT_OK(client_->Perform("room", "stop", "t").status());
  PeerPublishes("t", {"2"});
  EXPECT_NEXT(other_, "1", "2");
  EXPECT_NEXT(heard_, "1");
}

TEST_F(ChannelTest, AReusedHandleGetsNothingFromTheInstanceThatLeft) {
  ASSERT_OK(client_->Join({"room", {{"greet", "first"}}}, heard_.handlers()));
  client_->Leave("room");
  ASSERT_OK(client_->Join({"room", {{"greet", "second"}}}, other_.handlers()));
  EXPECT_NEXT(heard_, "told first");
  EXPECT_NEXT(other_, "told second");
}

TEST_F(ChannelTest, InstancesThatShareATopicAllResumeIt) {
  ASSERT_OK(client_->Join({"room", {{"topic", "t"}}, "one"}, heard_.handlers()));
  ASSERT_OK(client_->Join({"room", {{"topic", "t"}}, "two"}, other_.handlers()));
  GoOffline();
  PeerPublishes("t", {"1", "2"});
  GoOnline();
  PeerPublishes("t", {"3"});
  EXPECT_NEXT(heard_, "1", "2", "3");
  EXPECT_NEXT(other_, "1", "2", "3");
}

TEST_F(ChannelTest, ATopicThatIsNotStreamedAgainIsAGap) {
  ASSERT_OK(client_->Join({"room", {{"topic", "t"}}}, heard_.handlers()));
  GoOffline();
  controls_.stream = false;
  GoOnline();
  EXPECT_NEXT(heard_, "gap t");
}

TEST_F(ChannelTest, ARefusedRejoinEndsTheInstance) {
  ASSERT_OK(client_->Join({"room"}, heard_.handlers()));
  GoOffline();
  controls_.admit_joins = false;
  GoOnline();
  EXPECT_NEXT(heard_, "end PERMISSION_DENIED");
}

TEST_F(ChannelTest, ARejoinOutlastsAnOutageAndMissesNothing) {
  ASSERT_OK(client_->Join({"room", {{"topic", "t"}}}, heard_.handlers()));
  GoOffline();
  controls_.fail_joins = true;
  PeerPublishes("t", {"1"});
  GoOnline();
  ASSERT_TRUE(Eventually([&] { return controls_.failed_joins >= 3; }));
  PeerPublishes("t", {"2"});
  controls_.fail_joins = false;
  ASSERT_TRUE(Eventually([&] { return client_->Perform("room", "identity").ok(); }));
  PeerPublishes("t", {"3"});
  EXPECT_NEXT(heard_, "1", "2", "3");
}

TEST_F(ChannelTest, AnInstanceThatIsLeftDuringAnOutageFreesItsHandle) {
  ASSERT_OK(client_->Join({"room", {{"topic", "t"}}}, heard_.handlers()));
  GoOffline();
  controls_.fail_joins = true;
  GoOnline();
  client_->Leave("room");
  controls_.fail_joins = false;
  ASSERT_OK(client_->Join({"room", {{"topic", "t"}}}, other_.handlers()));
  PeerPublishes("t", {"1"});
  EXPECT_NEXT(other_, "1");
  EXPECT_NEXT(heard_);
}

TEST_F(ChannelTest, CommandsThatAGoodbyeSaysDidNotRunAreSentAgain) {
  ASSERT_OK(peer_->Subscribe("t", heard_.handlers()).status());
  ASSERT_OK(client_->Join({"room"}, {}));
  ASSERT_OK(client_->Perform("room", "bounce", "", nullptr));
  ASSERT_TRUE(Eventually([&] { return controls_.at_gate.load(); }));
  proxy_.Swallow(Proxy::kToBroker);
  const std::string padding(1000, 'x');  // Far more than gRPC's own chatter.
  for (size_t i = 1; i <= 2; ++i) {
    ASSERT_OK(client_->Publish("t", std::to_string(i), {{"pad", padding}}, other_.acks()));
    ASSERT_TRUE(Eventually([&] { return proxy_.swallowed_bytes() > i * padding.size(); }));
  }
  controls_.gate_open = true;
  EXPECT_NEXT(other_, "at 1", "at 2");
  EXPECT_NEXT(heard_, "1", "2");
}

TEST_F(ChannelTest, ADismissalIsFinal) {
  ASSERT_OK(client_->Subscribe("t", other_.handlers()).status());
  ASSERT_OK(client_->Join({"room"}, heard_.handlers()));
  client_->Perform("room", "dismiss").IgnoreError();
  EXPECT_NEXT(states_, "closed");
  EXPECT_NEXT(heard_, "end ABORTED");
  EXPECT_NEXT(other_, "end ABORTED");
  EXPECT_THAT(MessageOf(client_->Publish("t", "")), testing::HasSubstr("go away"));
}

TEST_F(ChannelTest, ARejectedReconnectIsFinal) {
  ASSERT_OK(client_->Subscribe("t", heard_.handlers()).status());
  GoOffline();
  controls_.admit_clients = false;
  proxy_.Forward(broker_address_);
  EXPECT_NEXT(states_, "closed");
  EXPECT_NEXT(heard_, "end UNAUTHENTICATED");
}

}  // namespace
}  // namespace hawser::client
