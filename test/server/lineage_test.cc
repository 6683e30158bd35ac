#include "server/hub/lineage.h"

#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace hawser {
namespace {

// A server's messages, each known by the epoch that numbered it.
struct Branch {
  Lineage lineage() const { return {epoch, forks}; }

  uint64_t epoch = 1;
  std::vector<Position> forks;
  std::vector<uint64_t> messages;
};

// Each takes over from a random earlier one, with only some of the messages of its last epoch.
std::vector<Branch> Grow(std::mt19937& random) {
  std::vector<Branch> branches(1);
  for (uint64_t epoch = 2; epoch <= 8; ++epoch) {
    Branch& last = branches.back();
    last.messages.insert(last.messages.end(), random() % 4, last.epoch);
    Branch next = branches[random() % branches.size()];
    while (!next.messages.empty() && next.messages.back() == next.epoch && random() % 2 == 0) {
      next.messages.pop_back();
    }
    next.forks.push_back({next.epoch, next.messages.size()});
    next.epoch = epoch;
    branches.push_back(next);
  }
  return branches;
}

TEST(Lineage, ItKnowsEachOffsetsEpochAndHowMuchTwoServersHaveInCommon) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const std::vector<Branch> branches = Grow(random);
    const Branch& here = branches[random() % branches.size()];
    const Branch& there = branches[random() % branches.size()];
    for (uint64_t offset = 1; offset <= there.messages.size(); ++offset) {
      ASSERT_EQ(there.lineage().EpochOf(offset), there.messages[offset - 1]);
      const auto common = static_cast<uint64_t>(
          std::ranges::mismatch(here.messages, std::span(there.messages).first(offset)).in1 -
          here.messages.begin());
      ASSERT_EQ(here.lineage().Shared(there.lineage(), offset), common) << "round " << round;
    }
  }
}

TEST(Lineage, APositionOfAnotherLineageSharesNothing) {
  const std::vector<Position> forks = {{1, 10}};
  const Lineage lineage{2, forks};
  EXPECT_EQ(lineage.Shared({1, 7}), 7U);
  EXPECT_EQ(lineage.Shared({1, 12}), 10U);
  EXPECT_EQ(lineage.Shared({3, 0}), std::nullopt);
}

}  // namespace
}  // namespace hawser
