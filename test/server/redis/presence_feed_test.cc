#include "server/log/redis/presence_feed.h"

#include "gmock/gmock.h"
#include "test/server/redis/fake_redis.h"

namespace hawser::redis {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

class PresenceFeedTest : public FakeRedisTest {
 protected:
  PresenceFeedTest() {
    Open(1);
    feed_.emplace(links_[0], board_).Work("me");
  }
  ~PresenceFeedTest() override { timers_.Stop(); }

  Words NextScript() {
    feed_->Work("me");
    Turn();
    return a_.scripts.at(scripts_++);
  }

  Backlog backlog_{kMiB};
  Timers timers_;
  PresenceBoard board_{timers_, backlog_};
  std::optional<PresenceFeed> feed_;
  size_t scripts_ = 0;
};

TEST_F(PresenceFeedTest, OnlyWhatDiffersFromRedisIsSent) {
  Lease ann = feed_->AddMember("room", "ann");
  Lease bob = feed_->AddMember("room", "bob");
  EXPECT_THAT(NextScript(), ElementsAre("me", "2", "+room\nme\nann", "+room\nme\nbob"));
  for (int i = 0; i < 10'000; ++i) {
    const Lease passing = feed_->AddMember("room", std::to_string(i));
    ann = nullptr;
    ann = feed_->AddMember("room", "ann");
  }
  bob = nullptr;
  EXPECT_THAT(NextScript(), ElementsAre("me", "1", "-room\nme\nbob"));
}

TEST_F(PresenceFeedTest, AListWaitsForEarlierChangesButNotForLaterOnes) {
  std::vector<Lease> members;
  const auto join = [&](int count) {
    for (; count > 0; --count) {
      members.push_back(feed_->AddMember(std::string(250, 'x'), std::to_string(members.size())));
    }
  };
  join(150);  // A little more than one script takes.
  const Lease room = feed_->Feed("room", nullptr);
  join(10'000);
  EXPECT_THAT(NextScript(), Not(Contains("[troom\n")));
  EXPECT_THAT(NextScript(), Contains("[troom\n"));
}

}  // namespace
}  // namespace hawser::redis
