#include "server/log/redis/publisher.h"

#include "base/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/server/redis/fake_redis.h"

namespace hawser::redis {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class PublisherTest : public FakeRedisTest {
 protected:
  void Start(size_t partitions = 1) {
    Open(partitions);
    for (PartitionLink& link : links_) publisher_.AddPartition(link);
  }

  // Until all has settled.
  void Settle() {
    for (int turn = 0; turn < 20; ++turn) {
      Turn();
      publisher_.Work();
    }
  }

  // Each outcome is "TOPIC@OFFSET", or the error.
  void Publish(const Words& topics, uint64_t flow = 0, size_t size = 1) {
    const std::string data(size, 'x');
    std::deque<Publication> publications;
    std::vector<MessageLog::Group> groups;
    for (const std::string& topic : topics) {
      groups.push_back(
          {{&publications.emplace_back(Publication{.topic = topic, .data = data}), 1}});
    }
    Publisher::Requests one;
    one.emplace_back(std::move(groups), MessageLog::Source{.flow = flow},
                     [this, topics](std::span<const MessageLog::Group> done, Wakeups& /*wakeups*/) {
                       for (size_t i = 0; i < done.size(); ++i) {
                         const absl::StatusOr<Position>& result = done[i].result;
                         outcomes_.push_back(result.ok()
                                                 ? fmt::format("{}@{}", topics[i], result->offset)
                                                 : MessageOf(result.status()));
                       }
                     });
    publisher_.Add(std::move(one));
  }
  Words Outcomes() {
    Settle();
    return std::exchange(outcomes_, {});
  }

  static std::string TopicIn(size_t partition) {
    std::string topic = "t";
    while (PartitionOf(topic, kClusterPartitions) != partition) topic += 't';
    return topic;
  }

  Publisher publisher_;
  Words outcomes_;
};

TEST_F(PublisherTest, WhatGathersWhileAScriptIsOutSharesTheNext) {
  Start();
  a_.frozen = true;
  Publish({"x"}, 1);
  Settle();
  Publish({"y"}, 2);
  Publish({"x", "z"}, 1);
  EXPECT_THAT(Outcomes(), IsEmpty());
  a_.frozen = false;
  EXPECT_THAT(Outcomes(), ElementsAre("x@1", "y@1", "x@2", "z@1"));
  EXPECT_THAT(a_.scripts, ElementsAre(Words{"x"}, Words{"y", "x", "z"}));
}

TEST_F(PublisherTest, ALoneMessageDoesNotWaitForAnotherFlowsBulk) {
  Start();
  Publish(Words(100, "bulk"), 1, 100 * kKiB);
  Publish({"lone"}, 2);
  EXPECT_EQ(Outcomes().front(), "lone@1");
  EXPECT_GT(a_.scripts.size(), 3U);
  EXPECT_THAT(a_.scripts.front(), Contains("lone"));
}

TEST_F(PublisherTest, ARequestWithoutAFlowIsOneScriptHoweverLarge) {
  Start();
  Publish(Words(100, "bulk"), 0, 100 * kKiB);
  EXPECT_EQ(Outcomes().back(), "bulk@100");
  EXPECT_EQ(a_.scripts.size(), 1U);
}

TEST_F(PublisherTest, ItStopsWritingWhileItHasNotReadWhatItWrote) {
  Start();
  a_.growth = 1;
  for (int i = 0; i < 4; ++i) {
    Publish({"x"});
    Settle();
  }
  EXPECT_THAT(Outcomes(), ElementsAre("x@1", "x@2"));
}

TEST_F(PublisherTest, AFullServerFailsOnlyThatPublish) {
  Start();
  a_.refusal = "OOM command not allowed";
  Publish({"x"});
  EXPECT_THAT(Outcomes(), ElementsAre(HasSubstr("out of memory (maxmemory); the message was not")));
  Publish({"x"});
  EXPECT_THAT(Outcomes(), ElementsAre("x@1"));
  EXPECT_EQ(links_[0].openings(), 1U);
}

TEST_F(PublisherTest, AScriptThatIsLostIsInDoubtAndTheNextIsNot) {
  Start();
  a_.frozen = true;
  Publish({"x"}, 1);
  Settle();
  Publish({"y"}, 1);
  network_.servers.erase("a:1");
  EXPECT_THAT(Outcomes(), ElementsAre(HasSubstr("may or may not"), HasSubstr("was not published")));
  EXPECT_THAT(MessageOf(links_[0].outage()), HasSubstr("Redis at a:1: connection refused"));
}

class RedirectTest : public PublisherTest, public testing::WithParamInterface<std::string> {};

TEST_P(RedirectTest, APublishIsSentAgainAndIsNotOvertaken) {
  Start(kClusterPartitions);
  const std::string topic = TopicIn(0);
  a_.frozen = true;
  Publish({topic}, 1);
  Settle();
  Publish({topic}, 1);
  a_.frozen = false;
  a_.refusal = GetParam() + " 682 b:1";
  EXPECT_THAT(Outcomes(), ElementsAre(topic + "@1", topic + "@2"));
  EXPECT_THAT(a_.scripts, IsEmpty());
  EXPECT_EQ(b_.asked > 0, GetParam() == "ASK");
  EXPECT_EQ(links_[0].outage(), absl::OkStatus());
}

INSTANTIATE_TEST_SUITE_P(, RedirectTest, testing::Values("MOVED", "ASK"));

TEST_F(PublisherTest, OneShardsOutageFailsOnlyItsTopics) {
  Start(kClusterPartitions);
  network_.servers.erase("a:1");
  Settle();
  Publish({TopicIn(0), TopicIn(1)});
  EXPECT_THAT(Outcomes(), ElementsAre(HasSubstr("was not published"), TopicIn(1) + "@1"));
}

TEST_F(PublisherTest, AFlowIsAnsweredInOrderThoughItsShardsAreNot) {
  Start(kClusterPartitions);
  a_.frozen = true;
  Publish({TopicIn(0)}, 1);
  Publish({TopicIn(1)}, 1);
  publisher_.After(1, [this] { outcomes_.emplace_back("after"); });
  Publish({TopicIn(2)}, 2);
  EXPECT_THAT(Outcomes(), ElementsAre(TopicIn(2) + "@1"));
  a_.frozen = false;
  EXPECT_THAT(Outcomes(), ElementsAre(TopicIn(0) + "@1", TopicIn(1) + "@1", "after"));
}

TEST_F(PublisherTest, PublishesWaitOutAFailoverAndGoToTheNewPrimary) {
  Start();
  routes_[0] = absl::AbortedError("the sentinels are replacing the primary");
  Publish({"x"});
  EXPECT_THAT(Outcomes(), IsEmpty());
  routes_[0] = "b:1";
  EXPECT_THAT(Outcomes(), ElementsAre("x@1"));
  EXPECT_THAT(a_.scripts, IsEmpty());
}

TEST_F(PublisherTest, AServerThatWorksIsKeptWhileNoSentinelAnswers) {
  Start();
  routes_[0] = absl::UnavailableError("no sentinel names the primary");
  Publish({"x"});
  EXPECT_THAT(Outcomes(), ElementsAre("x@1"));
}

TEST_F(PublisherTest, AReplicaIsAnOutage) {
  a_.role = "slave";
  Start();
  Publish({"x"});
  EXPECT_THAT(Outcomes(), ElementsAre(HasSubstr("it is a replica")));
}

}  // namespace
}  // namespace hawser::redis
