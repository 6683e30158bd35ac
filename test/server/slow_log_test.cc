#include "server/outcomes/slow_log.h"

#include <algorithm>

#include "base/logging.h"
#include "gtest/gtest.h"
#include "server/executor/lanes.h"

namespace hawser {
namespace {

using namespace std::chrono_literals;
using Trouble = SlowLog::Trouble;

class SlowLogTest : public testing::Test {
 protected:
  SlowLogTest() { SetLogLevel(LogLevel::kError); }

  void Add(const StepKind& action, Trouble trouble, uint64_t connection) {
    log_.Add(action, trouble, now_, [&] {
      ++described_;
      return SlowLog::Entry{.kind = &action, .connection = connection};
    });
  }
  int64_t CountOf(uint64_t connection) const {
    return std::ranges::count(log_.Read(), connection, &SlowLog::Entry::connection);
  }

  Lane lane_{false, 1};
  const StepKind speak_{"chat", "speak", lane_, 0};
  const StepKind report_{"admin", "report", lane_, 1};
  SlowLog log_;
  Time now_ = Time() + 1h;
  int described_ = 0;
};

TEST_F(SlowLogTest, AFloodCostsNoMoreThanItsAllowance) {
  for (int i = 0; i < 10'000; ++i) Add(speak_, Trouble::kRefused, 1);
  EXPECT_EQ(described_, SlowLog::kEntriesPerPeriod);
}

TEST_F(SlowLogTest, AFloodPushesOutNeitherAnotherActionNorAnotherKindOfTrouble) {
  Add(report_, Trouble::kRefused, 1);
  Add(speak_, Trouble::kSlow, 2);
  for (int i = 0; i < 5'000; ++i, now_ += 100ms) Add(speak_, Trouble::kRefused, 3 + i);
  EXPECT_EQ(log_.Read().size(), SlowLog::kEntriesKept);
  EXPECT_EQ(CountOf(1), 1);
  EXPECT_EQ(CountOf(2), 1);
  EXPECT_EQ(CountOf(3), 0);
  EXPECT_EQ(CountOf(5'002), 1);
}

}  // namespace
}  // namespace hawser
