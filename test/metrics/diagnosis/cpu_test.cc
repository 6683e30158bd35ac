#include "test/metrics/diagnosis/playback.h"

namespace hawser {
namespace {

using CpuRules = Playback;

TEST_F(CpuRules, AComputingHandlerIsNotASmallPool) {
  now.workers_fill_cores = true;
  Play(4, [&] { Speak(100, 0.04, 0.019), Queue(20, 40); });
  EXPECT_THAT(Records(), ElementsAre(kCpuBound));
  EXPECT_THAT(Text(), HasSubstr("chat#speak computes for 19 ms"));
}

TEST_F(CpuRules, ManyThreadsHideTheQueueButNotTheLackOfCores) {
  Resize(32);
  now.workers_fill_cores = true;
  Play(3, [&] { Speak(100, 0.32, 0.019), now.core_wait += 30; });
  EXPECT_THAT(Records(), ElementsAre(kCpuBound));
}

TEST_F(CpuRules, ThreadsThatWaitWhileTheBrokerGetsLittleMeanOtherProcesses) {
  Play(4, [&] { Speak(40, 0.1, 0.015), Queue(20, 40), now.core_wait += 3.4; });
  EXPECT_THAT(Records(), ElementsAre(kCpuStarved));
  EXPECT_THAT(Text(), HasSubstr("gets 0.60 of its 2 cores"));
}

TEST_F(CpuRules, ANeighbourIsNotBlamedForHandlersThatBlock) {
  Play(4, [&] { Speak(80, 0.05), Queue(120, 46), now.core_wait += 0.6; });
  EXPECT_THAT(Records(), ElementsAre(kPoolTooSmall));
}

TEST_F(CpuRules, ThreadsThatWaitForEachOtherInABurstAreNoNeighbour) {
  Play(1, [&] { now.cpu += 0.9, now.core_wait += 2, now.connections.cut_as_slow += 200; });
  Play(8);
  EXPECT_THAT(Records(), ElementsAre(kDeliveryBacklog));
}

TEST_F(CpuRules, ANeighbourThatHurtsNobodyIsNoIncident) {
  Play(9, [&] { Speak(100, 0.008, 0.001), now.core_wait += 0.7; });
  EXPECT_THAT(Records(), ElementsAre());
}

}  // namespace
}  // namespace hawser
