#include "test/metrics/diagnosis/playback.h"

namespace hawser {
namespace {

using WaitsRules = Playback;

TEST_F(WaitsRules, AStuckHandlerIsNamedAndNothingElseIsBlamed) {
  pool.running.assign(4, {kSpeak, 7, 0});
  Play(8, [&] {
    for (RunningHandler& handler : pool.running) handler.age += 1.01;
    pool.actions[kSpeak].busy += 4;
    Queue(10, 10);
  });
  EXPECT_THAT(Records(), ElementsAre(kStuckHandler));
  EXPECT_THAT(Text(),
              HasSubstr("chat#speak has been running for 8.08 s on connection 000000000-7"));
}

TEST_F(WaitsRules, AQueueWithIdleWorkersIsOneConnectionsDoing) {
  Play(3, [&] { Speak(20, 0.05), Queue(100, 0); });
  EXPECT_THAT(States(), ElementsAre(kHotConnection));
  EXPECT_THAT(Text(), EndsWith("hawser disconnect 000000000-7"));
}

TEST_F(WaitsRules, OfEqualConnectionsNoneIsBlamedNotEvenTheLastToFinish) {
  Resize(64);

  Play(5, [&] {
    Speak(100, 0.1), Queue(100, 0);
    now.connections.old_queues.connections = 10;
    now.connections.old_queues.longest.amount /= 10;
  });
  EXPECT_THAT(Text(), HasSubstr("spread over 10 connections"));
  Play(5, [&] { Speak(10, 0.1), Queue(-10, 0); });
  EXPECT_THAT(advice, ElementsAre(HasSubstr("make chat#speak faster")));
}

TEST_F(WaitsRules, ABulkPublisherThatKeepsUpIsHealthy) {
  Queue(12'000, 0);
  pool.oldest_wait = 0.004;
  now.connections.old_queues = {};
  Play(9, [&] { Run(kPublish, 900'000, 1e-6); });
  EXPECT_THAT(Records(), ElementsAre());
}

TEST_F(WaitsRules, ASlowActionIsNotHiddenByAMillionQuickPublishes) {
  Play(5, [&] { Run(kPublish, 1'000'000, 1e-7), Run(kReport, 1, 2); });
  EXPECT_THAT(States(), ElementsAre(kCommandsSlow));
  EXPECT_THAT(Text(), HasSubstr("admin#report, which takes 2 s a call"));
}

TEST_F(WaitsRules, AnActionThatIsRareAndAlwaysSlowIsOneSteadyIncident) {
  for (int i = 0; i < 20; ++i) {
    Play(1, [&] { Run(kReport, 1, 3); });
    Play(6);
    EXPECT_THAT(States(), ElementsAre(i < 2 ? kHealthy : kCommandsSlow));
  }
  EXPECT_EQ(Records().size(), 1U);
}

TEST_F(WaitsRules, ADeadBackendDoesNotHideAnotherChannelsSlowAction) {
  now.backends = {{.channel = "chat", .down = true}};
  Play(6, [&] { Run(kReport, 1, 2); });
  EXPECT_THAT(States(), ElementsAre(kBackendFailing, kCommandsSlow));
}

TEST_F(WaitsRules, TheOperatorSaysWhatIsSlow) {
  now.commands.slow_after = 5;
  Play(9, [&] { Run(kReport, 1, 2); });
  EXPECT_THAT(Records(), ElementsAre());
}

}  // namespace
}  // namespace hawser
