#include "metrics/diagnosis.h"

#include <functional>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "metrics/interval.h"

namespace hawser {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A broker with four workers on two cores, which a test plays forward a second at a time.
class DiagnosisTest : public testing::Test {
 protected:
  DiagnosisTest() {
    now.cores = 2;
    now.transport.io_threads = 1;
    pool.min_threads = pool.max_threads = pool.threads = 4;
    pool.actions = {{"broker", "publish", true, 4096}, {"chat", "speak", false, 4096}};
    Play(3, [] {});
  }

  void Play(int seconds, const std::function<void()>& each) {
    for (int i = 0; i < seconds; ++i) {
      now.time += std::chrono::seconds(1);
      each();
      snapshots.push_back(now);
    }
  }

  // One second of chat#speak.
  void Speak(int calls, double each, double cpu_each = 0) {
    ActionStats& speak = pool.actions[1];
    speak.duration.buckets[0] += calls;
    speak.duration.sum += calls * each;
    speak.busy += calls * each;
    speak.cpu += calls * cpu_each;
    now.cpu += calls * cpu_each;
    pool.queue_wait.buckets[0] += calls;
    pool.active_threads = std::lround(calls * each);
  }

  void Queue(int growth, int runnable) {
    pool.queue_length += growth;
    pool.runnable_connections = runnable;
    pool.oldest_wait = pool.queue_length > 0 ? 2 : 0;
    now.connections.most_queued = {7, pool.queue_length / std::max(runnable, 1)};
  }

  void Lag(int lagging, int stalled, int receiving) {
    now.connections.lagging = lagging;
    now.connections.stalled = stalled;
    now.connections.receiving = receiving;
    now.connections.most_unsent = {{9, 20 << 20}};
  }

  std::vector<State> States() const {
    std::vector<State> states;
    for (const Finding& finding : Diagnose(snapshots)) states.push_back(finding.state);
    return states;
  }
  std::string Text() const {
    const Finding first = Diagnose(snapshots).front();
    return first.evidence + " " + first.advice;
  }

