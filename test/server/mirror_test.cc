#include "server/hub/mirror.h"

#include "gtest/gtest.h"
#include "test/server/hub_world.h"

namespace hawser {
namespace {

// The hub has a@1 when its copy comes into doubt. The log then goes on under another epoch.
class DoubtTest : public testing::Test {
 protected:
  static constexpr uint64_t kOld = 7;
  static constexpr uint64_t kNew = 8;

  DoubtTest() {
    Append({kOld, 1}, kInOrder, Mirror::Copy::kLeftOver);
    EXPECT_TRUE(by_name_.Add("a").ok() && by_pattern_.Add("*").ok());
    by_name_.Drain();
    mirror_.Doubt(topic_);
  }

  bool Append(Position position, Mark mark, Mirror::Copy copy = Mirror::Copy::kInDoubt) {
    const Publication publication{.topic = "a"};
    Wakeups wakeups;
    return mirror_.Append(topic_, {&publication, 1}, "", position, mark, copy, fake_now, wakeups);
  }

  // Learns where the epochs part, and gets the messages from there up to `head` late.
  void CatchUp(uint64_t fork, uint64_t head) {
    Wakeups wakeups;
    const std::vector<Position> forks = {{kOld, fork}};
    mirror_.Adopt(topic_, {kNew, forks}, head, Mirror::Copy::kInDoubt, wakeups);
    for (uint64_t offset = fork + 1; offset <= head; ++offset) {
      EXPECT_TRUE(Append({kNew, offset}, Mark()));
    }
    mirror_.Trust(topic_, wakeups);
  }

  static constexpr Mark kInOrder{.timeline = 1};
  World world_;
  Mirror& mirror_ = world_.hub.mirror();
  const Mirror::Ref topic_ = mirror_.Pin("a");
  Reader by_name_{world_};
  Reader by_pattern_{world_};
};

TEST_F(DoubtTest, APatternGetsEachRunAsItIsReadAndAReaderOnceTheCopyHasCaughtUp) {
  EXPECT_FALSE(Append({kNew, 2}, kInOrder));
  EXPECT_EQ(by_pattern_.Drain(), Events{"a@2"});
  EXPECT_EQ(by_name_.Drain(), Events{});
  CatchUp(1, 2);
  EXPECT_TRUE(Append({kNew, 3}, kInOrder, Mirror::Copy::kInStep));
  EXPECT_EQ(by_pattern_.Drain(), Events{"a@3"});
  EXPECT_EQ(by_name_.Drain(), (Events{"a@2", "a@3"}));
}

TEST_F(DoubtTest, ARollbackIsOneGapForEither) {
  Append({kNew, 1}, kInOrder);
  CatchUp(0, 1);
  EXPECT_EQ(by_pattern_.Drain(), (Events{"gap a@0", "a@1"}));
  EXPECT_EQ(by_name_.Drain(), (Events{"gap a@0", "a@1"}));
}

TEST_F(DoubtTest, WhatOnlyHistoryHadIsAGapForAPattern) {
  CatchUp(1, 3);
  EXPECT_EQ(by_pattern_.Drain(), Events{"gap a@3"});
  EXPECT_EQ(by_name_.Drain(), (Events{"a@2", "a@3"}));
}

TEST_F(DoubtTest, APatternThatBeginsMeanwhileGetsNothingFromBeforeIt) {
  Append({kNew, 2}, kInOrder);
  Reader late(world_);
  ASSERT_TRUE(late.Add("*").ok());
  Append({kNew, 3}, kInOrder);
  CatchUp(1, 3);
  EXPECT_EQ(late.Drain(), Events{"a@3"});
}

TEST_F(DoubtTest, GoingFromThePatternToTheNameRepeatsNothing) {
  Append({kNew, 2}, kInOrder);
  ASSERT_TRUE(by_pattern_.Add("a").ok());
  by_pattern_.Remove("*");
  Append({kNew, 3}, kInOrder);
  CatchUp(1, 3);
  Append({kNew, 4}, kInOrder, Mirror::Copy::kInStep);
  EXPECT_EQ(by_pattern_.Drain(), (Events{"a@2", "from a@2", "a@3", "a@4"}));
}

TEST_F(DoubtTest, GoingFromTheNameToAPatternIsAGapForWhatWasStillToCome) {
  Append({kNew, 2}, kInOrder);
  ASSERT_TRUE(by_name_.Add("*").ok());
  by_name_.Remove("a");
  Append({kNew, 3}, kInOrder);
  CatchUp(1, 3);
  EXPECT_EQ(by_name_.Drain(), (Events{"gap a@2", "a@3"}));
}

}  // namespace
}  // namespace hawser
