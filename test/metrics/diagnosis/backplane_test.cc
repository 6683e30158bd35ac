#include "test/metrics/diagnosis/playback.h"

namespace hawser {
namespace {

using BackplaneRules = Playback;

TEST_F(BackplaneRules, AnOutageExplainsTheConnectionsThatWaitForIt) {
  now.backplane = {.down = true, .outage = "Redis at cache:6379: Connection refused"};
  Play(6, [&] { Fail(kPublish, 20), Queue(100, 0); });
  EXPECT_THAT(Records(), ElementsAre(kBackplaneDown));
  EXPECT_THAT(Text(), HasSubstr("Connection refused"));
}

TEST_F(BackplaneRules, ARedisThatIsLostBetweenEveryTwoSnapshotsIsAway) {
  Play(3, [&] { now.backplane.outages += 2; });
  EXPECT_THAT(States(), ElementsAre(kBackplaneDown));
}

TEST_F(BackplaneRules, AFullRedisExplainsThePublishesThatFail) {
  Play(6, [&] {
    Fail(kPublish, 20);
    now.backplane.refused_as_full += 20;
    now.backplane.round_trip.buckets[3] += 20;
  });
  EXPECT_THAT(Records(), ElementsAre(kBackplaneFull));
}

TEST_F(BackplaneRules, ASlowRedisIsNamedThoughThisBrokerPublishesNothing) {
  now.backplane.probe_delay = 0.9;
  Play(3);
  EXPECT_THAT(States(), ElementsAre(kHealthy));
  Play(1);
  EXPECT_THAT(Text(), HasSubstr("Redis takes up to 900 ms"));
}

}  // namespace
}  // namespace hawser
