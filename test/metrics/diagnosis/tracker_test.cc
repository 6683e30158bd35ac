#include "test/metrics/diagnosis/playback.h"

namespace hawser {
namespace {

using TrackerTest = Playback;

TEST_F(TrackerTest, AnIdleBrokerIsHealthyFromItsFirstSnapshot) {
  Tracker fresh;
  EXPECT_THAT(fresh.Update({&now, 1}).found, ElementsAre());
  EXPECT_EQ(fresh.findings().front().state, kHealthy);
}

TEST_F(TrackerTest, ACauseTakesOverTheRecordOfItsSymptom) {
  Play(5, [&] { Queue(1, 1); });
  EXPECT_THAT(States(), ElementsAre(kCommandsSlow));
  const double began = tracker.incidents().front().began;
  Play(1, [&] { pool.running = {{kSpeak, 7, 6}}; });
  ASSERT_THAT(Records(), ElementsAre(kStuckHandler));
  EXPECT_EQ(tracker.incidents().front().began, began);
}

TEST_F(TrackerTest, TheRecordHasTheWorstMomentItsCulpritAndTheEnding) {
  pool.running = {{kReport, 7, 6}};
  Play(3);
  pool.running.insert(pool.running.end(), 3, {kSpeak, 8, 5.5});
  Play(1, [&] { Queue(90, 9); });
  const double worst_at = now.unix_seconds;
  pool.running.resize(1);
  Play(3, [&] { EmptyQueue(); });
  pool.running.clear();
  Play(3);
  ASSERT_THAT(Records(), ElementsAre(kStuckHandler));
  const Incident incident = tracker.incidents().front();
  EXPECT_THAT(incident.worst.evidence, EndsWith("4 workers stuck, and 90 commands waiting."));
  EXPECT_EQ(incident.worst.culprit, "chat#speak");
  EXPECT_EQ(incident.worst_at, worst_at);
  EXPECT_EQ(incident.ending, "The handlers returned.");
}

TEST_F(TrackerTest, AStateThatOutlastsItsRuleSaysHowOldItsEvidenceIs) {
  Play(1, [&] { now.backplane = {.down = true, .outage = "Refused"}; });
  Play(2, [&] { now.backplane.down = false; });
  EXPECT_THAT(Text(), testing::StartsWith("As of 2 s ago: Refused."));
}

TEST_F(TrackerTest, TroubleThatKeepsComingBackIsOneIncidentAndSoonOneState) {
  for (int i = 0; i < 10; ++i) {
    Play(2, [&] { now.backplane.down = true; });
    Play(10, [&] { now.backplane.down = false; });
    EXPECT_THAT(States(), ElementsAre(i == 0 ? kHealthy : kBackplaneDown));
  }
  Play(10);
  EXPECT_THAT(States(), ElementsAre(kHealthy));
  EXPECT_THAT(Records(), ElementsAre(kBackplaneDown));
}

TEST_F(TrackerTest, TheQueueThatAnIncidentLeavesBehindIsStillThatIncident) {
  Play(10, [&] { Speak(80, 0.05), Queue(120, 46); });
  Resize(64);
  Play(30, [&] { Speak(240, 0.05), Queue(-40, 0); });
  Play(4);
  ASSERT_THAT(Records(), ElementsAre(kPoolTooSmall));
  EXPECT_EQ(tracker.incidents().front().ending,
            "The queue cleared after the pool's maximum went from 4 to 64.");
}

TEST_F(TrackerTest, AnOldIncidentKeepsItsRecordWhenAGreaterOneHidesIt) {
  Play(20, [&] { Speak(80, 0.05), Queue(120, 46); });
  Play(1, [&] { now.backplane.down = true; });
  ASSERT_THAT(Records(), ElementsAre(kPoolTooSmall, kBackplaneDown));
  EXPECT_EQ(tracker.incidents().front().ending, "It gave way to \"Redis is away\".");
}

TEST_F(TrackerTest, OnlyTheLatestRecordsAreKeptButNeverOneThatLasts) {
  pool.running = {{kSpeak, 7, 6}};
  now.backends = {{.channel = "admin"}};
  for (size_t i = 0; i < Tracker::kIncidentsKept + 5; ++i) {
    Play(3, [&] { now.backends[0].down = true; });
    Play(22, [&] { now.backends[0].down = false; });
  }
  ASSERT_EQ(Records().size(), Tracker::kIncidentsKept);
  EXPECT_EQ(Records().front(), kStuckHandler);
}

TEST(Explains, NoStateExplainsOneThatIsMoreUrgentOrItself) {
  for (size_t cause = 0; cause < kStateNames.size(); ++cause) {
    for (size_t effect = 0; effect <= cause; ++effect) {
      EXPECT_FALSE(Explains({static_cast<State>(cause)}, {static_cast<State>(effect)}));
    }
  }
}

}  // namespace
}  // namespace hawser
