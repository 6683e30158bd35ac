#include "server/listeners/grpc/late_reads.h"

#include "gtest/gtest.h"

namespace hawser {
namespace {

class LateReadsTest : public testing::Test {
 protected:
  LateReadsTest() {
    for (int i = 0; i < 3; ++i) reads_.Add([this] { ++started_; });
    reads_.FallDue(now_);
  }

  LateReads reads_;
  int started_ = 0;
  const Time now_ = Clock::now();
};

TEST_F(LateReadsTest, TheyStartAfterAnEmptyPollForEach) {
  for (const bool got_event : {false, true, true, false}) {
    EXPECT_TRUE(reads_.CountPoll(got_event, now_));
  }
  EXPECT_EQ(started_, 0);
  EXPECT_TRUE(reads_.CountPoll(false, now_));
  EXPECT_EQ(started_, 3);
  EXPECT_TRUE(reads_.empty());
  EXPECT_FALSE(reads_.CountPoll(false, now_));
}

TEST_F(LateReadsTest, NoneWaitsThroughASecondRound) {
  reads_.Add([this] { ++started_; });
  reads_.FallDue(now_);
  EXPECT_EQ(started_, 3);
  EXPECT_FALSE(reads_.empty());
}

TEST_F(LateReadsTest, TheyStartEvenIfNoPollIsEverEmpty) {
  reads_.CountPoll(true, now_ + std::chrono::milliseconds(1));
  EXPECT_EQ(started_, 3);
}

}  // namespace
}  // namespace hawser
