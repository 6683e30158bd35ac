#include <thread>

#include "gtest/gtest.h"
#include "server/log/log_wait.h"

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

}  // namespace
}  // namespace hawser
