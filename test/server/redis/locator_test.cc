#include "server/log/redis/net/locator.h"

#include "gtest/gtest.h"
#include "server/log/redis/layout/keys.h"
#include "test/server/redis/fake_network.h"

namespace hawser::redis {
namespace {

class LocatorTest : public testing::Test {
 protected:
  // Lets it ask again, and returns the partition's address or the error's code.
  std::string RouteOf(Locator& locator, size_t partition = 0) {
    for (int i = 0; i < 3; ++i) {
      locator.Work(Clock::now() + std::chrono::hours(1));
      network_.Deliver();
    }
    const Locator::Route& route = locator.RouteOf(partition);
    return route.ok() ? *route : absl::StatusCodeToString(route.status().code());
  }

  void SetSentinel(const std::string& address, const std::string& primary, int epoch,
                   const std::string& step = "", const std::string& flags = "master") {
    network_.servers[address] = [=](const FakeNetwork::Words& command) {
      if (command[1] != "master") return List({Text(primary), Text("6379")});
      return List({Text("flags"), Text(flags), Text("config-epoch"), Text(std::to_string(epoch)),
                   Text("failover-state"), Text(step)});
    };
  }

  // It says that the first half of the slots is on `low`, and the second on `high`.
  void SetNode(const std::string& address, const std::string& low, const std::string& high) {
    network_.servers[address] = [=](const FakeNetwork::Words& command) {
      if (command[0] == "INFO") return Text("cluster_enabled:1");
      return List({List({Integer(0), Integer(8191), List({Text(low), Integer(1)})}),
                   List({Integer(8192), Integer(16383), List({Text(high), Integer(1)})})});
    };
  }

  const Options options_{};
  const Credentials credentials_{options_};
  const Config config_{.credentials = credentials_,
                       .host = "seed",
                       .port = "1",
                       .sentinels = {"s1:1", "s2:1"},
                       .timeout = std::chrono::hours(1)};
  FakeNetwork network_;
};

TEST_F(LocatorTest, TheSentinelThatKnowsOfTheLatestFailoverIsBelievedEvenOnceItHasGone) {
  const auto locator = AskSentinels(config_, network_);
  EXPECT_EQ(RouteOf(*locator), "UNAVAILABLE");
  SetSentinel("s1:1", "old", 3);
  EXPECT_EQ(RouteOf(*locator), "old:6379");
  SetSentinel("s2:1", "new", 4);
  EXPECT_EQ(RouteOf(*locator), "new:6379");
  network_.servers.erase("s2:1");
  EXPECT_EQ(RouteOf(*locator), "new:6379");
}

TEST_F(LocatorTest, ThereIsNoPrimaryWhileOneSentinelIsAboutToPromoteAReplica) {
  const auto locator = AskSentinels(config_, network_);
  SetSentinel("s1:1", "old", 3);
  for (const char* step : {"wait_start", "select_slave", "send_slaveof_noone", "wait_promotion"}) {
    SetSentinel("s2:1", "old", 3, step);
    EXPECT_EQ(RouteOf(*locator), "ABORTED") << step;
  }
  SetSentinel("s2:1", "new", 4, "reconf_slaves");
  EXPECT_EQ(RouteOf(*locator), "new:6379");
}

TEST_F(LocatorTest, ASentinelThatIsCutOffAndCannotWinAnElectionStopsNothing) {
  const auto locator = AskSentinels(config_, network_);
  SetSentinel("s1:1", "old", 3, "wait_start", "s_down,o_down,master,failover_in_progress");
  EXPECT_EQ(RouteOf(*locator), "old:6379");
}

TEST_F(LocatorTest, AServerThatIsNoNodeOfAClusterIsOnePartition) {
  const auto locator = AskServer(config_, network_);
  EXPECT_EQ(RouteOf(*locator), "UNAVAILABLE");
  EXPECT_EQ(locator->partitions(), 0U);
  network_.servers["seed:1"] = [](const auto& /*command*/) { return Text("cluster_enabled:0"); };
  EXPECT_EQ(RouteOf(*locator), "seed:1");
  EXPECT_EQ(locator->partitions(), 1U);
}

TEST_F(LocatorTest, AnotherNodeSaysWhoHasReplacedTheOneInTheUrl) {
  const auto locator = AskServer(config_, network_);
  SetNode("seed:1", "", "::2");
  EXPECT_EQ(RouteOf(*locator, 0), "seed:1");
  EXPECT_EQ(RouteOf(*locator, kClusterPartitions - 1), "[::2]:1");
  network_.servers.erase("seed:1");
  SetNode("[::2]:1", "heir", "::2");
  EXPECT_EQ(RouteOf(*locator, 0), "heir:1");
}

}  // namespace
}  // namespace hawser::redis
