#include "test/metrics/diagnosis/playback.h"

namespace hawser {
namespace {

// One Rails process with four threads, behind a broker that has workers to spare.
class RailsTest : public Playback {
 protected:
  RailsTest() {
    Resize(64);
    pool.min_threads = 2;
    pool.threads = 6;
    pool.actions[kSpeak].in_rails = true;
    now.rails.processes = {{.id = 1, .threads = 4}};
  }

  // A second in which its threads are all taken by calls of that length, and `rate` arrive.
  void Load(int rate, double each, double cpu_each = 0, int clients = 100) {
    RailsProcessStats& process = now.rails.processes[0];
    const auto calls = static_cast<int>(static_cast<double>(process.threads) / each);
    Speak(calls, each);
    Queue(rate - calls, clients);
    process.calls += calls;
    process.busy += calls * each;
    process.cpu += calls * cpu_each;
    process.queue_length = pool.queue_length;
    process.waiting_clients = clients;
    process.oldest_wait = pool.oldest_wait;
  }
};

TEST_F(RailsTest, ThreadsThatWaitCallForMoreOfThemAndTheFigureStandsStill) {
  int second = 0;
  Play(20, [&] { Load(++second % 3 == 0 ? 18 : 15, 0.5); });
  EXPECT_THAT(Records(), ElementsAre(kRailsSaturated));
  EXPECT_THAT(Text(), HasSubstr("chat#speak, which takes 500 ms a call in Rails"));
  EXPECT_THAT(advice, ElementsAre(HasSubstr("worker_pool_size to 11,")));
}

TEST_F(RailsTest, AQueueThatStandsStillCallsForOneStep) {
  Queue(100, 100);
  Play(10, [&] { Load(80, 0.05, 0.0005); });
  EXPECT_THAT(advice, ElementsAre(HasSubstr("worker_pool_size to 8,")));
}

TEST_F(RailsTest, ThreadsThatComputeCallForProcesses) {
  Play(5, [&] { Load(30, 0.2, 0.05); });
  EXPECT_THAT(States(), ElementsAre(kRailsSaturated));
  EXPECT_THAT(Text(), HasSubstr("CPU-bound, so more threads will not help"));
  EXPECT_THAT(Text(), HasSubstr("Run 2 hawser-rails processes"));
}

TEST_F(RailsTest, MoreThreadsThanOneCoreCouldServeCallForProcessesAndALargerPool) {
  Play(5, [&] { Load(600, 0.1, 0.005); });
  EXPECT_THAT(Text(), Not(HasSubstr("CPU-bound")));
  EXPECT_THAT(Text(), HasSubstr("Run 19 hawser-rails processes"));
  EXPECT_THAT(Text(), EndsWith("hawser pool --max 78"));
}

TEST_F(RailsTest, IdleProcessesNeedOnlyTheClients) {
  now.rails.processes.resize(3, {.id = 2, .threads = 4});
  Play(5, [&] { Load(30, 0.2, 0.05); });
  EXPECT_THAT(Text(), EndsWith("Restart the busy ones in turn, which spreads their clients."));
}

TEST_F(RailsTest, AQueueThatIsClearingNeedsNothing) {
  Queue(200, 100);
  Play(5, [&] { Load(0, 0.5); });
  EXPECT_THAT(advice, ElementsAre("Wait: Rails is catching up."));
}

TEST_F(RailsTest, ThreadsThatTheBrokerCannotKeepBusyAreNotToBlame) {
  Resize(4);
  Play(6, [&] {
    Load(16, 0.5);
    now.rails.processes[0].busy -= 3;
  });
  EXPECT_THAT(States(), ElementsAre(kPoolTooSmall));
}

TEST_F(RailsTest, NoProcessIsAnIncidentOnlyWhileClientsAreTurnedAway) {
  now.rails.processes.clear();
  Play(5);
  EXPECT_THAT(States(), ElementsAre(kHealthy));
  Play(5, [&] {
    now.rails.arrived += 5;
    now.rails.turned_away += 5;
    now.commands.stream_admissions.failed += 5;
  });
  EXPECT_THAT(States(), ElementsAre(kRailsAbsent));
}

}  // namespace
}  // namespace hawser
