#ifndef HAWSER_TEST_SERVER_MODEL_DEPLOYMENT_H_
#define HAWSER_TEST_SERVER_MODEL_DEPLOYMENT_H_

#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "server/app/core.h"
#include "server/budget/plan.h"
#include "server/codec/protobuf/parse.h"
#include "test/server/support.h"
#include "test/soak/redis_server.h"

namespace hawser {

// A client whose socket is the test.
class TestStream {
 public:
  TestStream(Core& core, std::shared_ptr<ReadyList> ready)
      : connection_(core.dispatcher.Connect({}, std::move(ready))) {}
  TestStream(const TestStream&) = delete;
  TestStream& operator=(const TestStream&) = delete;
  ~TestStream() { connection_->OnStreamGone(); }

  void Send(const v1::ClientFrame& frame) {
    connection_->Receive(protobuf::ParseClientFrame(Bytes::Copy(frame.SerializeAsString()), {}));
  }

  // It may be empty.
  v1::ServerFrame Read(size_t frame_size = Outbox::kFrameSize) {
    Parcels parcels;
    connection_->framer().Take(parcels, frame_size, Clock::now());
    return Decode(parcels);
  }

  // Sends the frame with an id in each command, and returns the replies. It drops other events.
  std::vector<v1::Reply> Call(v1::ClientFrame frame) {
    for (v1::Command& command : *frame.mutable_commands()) command.set_id(1);
    Send(frame);
    std::vector<v1::Reply> replies;
    HAWSER_CHECK(Eventually([&] {
      for (const v1::ServerFrame read = Read(); const v1::Event& event : read.events()) {
        if (event.has_reply()) replies.push_back(event.reply());
      }
      return std::ssize(replies) == frame.commands_size();
    }));
    return replies;
  }

 private:
  const std::shared_ptr<Connection> connection_;
};

inline v1::Publication& AddPublish(v1::ClientFrame& frame, const std::string& topic,
                                   const std::string& data) {
  v1::Publication& publication = *frame.add_commands()->mutable_publish();
  publication.set_topic(topic);
  publication.set_data(data);
  return publication;
}

// One lone broker's core, or two on a Redis if the parameter is true.
class Deployment : public testing::TestWithParam<bool> {
 protected:
  void Start(Options options = {}) {
    if (GetParam()) {
      ASSERT_TRUE(redis_.emplace().Start().ok());
      options.redis = "redis://" + redis_->address();
    }
    options_.Replace(FitTo({4096 * kMiB, 2, 1000}, options));
    credentials_.emplace(*options_);
    for (int i = 0; i < (GetParam() ? 2 : 1); ++i) {
      cores_.emplace_back(options_, Gatekeeper::Policy(),
                          GetParam() ? std::optional(*redis::Config::From(*options_, *credentials_))
                                     : std::nullopt);
    }
  }

  void TearDown() override {
    const Time deadline = Clock::now() + std::chrono::seconds(30);
    for (Core& core : cores_) {
      EXPECT_TRUE(core.registry.AwaitEmpty(deadline));
      EXPECT_TRUE(core.executor.AwaitIdle(deadline));
    }
    ready_->Close();
  }

  // To any of the brokers.
  std::unique_ptr<TestStream> Connect(std::mt19937& random) {
    return std::make_unique<TestStream>(cores_[random() % cores_.size()], ready_);
  }

 private:
  std::optional<soak::RedisServer> redis_;
  const std::shared_ptr<ReadyList> ready_ = std::make_shared<ReadyList>([] {});
  LiveOptions options_{{}};
  std::optional<Credentials> credentials_;
  std::deque<Core> cores_;
};

inline std::string NameOfLog(const testing::TestParamInfo<bool>& info) {
  return info.param ? "OnRedis" : "InMemory";
}

}  // namespace hawser

#endif  // HAWSER_TEST_SERVER_MODEL_DEPLOYMENT_H_
