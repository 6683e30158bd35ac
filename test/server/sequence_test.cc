#include "server/channel/rails/sequence.h"

#include <algorithm>
#include <array>
#include <latch>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

namespace hawser::rails {
namespace {

TEST(SequenceTest, TasksRunOneAtATimeAndInOrderWhoeverEndsAHold) {
  constexpr int kEach = 500;
  Sequence sequence;
  std::array<std::vector<int>, 2> done;
  std::vector<std::jthread> holders;
  bool held = false;
  const auto add_all = [&](std::vector<int>& to) {
    for (int i = 0; i < kEach; ++i) {
      sequence.Add([&, i] {
        EXPECT_FALSE(held);
        to.push_back(i);
        if (i % 50 != 0) return;
        held = true;
        holders.emplace_back([&, hold = sequence.Hold(nullptr)]() mutable {
          held = false;
          hold.reset();
        });
      });
    }
  };
  {
    const std::jthread other(add_all, std::ref(done[0]));
    add_all(done[1]);
  }
  std::latch over(1);
  sequence.Add([&] { over.count_down(); });
  over.wait();
  holders.clear();
  for (const std::vector<int>& each : done) {
    EXPECT_EQ(each.size(), kEach);
    EXPECT_TRUE(std::ranges::is_sorted(each));
  }
}

}  // namespace
}  // namespace hawser::rails
