#include "test/metrics/diagnosis/playback.h"

namespace hawser {
namespace {

class BurstsRules : public Playback {
 protected:
  // Forty calls arrive at once, and are done before the next snapshot.
  void Burst(int period, double each = 0.08) {
    Play(1, [&] {
      Speak(40, each);
      pool.worker_wait += 15;
      pool.longest_recent_wait = 0.9;
      pool.queue_wait.buckets[15] += 20;
    });
    Play(period - 1);
  }
};

TEST_F(BurstsRules, TwoAreChanceAndThreeAreAHabit) {
  for (int i = 0; i < 2; ++i) Burst(60);
  EXPECT_THAT(Records(), ElementsAre());
  for (int i = 0; i < 6; ++i) {
    Burst(60);
    EXPECT_THAT(States(), ElementsAre(kRecurringBursts));
  }
  EXPECT_THAT(Text(), HasSubstr("About every 60 s, a burst of chat#speak"));
  EXPECT_THAT(advice, ElementsAre(EndsWith("--max 12")));
  Play(30);
  EXPECT_THAT(States(), ElementsAre(kHealthy));
  EXPECT_THAT(Records(), ElementsAre(kRecurringBursts));
}

TEST_F(BurstsRules, AStepThatOnlySlowedTheCallsIsTakenBack) {
  for (int i = 0; i < 3; ++i) Burst(10);
  Resize(12);
  Play(2);
  Burst(10, 0.4);
  EXPECT_THAT(Text(), EndsWith("go back. Run: hawser pool --max 4"));
  Resize(4);
  Play(2);
  Burst(10);
  EXPECT_THAT(Text(), EndsWith("More workers will not help."));
}

TEST_F(BurstsRules, ThoseThatAreUnderWayInEverySnapshotAreStillBursts) {
  Queue(20, 20);
  for (int i = 0; i < 40; ++i) ++pool.catch_ups, Burst(1);
  EXPECT_THAT(Records(), ElementsAre(kRecurringBursts));
}

TEST_F(BurstsRules, TheActionThatComesInBurstsIsBlamedAndNotTheOneThatIsAlwaysBusy) {
  for (int second = 0; second < 100; ++second) {
    Run(kReport, 20, 0.1);
    second % 30 == 0 ? Burst(1) : Play(1);
  }
  EXPECT_THAT(Text(), HasSubstr("a burst of chat#speak"));
}

TEST_F(BurstsRules, ThoseBeforeThePoolGrewDoNotCount) {
  for (int i = 0; i < 2; ++i) Burst(5);
  Resize(12);
  Burst(5);
  EXPECT_THAT(Records(), ElementsAre());
}

TEST_F(BurstsRules, ABurstThatDoesNotEndIsASmallPool) {
  for (int i = 0; i < 3; ++i) Burst(5);
  Play(12, [&] {
    Speak(80, 0.05), Queue(120, 46);
    pool.worker_wait += 46;
    pool.queue_wait.buckets[15] += 20;
  });
  Play(8, [&] { Speak(80, 0.05), Queue(120, 46); });
  EXPECT_THAT(States(), ElementsAre(kPoolTooSmall));
}

}  // namespace
}  // namespace hawser
