#include <random>

#include "test/metrics/diagnosis/playback.h"

namespace hawser {
namespace {

using PoolRules = Playback;

TEST_F(PoolRules, ASmallPoolIsToldHowManyWorkersItNeeds) {
  Play(3, [&] { Speak(80, 0.05), Queue(120, 46); });
  EXPECT_THAT(States(), ElementsAre(kPoolTooSmall));
  EXPECT_EQ(
      Text(),
      "chat#speak takes 50 ms and arrives at 200/s, which needs 10 workers; the maximum is 4. "
      "Run: hawser pool --max 13");
}

TEST_F(PoolRules, AMomentsQueueIsNoIncident) {
  Play(2, [&] { Speak(80, 0.05), Queue(498, 46); });
  EXPECT_THAT(States(), ElementsAre(kHealthy));
}

TEST_F(PoolRules, TheFigureStandsStillWhileArrivalsWander) {
  std::mt19937 random(1);
  Play(60, [&] { Speak(1, 4), Queue(std::poisson_distribution<>(6)(random) - 1, 40); });
  ASSERT_EQ(advice.size(), 1U);
  EXPECT_THAT(advice.front(), testing::ContainsRegex("--max (2[4-9]|3[0-2])$"));
}

TEST_F(PoolRules, ALargePoolGrowsByAQuarterAndThenDoublesOnceThatHasHelped) {
  Resize(64);
  Play(5, [&] { Speak(128, 0.5), Queue(900, 900); });
  EXPECT_THAT(Text(), EndsWith("--max 80"));
  Resize(80);
  Play(8, [&] { Speak(160, 0.5), Queue(800, 900); });
  EXPECT_THAT(Text(), EndsWith("--max 160"));
}

TEST_F(PoolRules, ClientsThatWaitForRepliesStillGetALargerPool) {
  Queue(6, 6);
  Play(3, [&] { Speak(80, 0.05); });
  EXPECT_THAT(Text(), EndsWith("hawser pool --max 11"));
}

TEST_F(PoolRules, APoolThatIsCatchingUpIsLeftAlone) {
  Play(5, [&] { Speak(80, 0.05), Queue(120, 46); });
  Resize(13);
  Play(6, [&] { Speak(240, 0.05), Queue(-40, 38); });
  EXPECT_THAT(Text(), EndsWith("empty in about 9 seconds. Wait: the pool is catching up."));
}

TEST_F(PoolRules, AQueueThatOnlyWaversIsNotCatchingUp) {
  std::mt19937 random(3);
  Play(200, [&] {
    const int length = std::uniform_int_distribution<>(32, 44)(random);
    Speak(13, 0.3), Queue(length - pool.queue_length, length);
  });
  EXPECT_THAT(advice, ElementsAre(HasSubstr("hawser pool --max")));
}

TEST_F(PoolRules, GrowthThatDidNotHelpIsNotAskedForAgain) {
  Play(5, [&] { Speak(20, 0.2), Queue(30, 46); });
  Resize(13);
  Play(60, [&] { Speak(20, 0.65), Queue(30, 38); });
  EXPECT_THAT(Text(), HasSubstr("growing from 4 to 13 workers did not raise"));
  EXPECT_THAT(Text(), Not(HasSubstr("hawser pool")));
}

TEST_F(PoolRules, AFewCallsThatAnUnfairLockHeldForLongAreNotTakenForHarm) {
  Play(5, [&] { Speak(40, 0.1), Queue(30, 30); });
  Resize(12);
  Play(4, [&] { Speak(40, 0.3), Queue(30, 18), pool.actions[kSpeak].duration.sum += 3; });
  Play(20, [&] { Speak(40, 0.3), Queue(30, 18); });
  EXPECT_THAT(advice, testing::Each(Not(HasSubstr("go back"))));
}

TEST_F(PoolRules, AStepThatMadeEveryCallTimeOutIsTakenBackAndNeverTriedAgain) {
  now.backends = {{.channel = "chat", .timeout = 3}};
  Resize(64);
  Queue(340, 340);
  const auto before = [&] { Speak(128, 0.5), now.backends[0].answered += 128; };
  Play(5, before);
  Resize(257);
  Play(12, [&] { Fail(kSpeak, 85, 3), now.backends[0].timed_out += 85; });
  EXPECT_THAT(States(), ElementsAre(kPoolTooSmall));
  EXPECT_THAT(Text(), HasSubstr("succeeds at 0.0/s, down from 128/s"));
  EXPECT_THAT(Text(), EndsWith("go back. Run: hawser pool --max 64"));
  Resize(64);
  Play(400, before);
  EXPECT_THAT(Text(), HasSubstr("More workers will not help"));
  EXPECT_THAT(Records(), ElementsAre(kPoolTooSmall));
}

TEST_F(PoolRules, LoadThatEndsAfterAStepIsNotTakenForHarm) {
  Play(5, [&] { Speak(80, 0.05), Queue(120, 46); });
  Resize(13);
  EmptyQueue();
  Play(10, [&] { Speak(5, 0.07), Refuse(kSpeak, 1); });
  EXPECT_THAT(advice, testing::Each(Not(HasSubstr("go back"))));
  EXPECT_THAT(States(), ElementsAre(kHealthy));
}

TEST_F(PoolRules, NoStepIsAdvisedThatCouldMakeCallsTimeOut) {
  now.backends = {{.channel = "chat", .timeout = 3}};
  Resize(56);
  Play(6, [&] { Speak(20, 2.8), Queue(10, 100); });
  EXPECT_THAT(Text(), HasSubstr("No larger pool is safe"));
}

TEST_F(PoolRules, AStepThatHasBecomeUnsafeIsWithdrawn) {
  now.backends = {{.channel = "chat", .timeout = 3}};
  Resize(56);
  Play(6, [&] { Speak(112, 0.5), Queue(10, 100); });
  EXPECT_THAT(Text(), EndsWith("--max 70"));
  Play(20, [&] { Speak(20, 2.8), Queue(10, 100); });
  EXPECT_THAT(Text(), HasSubstr("No larger pool is safe"));
}

TEST_F(PoolRules, ABackendThatDiesJustAfterAStepIsNotTakenForItsHarm) {
  now.backends = {{.channel = "chat", .timeout = 3}};
  Play(5, [&] { Speak(80, 0.05), Queue(120, 46); });
  Resize(13);
  EmptyQueue();
  now.backends[0].down = true;
  Play(9, [&] { Fail(kSpeak, 200), now.backends[0].unreached += 200; });
  EXPECT_THAT(States(), ElementsAre(kBackendFailing));
}

TEST_F(PoolRules, AStepThatMadeCallsFailAtOnceIsTakenBackToo) {
  Play(5, [&] { Speak(80, 0.05), Queue(120, 46); });
  Resize(13);
  EmptyQueue();
  Play(60, [&] { Fail(kSpeak, 180), Speak(20, 0.05); });
  EXPECT_THAT(States(), ElementsAre(kActionFailing));
  EXPECT_THAT(Text(), EndsWith("so go back. Run: hawser pool --max 4"));
}

TEST_F(PoolRules, AFutileStepIsRememberedAcrossALull) {
  Play(5, [&] { Speak(20, 0.2), Queue(30, 46); });
  Resize(13);
  Play(8, [&] { Speak(20, 0.65), Queue(30, 38); });
  Play(8, [&] { EmptyQueue(); });
  ASSERT_THAT(States(), ElementsAre(kHealthy));
  Play(6, [&] { Speak(20, 0.65), Queue(30, 38); });
  EXPECT_THAT(Text(), HasSubstr("More workers will not help"));
}

TEST_F(PoolRules, CallsThatMostlyFailGetNoMoreWorkers) {
  Play(8, [&] { Fail(kSpeak, 8, 0.5), Queue(30, 46); });
  EXPECT_THAT(Records(), ElementsAre(kActionFailing));
}

TEST_F(PoolRules, ACappedChannelIsToldToRaiseItsCap) {
  pool.max_threads = 64;
  pool.actions[kSpeak].max_workers = 2;
  Play(3, [&] { Speak(40, 0.05), Queue(40, 46); });
  EXPECT_THAT(Text(),
              EndsWith("needs 4 workers; the channel's cap is 2. Set the channel's cap to 6."));
}

}  // namespace
}  // namespace hawser
