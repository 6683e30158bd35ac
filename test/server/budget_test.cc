#include "server/budget/budget.h"

#include <deque>
#include <random>

#include "gtest/gtest.h"
#include "server/budget/plan.h"

namespace hawser {
namespace {

constexpr size_t kGiB = 1024 * kMiB;

TEST(Budget, RandomChargesNeverPassItAndAllComeBack) {
  std::mt19937 random(1);
  Budget budget(kMiB);
  {
    std::vector<std::shared_ptr<Budget::Account>> accounts(300);
    for (auto& account : accounts) account = budget.Open();
    std::deque<Charge> charges;
    for (int i = 0; i < 3'000; ++i) charges.emplace_back(accounts[random() % accounts.size()]);
    size_t sum = 0;
    for (int i = 0; i < 100'000; ++i) {
      Charge& charge = charges[random() % charges.size()];
      const size_t before = charge.bytes();
      const size_t wanted = random() % (size_t{1} << (random() % 20));
      const bool granted = charge.Resize(wanted).ok();
      ASSERT_TRUE(granted || wanted > before) << "shrinking always works";
      ASSERT_EQ(charge.bytes(), granted ? wanted : before);
      sum += charge.bytes() - before;
      ASSERT_EQ(budget.used(), sum);
      ASSERT_LE(sum, kMiB);
    }
  }
  EXPECT_EQ(budget.used(), 0U);
}

TEST(Budget, HoweverTheGreedyTakeTurnsANewcomerHasAShare) {
  std::mt19937 random(2);
  for (const size_t greedy : {1, 10, 200, 1'000}) {
    for (const size_t at_once : {size_t{1}, greedy}) {
      Budget budget(256 * kMiB);
      std::deque<Charge> charges;
      while (charges.size() < greedy) {
        std::vector<Charge*> growing(at_once);
        for (Charge*& charge : growing) charge = &charges.emplace_back(budget.Open());
        while (!growing.empty()) {
          const auto next = growing.begin() + static_cast<int>(random() % growing.size());
          if (!(*next)->Resize((*next)->bytes() + 1 + random() % 8192).ok()) growing.erase(next);
        }
      }
      for (const Charge& charge : charges) EXPECT_LE(charge.bytes(), 64 * kMiB);
      EXPECT_GE(budget.share(), 256 * kMiB / 25 / greedy) << greedy << " with " << at_once;
    }
  }
}

TEST(Plan, TheDefaultsFitAnyMemoryAndUseMostOfIt) {
  std::mt19937 random(3);
  for (int i = 0; i < 300; ++i) {
    const Machine machine{(256 * kMiB + random() % (256 * kMiB)) << (random() % 8),
                          0.5 * static_cast<double>(1 + random() % 128), 1'000'000};
    const bool web = i % 3 == 0 && machine.memory >= 384 * kMiB;
    const Options fitted = FitTo(
        machine, {.web_listen = web ? "[::]:1" : "", .tls_cert = i % 2 == 0 ? "" : "cert.pem"});
    ASSERT_LE(MemoryBudget(fitted), machine.memory);
    if (machine.memory < 16 * kGiB) {
      ASSERT_GE(MemoryBudget(fitted), machine.memory / 8 * 7);
    }
    ASSERT_GE(fitted.io_threads, 1);
  }
}

TEST(Plan, WithPlentyOfMemoryEachBudgetHasItsDocumentedSize) {
  const Options fitted = FitTo({24 * kGiB, 8, 100'000}, {});
  EXPECT_EQ(fitted.max_queue_size, 256 * kMiB);
  EXPECT_EQ(fitted.max_pending_total, 512 * kMiB);
  EXPECT_EQ(fitted.history_size, 256 * kMiB);
  EXPECT_EQ(fitted.max_state_size, 6 * kGiB);
  EXPECT_EQ(fitted.max_transport_memory, 2 * kGiB);
  EXPECT_EQ(fitted.max_connections, 100'000);
  EXPECT_EQ(fitted.io_threads, 4);
}

TEST(Plan, StateGrowsWithTheMachine) {
  for (const size_t memory : {4 * kGiB, 16 * kGiB, 64 * kGiB, 256 * kGiB}) {
    for (const int descriptors : {1'000, 1'000'000}) {
      const size_t state = FitTo({memory, 8, descriptors}, {}).max_state_size;
      EXPECT_GE(state, memory / 12) << descriptors;
      EXPECT_LE(state, memory / 4) << descriptors;
    }
  }
}

TEST(Plan, WhatIsSetStandsAndTheRestMakesRoom) {
  const Machine machine{2 * kGiB, 2, 1'000'000};
  const Options fitted = FitTo(machine, {.max_connections = 10'000, .history_size = 512 * kMiB});
  EXPECT_EQ(fitted.history_size, 512 * kMiB);
  EXPECT_EQ(fitted.max_connections, 10'000);
  EXPECT_LE(MemoryBudget(fitted), machine.memory);
  EXPECT_LE(MemoryBudget(FitTo(machine, {.max_memory = kGiB})), kGiB);
}

}  // namespace
}  // namespace hawser
