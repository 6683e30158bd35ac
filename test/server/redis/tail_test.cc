#include "server/log/redis/tail.h"

#include <random>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/server/redis/fake_network.h"

namespace hawser::redis {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Entries = std::vector<std::string>;

// A batch's entries.
Entries BatchOf(uint64_t timeline, uint64_t number, const std::vector<std::string>& pieces,
                Batch::Kind kind = Batch::kMessages) {
  const auto id = [&](size_t piece) { return Text(fmt::format("{}-{}", number, piece)); };
  const std::string header = Doubles({kind, timeline, 0, pieces.size(), 0, 0});
  Entries entries = {List({id(0), List({Text("h"), Text(header), Text("t"), Text(""), Text("s"),
                                        Text(""), Text("p"), Text("")})})};
  for (const std::string& piece : pieces) {
    entries.push_back(List({id(entries.size()), List({Text("b"), Text(piece)})}));
  }
  return entries;
}

// It has read up to batch 10 of timeline 1.
class TailTest : public testing::Test, private Tail::Reader {
 protected:
  TailTest() {
    tail_.Resume(1, {}, 10);
    seen_.clear();
  }

  bool Take(const Entries& entries) { return tail_.Take(Parse(List(entries))); }
  std::vector<std::string> Seen() { return std::exchange(seen_, {}); }
  void Await(uint64_t batch) {
    tail_.After(batch, [this](Wakeups* wakeups) {
      seen_.emplace_back(wakeups == nullptr ? "cancelled" : "caught up");
    });
  }

  Tail tail_{*this};

 private:
  bool OnBatch(const Batch& batch, Wakeups& /*wakeups*/) override {
    seen_.push_back(fmt::format("{}:{}", batch.number, batch.body));
    return batch.body != "damaged";
  }
  void OnLoss(Tail::Loss loss, Wakeups& /*wakeups*/) override {
    seen_.emplace_back(loss == Tail::Loss::kAnything ? "loss" : "loss of members");
  }

  std::vector<std::string> seen_;
};

TEST_F(TailTest, HoweverEntriesAreCutOrDroppedEachBatchComesWholeOrAfterALoss) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const uint64_t first = tail_.cursor() + 1;
    std::vector<std::string> whole;
    Entries entries;
    bool dropped = false;
    for (uint64_t number = first; number < first + 6; ++number) {
      std::vector<std::string> pieces(random() % 4);
      for (std::string& piece : pieces) piece = std::to_string(random());
      const size_t before = entries.size();
      for (const std::string& entry : BatchOf(1, number, pieces)) {
        if (number == first + 5 || random() % 20 != 0) entries.push_back(entry);
      }
      if (entries.size() - before <= pieces.size()) {
        if (!std::exchange(dropped, true)) whole.emplace_back("loss");
      } else {
        dropped = false;
        whole.push_back(fmt::format("{}:{}", number, fmt::join(pieces, "")));
      }
    }
    for (auto next = entries.begin(); next != entries.end();) {
      const auto start = next;
      next += std::min<ptrdiff_t>(entries.end() - next, static_cast<ptrdiff_t>(random() % 5));
      ASSERT_TRUE(Take({start, next}));
    }
    std::vector<std::string> seen = Seen();
    seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
    ASSERT_EQ(seen, whole) << "round " << round;
  }
}

TEST_F(TailTest, ADamagedBatchIsALoss) {
  Take(BatchOf(1, 11, {"damaged"}));
  Take(BatchOf(1, 12, {"a"}));
  EXPECT_THAT(Seen(), ElementsAre("11:damaged", "loss", "12:a"));
}

TEST_F(TailTest, ABatchOfAnUnknownTimelineWaitsUntilTheForkIsKnown) {
  EXPECT_FALSE(Take(BatchOf(2, 11, {"a"})));
  tail_.Resume(2, {{1, 10}}, 11);
  EXPECT_EQ(tail_.NextAfter(), "10-4294967295");
  EXPECT_TRUE(Take(BatchOf(2, 11, {"a"})));
  EXPECT_THAT(Seen(), ElementsAre("11:a"));
}

TEST_F(TailTest, AForkIsALossOfMessagesOnlyIfItUndoesSomeThatWereRead) {
  Take(BatchOf(1, 11, {"a"}));
  Take(BatchOf(1, 12, {}, Batch::kMembers));
  Seen();
  tail_.Resume(2, {{1, 11}}, 12);
  EXPECT_THAT(Seen(), ElementsAre("loss of members"));
  tail_.Resume(3, {{1, 10}}, 11);
  EXPECT_THAT(Seen(), ElementsAre("loss"));
  EXPECT_EQ(tail_.cursor(), 10U);
}

TEST_F(TailTest, AnotherLogIsReadFromItsStart) {
  tail_.Resume(2, {}, 500);
  EXPECT_THAT(Seen(), ElementsAre("loss"));
  EXPECT_EQ(tail_.cursor(), 0U);
}

TEST_F(TailTest, AnAnswerWaitsForItsBatchAndIsVoidAfterALaterLoss) {
  Await(11);
  Await(12);
  EXPECT_THAT(Seen(), IsEmpty());
  Take(BatchOf(1, 11, {"a"}));
  Take(BatchOf(1, 14, {"b"}));
  EXPECT_THAT(Seen(), ElementsAre("11:a", "caught up", "loss", "cancelled", "14:b"));
}

}  // namespace
}  // namespace hawser::redis
