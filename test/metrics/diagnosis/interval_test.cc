#include "metrics/interval.h"

#include "gtest/gtest.h"

namespace hawser {
namespace {

TEST(Quantile, InterpolatesWithinABucket) {
  Histogram histogram;
  EXPECT_EQ(Quantile(histogram.Read(), 0.5), 0);
  histogram.Observe(std::chrono::milliseconds(70), 100);
  EXPECT_DOUBLE_EQ(Quantile(histogram.Read(), 0.5), 0.075);
}

TEST(Interval, AJamInWhichNothingFinishesStillShowsAWait) {
  const Snapshot first;
  Snapshot last{.time = first.time + std::chrono::seconds(1)};
  last.executor.oldest_wait = 7;
  last.executor.running = {{.age = 9}};
  EXPECT_EQ(Interval(first, last).WaitP99(), 7);
  EXPECT_EQ(Interval(first, last).ReplyP99(), 9);
  last.backplane.oldest_wait = 8;
  EXPECT_EQ(Interval(first, last).WaitP99(), 8);
}

}  // namespace
}  // namespace hawser
