#include <thread>

#include "gtest/gtest.h"
#include "server/log/log_wait.h"
#include "server/log/redis/config.h"
#include "server/log/redis/stored_run.h"

namespace hawser {
namespace {

using namespace std::chrono_literals;
using Ticket = LogWait::Ticket;

class LogWaitTest : public testing::Test {
 protected:
  void Wait() {
    outcome_.reset();
    wait_->Then([this](const absl::Status& status) { outcome_ = status; });
  }

  const std::shared_ptr<LogWait> wait_ = std::make_shared<LogWait>();
  std::optional<absl::Status> outcome_;
};

TEST_F(LogWaitTest, ItCallsBackAfterTheLastTicketWithTheFirstFailureOnce) {
  Ticket first(wait_, 0);
  Ticket second(wait_, 100);
  Wait();
  second(absl::UnavailableError("first"));
  EXPECT_EQ(outcome_, std::nullopt);
  first(absl::UnavailableError("second"));
  EXPECT_EQ(outcome_, absl::UnavailableError("first"));
  Wait();
  EXPECT_EQ(outcome_, absl::OkStatus());
}

TEST_F(LogWaitTest, GivingUpFailsACallThatIsStillOut) {
  const Ticket ticket(wait_, 0);
  Wait();
  wait_->GiveUp(LogWait::TooLate());
  EXPECT_EQ(outcome_, LogWait::TooLate());
}

TEST(LogWait, ACallThatTheLogDropsIsNoSuccess) {
  EXPECT_TRUE(absl::IsUnknown(LogWait::BlockOn([](Ticket /*dropped*/) {})));
}

// The error has no message: ThreadSanitizer cannot see how Abseil shares one between threads.
TEST(LogWait, BlockingReturnsWhatAnotherThreadHandsIn) {
  for (int i = 0; i < 200; ++i) {
    std::jthread log;
    const absl::Status status = LogWait::BlockOn(
        [&](Ticket ticket) { log = std::jthread(std::move(ticket), absl::UnavailableError("")); });
    ASSERT_EQ(status, absl::UnavailableError(""));
  }
}

TEST_F(LogWaitTest, ATicketMayComeInAfterTheDeadline) {
  Ticket late(wait_, 0);
  EXPECT_EQ(wait_->Block(Clock::now() + 1ms), LogWait::TooLate());
  late(absl::OkStatus());
}

TEST_F(LogWaitTest, ACallThatIsDroppedAfterGivingUpFailsNoLaterCommand) {
  std::optional<Ticket> feed(std::in_place, wait_, 0);
  wait_->GiveUp(LogWait::TooLate());
  feed.reset();
  EXPECT_TRUE(wait_->settled());
}

// As release 0.1 stored it: a sender, a message, and a message with a header.
constexpr std::string_view kStored =
    "\x12\3ann"
    "\n\4\x12\2hi"
    "\n\x0b\x12\1x\x1a\6\n\1k\x12\1v";

TEST(StoredRun, ItKeepsTheFormThatDeploymentsHaveStored) {
  const auto run = redis::StoredRun::Decode("topic", kStored);
  EXPECT_EQ(run.sender, "ann");
  ASSERT_EQ(run.publications.size(), 2U);
  EXPECT_EQ(run.publications[0].data, "hi");
  EXPECT_EQ(run.publications[1].topic, "topic");
  EXPECT_EQ(run.publications[1].header_count, 1U);
  std::span<const Publication> rest = run.publications;
  EXPECT_EQ(redis::StoredRun::Encode(rest, run.sender), kStored);
  EXPECT_TRUE(rest.empty());
}

TEST(StoredRun, ADamagedOneHasNoPublications) {
  for (const std::string& bytes :
       {std::string(kStored.substr(0, kStored.size() - 1)), std::string(kStored) + "\x78",
        std::string("\x12\1\xff\n\2\x12") + '\0'}) {
    EXPECT_TRUE(redis::StoredRun::Decode("topic", bytes).publications.empty());
  }
  EXPECT_TRUE(redis::StoredRun::Decode("a.*", kStored).publications.empty());
}

TEST(RedisConfig, TheUserAndThePasswordOfAUrlArePercentDecoded) {
  const Options options{.redis = "redis://a%40b:p%2Fq%e9%25+%zz%4@host"};
  const Credentials credentials(options);
  const absl::StatusOr<redis::Config> config = redis::Config::From(options, credentials);
  ASSERT_EQ(config.status(), absl::OkStatus());
  EXPECT_EQ(config->user, "a@b");
  EXPECT_EQ(config->password(), "p/q\xe9%+%zz%4");
}

}  // namespace
}  // namespace hawser
