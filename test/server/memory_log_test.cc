#include <map>
#include <random>

#include "gtest/gtest.h"
#include "server/hub/hub_past.h"
#include "server/log/memory/receipt_table.h"

namespace hawser {
namespace {

constexpr int64_t kWindow = 1'000;

class ReceiptTableTest : public testing::Test {
 protected:
  // Returns OK with no position if it is published.
  absl::StatusOr<Position> Try(const Claim& claim) {
    absl::StatusOr<Position> outcome = Position();
    table_.With(claim.id, now_, [&](Receipt& receipt, int64_t horizon) {
      if (receipt.Stops(claim, horizon)) {
        outcome = receipt.Verdict(claim, horizon);
      } else {
        receipt.Add(claim, {7, claim.first + 100});
      }
    });
    return outcome;
  }
  bool IsDuplicate(uint64_t sender, uint64_t key) {
    return Try({{sender, {key, sender}}}).value() != Position();
  }
  Claim Numbered(uint64_t first, uint32_t count, uint32_t stream = 1,
                 int64_t first_sent = 0) const {
    return {.id = {9, {9, 9}},
            .stream = stream,
            .count = count,
            .first = first,
            .first_sent = first_sent};
  }

  ReceiptTable table_{std::chrono::milliseconds(kWindow), 64 * kKiB};
  int64_t now_ = 1'000'000;
};

TEST_F(ReceiptTableTest, AKeyIsKnownForExactlyTheWindowAfterItsMessage) {
  std::mt19937 random(1);
  std::map<std::pair<uint64_t, uint64_t>, int64_t> published;
  for (int i = 0; i < 50'000; ++i) {
    now_ += static_cast<int64_t>(random() % 20);
    const std::pair<uint64_t, uint64_t> key(random() % 4, random() % 30);
    const bool known = published.contains(key) && now_ - published[key] <= kWindow;
    ASSERT_EQ(IsDuplicate(key.first, key.second), known) << i;
    if (!known) published[key] = now_;
    if (random() % 50 == 0) table_.Sweep(now_);
  }
  EXPECT_EQ(table_.evictions(), 0U);
  for (int round = 0; round < 2; ++round) EXPECT_FALSE(table_.Sweep(now_ + kWindow + 1));
  EXPECT_EQ(table_.bytes(), 0U);
}

TEST_F(ReceiptTableTest, AFloodStaysInTheBudgetAndCostsOnlyItsSenderItsOldest) {
  for (uint64_t key = 0; key < 20; ++key) ASSERT_FALSE(IsDuplicate(1, key));
  for (uint64_t key = 0; key < 10'000; ++key) {
    ASSERT_FALSE(IsDuplicate(2, key));
    ASSERT_LE(table_.bytes(), 64 * kKiB);
  }
  for (uint64_t key = 0; key < 20; ++key) EXPECT_TRUE(IsDuplicate(1, key));
  EXPECT_TRUE(IsDuplicate(2, 9'900));
  EXPECT_FALSE(IsDuplicate(2, 0));
  EXPECT_GT(table_.evictions(), 9'000U);
}

TEST_F(ReceiptTableTest, WhatWasPassedOverIsRefusedAndAnEarlierStreamIsShutOut) {
  const int64_t sent = now_;
  ASSERT_EQ(Try(Numbered(1, 3)).value(), Position());
  ASSERT_EQ(Try(Numbered(5, 1)).value(), Position());
  EXPECT_EQ(Try(Numbered(2, 1, 2, sent)).value(), (Position{7, 102}));
  EXPECT_TRUE(absl::IsAborted(Try(Numbered(4, 1, 2, sent)).status()));
  EXPECT_EQ(Try(Numbered(6, 1, 2, sent)).value(), Position());
  EXPECT_TRUE(absl::IsFailedPrecondition(Try(Numbered(7, 1, 1)).status()));
}

TEST_F(ReceiptTableTest, WhatMayHaveBeenForgottenIsUnknownAndIsNotPublishedAgain) {
  const int64_t sent = now_;
  ASSERT_EQ(Try(Numbered(1, 1)).value(), Position());
  now_ += kWindow + 1;
  EXPECT_TRUE(absl::IsUnknown(Try(Numbered(1, 1, 2, sent)).status()));

  const int64_t sent_later = now_;
  ASSERT_EQ(Try(Numbered(2, 1, 2, sent_later)).value(), Position());
  for (uint64_t key = 0; key < 1'000; ++key) IsDuplicate(9, key + 10);
  EXPECT_TRUE(absl::IsUnknown(Try(Numbered(2, 1, 3, sent_later)).status()));
}

// A page looks at a bounded number of topics, so the count of pages shows how many were looked at.
TEST(HubPast, ANarrowPatternDoesNotLookAtEveryTopic) {
  Backlog backlog{kMiB};
  Hub hub({.history_size = 1024 * kMiB, .history_ttl = std::chrono::hours(1)}, backlog);
  Wakeups wakeups;
  for (int i = 0; i < 60'000; ++i) {
    const std::string topic = fmt::format("zone{}.{}.at", i % 3, i / 3);
    const Publication publication{.topic = topic};
    hub.Publish({&publication, 1}, "", Clock::now(), wakeups);
  }
  hub.frontier().Pause([](const Marks& /*settled*/) {});
  const auto read = [&](const char* pattern) {
    HubPast past(hub, {pattern, Last{1}, hub.frontier().settled()});
    std::pair<size_t, size_t> pages_and_messages;
    for (bool more = true; more; ++pages_and_messages.first) {
      past.Next(1024 * kMiB, [&](const PastReader::Page& page) {
        more = page.rest.has_value();
        pages_and_messages.second += page.entries.size();
      });
    }
    return pages_and_messages;
  };
  EXPECT_EQ(read("zone1.777.*"), std::pair(size_t{1}, size_t{1}));
  EXPECT_EQ(read("*.777.at"), std::pair(size_t{1}, size_t{3}));
  EXPECT_EQ(read("*.*.at"), std::pair(size_t{15}, size_t{60'000}));
}

}  // namespace
}  // namespace hawser