  Snapshot now;
  ExecutorStats& pool = now.executor;
  std::vector<Snapshot> snapshots;
};

TEST_F(DiagnosisTest, AnIdleBrokerIsHealthyFromItsFirstSnapshot) {
  EXPECT_EQ(Diagnose({snapshots.data(), 1}).front().state, State::kHealthy);
  EXPECT_THAT(States(), ElementsAre(State::kHealthy));
}

TEST_F(DiagnosisTest, ASmallPoolIsToldHowManyWorkersItNeeds) {
  Play(3, [&] { Speak(80, 0.05), Queue(120, 46); });
  EXPECT_THAT(States(), ElementsAre(State::kPoolTooSmall));
  EXPECT_EQ(
      Text(),
      "chat#speak takes 50 ms and arrives at 200/s, which needs 10 workers; the maximum is 4. "
      "Run: hawser pool --max 13");
}

TEST_F(DiagnosisTest, AMomentsQueueIsNoIncident) {
  Play(2, [&] { Speak(80, 0.05), Queue(498, 46); });
  EXPECT_THAT(States(), ElementsAre(State::kHealthy));
}

TEST_F(DiagnosisTest, ClientsThatWaitForRepliesStillGetALargerPool) {
  Queue(6, 6);
  Play(3, [&] { Speak(80, 0.05); });
  EXPECT_THAT(Text(), HasSubstr("hawser pool --max 11"));
}

TEST_F(DiagnosisTest, APoolThatIsCatchingUpIsLeftAlone) {
  Play(5, [&] { Speak(80, 0.05), Queue(120, 46); });
  pool.max_threads = pool.threads = 13;
  Play(4, [&] { Speak(240, 0.05), Queue(-40, 38); });
  EXPECT_THAT(Text(), HasSubstr("empty in about 11 seconds"));
}

TEST_F(DiagnosisTest, GrowthThatDidNotHelpIsNotAskedForAgain) {
  Play(5, [&] { Speak(20, 0.2), Queue(30, 46); });
  pool.max_threads = pool.threads = 13;
  Play(4, [&] { Speak(20, 0.6), Queue(30, 38); });
  EXPECT_THAT(Text(), HasSubstr("growing from 4 to 13 workers did not raise"));
  EXPECT_THAT(Text(), testing::Not(HasSubstr("hawser pool")));
}

TEST_F(DiagnosisTest, ACappedChannelIsToldToRaiseItsCap) {
  pool.max_threads = 64;
  pool.actions[1].max_workers = 2;
  Play(3, [&] { Speak(40, 0.05), Queue(40, 46); });
  EXPECT_THAT(Text(), HasSubstr("needs 4 workers; the channel's cap is 2"));
}

TEST_F(DiagnosisTest, AComputingHandlerIsNotASmallPool) {
  now.workers_fill_cores = true;
  Play(3, [&] { Speak(100, 0.04, 0.019), Queue(20, 40); });
  EXPECT_THAT(States(), ElementsAre(State::kCpuBound));
  EXPECT_THAT(Text(), HasSubstr("chat#speak computes for 19 ms"));
}

TEST_F(DiagnosisTest, ManyThreadsHideTheQueueButNotTheLackOfCores) {
  pool.max_threads = pool.threads = 32;
  now.workers_fill_cores = true;
  Play(3, [&] { Speak(70, 0.45, 0.019); });
  EXPECT_THAT(States(), ElementsAre(State::kCpuBound));
}

TEST_F(DiagnosisTest, AStuckHandlerIsNamedAndNothingElseIsBlamed) {
  pool.running.assign(4, {1, 7, 0});
  for (int second = 1; second <= 8; ++second) {
    Play(1, [&] {
      for (RunningHandler& handler : pool.running) handler.age += 1.01;
      pool.actions[1].busy += 4;
      Queue(10, 10);
    });
    EXPECT_THAT(States(), ElementsAre(second < 5 ? State::kHealthy : State::kStuckHandler));
  }
  EXPECT_THAT(Text(), HasSubstr("chat#speak has been running for 8.08 s on connection 7"));
}

TEST_F(DiagnosisTest, AQueueWithIdleWorkersIsOneConnectionsDoing) {
  Play(3, [&] { Speak(20, 0.05), Queue(100, 0); });
  EXPECT_THAT(States(), ElementsAre(State::kHotConnection));
  EXPECT_THAT(Text(), HasSubstr("hawser disconnect 7"));
}

TEST_F(DiagnosisTest, ABulkPublisherThatKeepsUpIsHealthy) {
  Queue(12'000, 0);
  pool.oldest_wait = 0.004;
  Play(3, [&] { pool.actions[0].busy += 0.9; });
  EXPECT_THAT(States(), ElementsAre(State::kHealthy));
}

TEST_F(DiagnosisTest, AStalledSubscriberIsListed) {
  Play(1, [&] { Lag(1, 1, 100); });
  EXPECT_THAT(States(), ElementsAre(State::kSlowSubscribers));
  EXPECT_THAT(Text(), HasSubstr("connection 9 (20 MiB unsent)"));
}

TEST_F(DiagnosisTest, WhenEveryoneLagsNoSubscriberIsBlamed) {
  Play(3, [&] {
    Lag(10, 0, 10);
    now.transport.io_cpu += 0.9;
    now.transport.delivery_delay.buckets[16] += 1'000;
  });
  EXPECT_THAT(States(), ElementsAre(State::kDeliveryBacklog));
  EXPECT_THAT(Text(), HasSubstr("Add cores"));
}

TEST_F(DiagnosisTest, ThoseCutAsABacklogEndsAreNotBlamed) {
  Play(2, [&] { Lag(200, 0, 200); });
  Play(1, [&] { Lag(1, 0, 1), now.connections.cut_as_slow = 199; });
  for (int second = 0; second < 6; ++second) {
    Play(1, [&] { Lag(0, 0, 0), now.connections.cut_as_slow = 200; });
    EXPECT_THAT(States(), ElementsAre(second == 0 ? State::kDeliveryBacklog : State::kHealthy));
  }
}

TEST_F(DiagnosisTest, TheFirstCutsOfACrowdThatLagsAreABacklog) {
  Play(1, [&] { Lag(176, 0, 176), now.connections.cut_as_slow = 24; });
  EXPECT_THAT(States(), ElementsAre(State::kDeliveryBacklog));
  EXPECT_THAT(Text(), HasSubstr("176 subscribers behind and 24 just cut"));
}

TEST_F(DiagnosisTest, AFloodThatCutsEveryoneAtOnceIsABacklog) {
  Play(1, [&] { now.connections.cut_as_slow = 200; });
  EXPECT_THAT(States(), ElementsAre(State::kDeliveryBacklog));
}

TEST_F(DiagnosisTest, SubscribersCutForNotReadingAreBlamedHoweverMany) {
  Play(2, [&] { Lag(5, 5, 6); });
  Play(1, [&] { Lag(0, 0, 1), now.connections.cut_as_slow = 5; });
  EXPECT_THAT(States(), ElementsAre(State::kSlowSubscribers));
  EXPECT_THAT(Text(), HasSubstr("5 subscribers just cut"));
}

TEST_F(DiagnosisTest, ASubscriberThatStaysStalledAfterABacklogIsListed) {
  Play(3, [&] { Lag(200, 0, 200); });
  Play(5, [&] { Lag(1, 1, 200); });
  EXPECT_THAT(States(), ElementsAre(State::kSlowSubscribers));
}

TEST_F(DiagnosisTest, AnOutageOfRedisExplainsTheConnectionsThatWaitForIt) {
  now.backplane.outage = "Redis at cache:6379: Connection refused";
  Play(3, [&] { Speak(20, 0.05), Queue(100, 0); });
  EXPECT_THAT(States(), ElementsAre(State::kBackplaneDown));
  EXPECT_THAT(Text(), HasSubstr("Connection refused"));
}

TEST_F(DiagnosisTest, UnrelatedTroublesAreAllReported) {
  Play(3, [&] { Speak(80, 0.05), Queue(120, 46), Lag(1, 1, 5); });
  EXPECT_THAT(States(), ElementsAre(State::kPoolTooSmall, State::kSlowSubscribers));
}

TEST(Quantile, InterpolatesWithinABucket) {
  Histogram histogram;
  EXPECT_EQ(Quantile(histogram.Read(), 0.5), 0);
  histogram.Observe(std::chrono::milliseconds(70), 100);
  EXPECT_DOUBLE_EQ(Quantile(histogram.Read(), 0.5), 0.075);
}

}  // namespace
}  // namespace hawser
