#include "test/soak/checker.h"

#include "base/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hawser::soak {
namespace {

using testing::HasSubstr;

class CheckerTest : public testing::Test {
 protected:
  static constexpr size_t kWindow = 8;

  void Acknowledge(Position position, uint32_t sequence) {
    checker_.Acknowledged("t", position, {0, sequence});
  }
  void Deliver(Position position, uint32_t sequence) {
    checker_.Delivered(subscription_, "t", position, Payload({0, sequence}));
  }
  void Restart() {
    checker_.ExpectHistoryLoss();
    checker_.Gap(subscription_, "t");
  }
  std::string Verdict() {
    checker_.Fail(checker_.CheckTails());
    return MessageOf(checker_.status());
  }

  Checker checker_{{"t"}, kWindow};
  const int subscription_ = checker_.AddSubscription("*");
};

TEST_F(CheckerTest, AcceptsHolesThatGapsAnnounce) {
  for (uint32_t i = 1; i <= 20; ++i) {
    Deliver({1, i}, i);
    Acknowledge({1, i}, i);
  }
  Acknowledge({1, 21}, 21);
  Restart();
  Deliver({2, 1}, 23);
  checker_.Gap(subscription_, "*");
  Acknowledge({2, 5}, 27);
  Deliver({2, 5}, 27);
  EXPECT_EQ(Verdict(), "");
}

TEST_F(CheckerTest, CatchesARepeat) {
  Deliver({1, 1}, 1);
  Deliver({1, 1}, 1);
  EXPECT_THAT(Verdict(), HasSubstr("repeated"));
}

TEST_F(CheckerTest, CatchesAStepBackEvenAfterAGap) {
  Restart();
  Deliver({1, 2}, 2);
  Restart();
  Deliver({1, 1}, 1);
  EXPECT_THAT(Verdict(), HasSubstr("reordered"));
}

TEST_F(CheckerTest, CatchesAMessageAtTwoPositions) {
  Deliver({1, 1}, 1);
  Deliver({1, 2}, 1);
  EXPECT_THAT(Verdict(), HasSubstr("published twice"));
}

TEST_F(CheckerTest, CatchesAPublishersMessagesOutOfOrder) {
  Deliver({1, 1}, 2);
  Deliver({1, 2}, 1);
  EXPECT_THAT(Verdict(), HasSubstr("out of order"));
}

TEST_F(CheckerTest, CatchesAMessageThatLandsLate) {
  Deliver({1, 1}, 1);
  Deliver({1, 2}, 3);
  Deliver({1, 3}, 2);
  EXPECT_THAT(Verdict(), HasSubstr("out of order"));
}

TEST_F(CheckerTest, CatchesAPublishThatFailsThoughTheLogIsSound) {
  checker_.PublishFailed(absl::UnknownError("cut"));
  EXPECT_THAT(Verdict(), HasSubstr("failed without a cause"));
}

TEST_F(CheckerTest, CatchesAMissingStart) {
  Deliver({1, 2}, 2);
  EXPECT_THAT(Verdict(), HasSubstr("hole"));
}

TEST_F(CheckerTest, CatchesASecondHoleAfterOneGap) {
  Restart();
  Deliver({1, 2}, 2);
  EXPECT_TRUE(checker_.status().ok());
  Deliver({1, 4}, 4);
  EXPECT_THAT(Verdict(), HasSubstr("hole"));
}

TEST_F(CheckerTest, CatchesANewEpochWithoutAGap) {
  Deliver({1, 1}, 1);
  Deliver({2, 2}, 2);
  EXPECT_THAT(Verdict(), HasSubstr("hole"));
}

TEST_F(CheckerTest, AcceptsAForkWithoutAGapButNotWithOne) {
  Deliver({1, 1}, 1);
  checker_.ExpectFork();
  Acknowledge({2, 3}, 3);
  Deliver({2, 2}, 2);
  Deliver({2, 3}, 3);
  EXPECT_EQ(Verdict(), "");
  checker_.Gap(subscription_, "t");
  EXPECT_THAT(Verdict(), HasSubstr("Gap without a cause"));
}

TEST_F(CheckerTest, CatchesARollbackThatPassesForAFork) {
  Deliver({1, 1}, 1);
  checker_.ExpectFork();
  Deliver({2, 2}, 3);
  Acknowledge({2, 1}, 2);
  EXPECT_THAT(Verdict(), HasSubstr("a fork undid"));
}

TEST_F(CheckerTest, CatchesAReturnToAnEarlierEpoch) {
  Deliver({1, 1}, 1);
  Restart();
  Deliver({2, 1}, 2);
  Restart();
  Deliver({1, 2}, 3);
  EXPECT_THAT(Verdict(), HasSubstr("earlier epoch"));
}

TEST_F(CheckerTest, CatchesAMissingTail) {
  Deliver({1, 1}, 1);
  Acknowledge({1, 2}, 2);
  EXPECT_THAT(Verdict(), HasSubstr("missing tail"));
}

TEST_F(CheckerTest, CatchesADeliveryThatContradictsAnAcknowledgement) {
  Acknowledge({1, 1}, 1);
  Deliver({1, 1}, 2);
  EXPECT_THAT(Verdict(), HasSubstr("two messages"));
}

TEST_F(CheckerTest, CatchesAnAcknowledgementThatContradictsADelivery) {
  Deliver({1, 1}, 2);
  Acknowledge({1, 1}, 1);
  EXPECT_THAT(Verdict(), HasSubstr("two messages"));
}

TEST_F(CheckerTest, CatchesANewEpochWithoutACause) {
  Acknowledge({1, 1}, 1);
  Acknowledge({2, 1}, 2);
  EXPECT_THAT(Verdict(), HasSubstr("epoch without a cause"));
}

TEST_F(CheckerTest, CatchesAGapOnATopicThatCouldHaveResumed) {
  checker_.Gap(subscription_, "t");
  EXPECT_THAT(Verdict(), HasSubstr("Gap without a cause"));
}

TEST_F(CheckerTest, CatchesAGapOnAPatternThatCouldHaveResumed) {
  checker_.Gap(subscription_, "*");
  EXPECT_THAT(Verdict(), HasSubstr("Gap without a cause"));
}

TEST_F(CheckerTest, CatchesDamage) {
  checker_.Delivered(subscription_, "t", {1, 1}, Payload({0, 1}) + "x");
  EXPECT_THAT(Verdict(), HasSubstr("damaged"));
}

TEST_F(CheckerTest, CatchesAStrayTopic) {
  checker_.Delivered(subscription_, "t.u", {1, 1}, Payload({0, 1}));
  EXPECT_THAT(Verdict(), HasSubstr("not subscribed"));
}

TEST_F(CheckerTest, CatchesALagBeyondItsWindow) {
  for (uint32_t i = 1; i <= kWindow + 1; ++i) Acknowledge({1, i}, i);
  Deliver({1, 1}, 1);
  EXPECT_THAT(Verdict(), HasSubstr("too far"));
}

}  // namespace
}  // namespace hawser::soak
