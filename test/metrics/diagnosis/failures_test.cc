#include <random>

#include "test/metrics/diagnosis/playback.h"

namespace hawser {
namespace {

using FailuresRules = Playback;

TEST_F(FailuresRules, ABackendThatIsDownIsNamedThoughNobodyCallsIt) {
  now.backends = {{.channel = "chat", .down = true}};
  Play(3);
  EXPECT_THAT(Text(), HasSubstr("The backend of channel chat does not answer"));
}

TEST_F(FailuresRules, AFailingBackendExplainsItsOwnChannelAndNoOther) {
  now.backends = {{.channel = "chat", .timeout = 3}};
  Play(6, [&] { Fail(kSpeak, 10, 3), now.backends[0].timed_out += 10, Refuse(kReport, 5); });
  ASSERT_THAT(States(), ElementsAre(kBackendFailing, kActionFailing));
  EXPECT_THAT(Text(), HasSubstr("hangs: 100% of its calls time out after 3 s"));
  EXPECT_EQ(tracker.findings()[1].culprit, "admin#report");
}

TEST_F(FailuresRules, OfSeveralTheWorstLeadsAndTheOthersAreNamed) {
  Play(4, [&] { Fail(kSpeak, 10), Fail(kReport, 30); });
  EXPECT_THAT(Text(), testing::ContainsRegex("of admin#report fail.* same with chat#speak\\."));
}

TEST_F(FailuresRules, RareCallsThatAllFailAreOneSteadyIncident) {
  for (int i = 0; i < 20; ++i) {
    Play(1, [&] { Fail(kReport, 1); });
    Play(7);
    EXPECT_THAT(States(), ElementsAre(i < 2 ? kHealthy : kCommandsFailing));
  }
  EXPECT_EQ(Records().size(), 1U);
}

TEST_F(FailuresRules, AFifthOfOneCallASecondIsSteadyToo) {
  for (int i = 0; i < 40; ++i) {
    Play(1, [&] { Fail(kSpeak, 1); });
    Play(4, [&] { Speak(1, 0.001); });
    EXPECT_THAT(States(), ElementsAre(i < 2 ? kHealthy : kCommandsFailing));
  }
}

TEST_F(FailuresRules, FailuresThatLastASecondAreNoIncident) {
  Play(2, [&] { Fail(kSpeak, 100), Speak(100, 0.001); });
  Play(9, [&] { Speak(200, 0.001); });
  EXPECT_THAT(Records(), ElementsAre());
}

TEST_F(FailuresRules, OneClientsMistakesCountOnlyIfTheyAreMostOfAllCommands) {
  const auto mistakes = [&](int count) {
    Refuse(kReport, count), Speak(100, 0.001);
    pool.actions[kReport].error_handovers = 1;
    pool.actions[kReport].last_error_connection = 7;
  };
  Play(9, [&] { mistakes(10); });
  EXPECT_THAT(Records(), ElementsAre());
  Play(9, [&] { mistakes(500); });
  EXPECT_THAT(Text(), HasSubstr("all on connection 000000000-7"));
}

TEST_F(FailuresRules, AShareNearTheThresholdDoesNotFlicker) {
  std::mt19937 random(2);
  Play(5, [&] { Refuse(kSpeak, 60), Speak(40, 0.001); });
  Play(200, [&] {
    const int refused = std::binomial_distribution<>(100, 0.5)(random);
    Refuse(kSpeak, refused), Speak(100 - refused, 0.001);
    EXPECT_THAT(States(), ElementsAre(kActionFailing));
  });
}

}  // namespace
}  // namespace hawser
