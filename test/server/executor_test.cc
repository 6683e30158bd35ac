#include "server/executor/executor.h"

#include <atomic>
#include <future>
#include <numeric>
#include <random>

#include "gtest/gtest.h"
#include "server/executor/timers.h"
#include "test/server/support.h"

namespace hawser {
namespace {

using namespace std::chrono_literals;

// Holds the workers that pass it until it is opened.
class Gate {
 public:
  void Pass() const { opened_.wait(); }
  void Open() { open_.set_value(); }

 private:
  std::promise<void> open_;
  std::shared_future<void> opened_ = open_.get_future();
};

class Pool {
 public:
  Pool(int min, int max, size_t max_commands = 1'000'000, double cores = 2)
      : executor({min, max, max_commands, 1'000'000, cores, 50ms}) {}

  static std::shared_ptr<SerialQueue> Queue() { return std::make_shared<SerialQueue>(7); }

  void Submit(const std::shared_ptr<SerialQueue>& queue, absl::AnyInvocable<void()> run,
              StepKind* action = nullptr, uint32_t commands = 1) {
    executor.Submit(queue,
                    MakeJob({action != nullptr ? action : &handler, commands}, std::move(run)));
  }
  void Block(int queues, StepKind* action = nullptr) {
    for (int i = 0; i < queues; ++i) Submit(Queue(), [this] { gate.Pass(); }, action);
  }
  ExecutorStats Read() const { return executor.gauges().Read(); }
  bool Reaches(int active, int queued) const {
    return Eventually([&] {
      const ExecutorStats stats = Read();
      return stats.active_threads == active && stats.queue_length == queued;
    });
  }
  void Finish() {
    gate.Open();
    EXPECT_TRUE(Reaches(0, 0));
  }

  Gate gate;
  Executor executor;
  StepKind& handler = executor.AddStepKind("test", "work", executor.AddLane(kMostWorkers));
  StepKind& built_in = executor.AddStepKind("broker", "publish", executor.built_in_lane());
};

TEST(Executor, EachQueueRunsInOrderWhileThePoolIsResized) {
  std::vector<std::vector<int>> seen(20);
  {
    Pool pool(4, 8);
    std::vector<std::shared_ptr<SerialQueue>> queues(seen.size());
    std::generate(queues.begin(), queues.end(), Pool::Queue);
    std::mt19937 random(1);
    for (int i = 0; i < 1'000; ++i) {
      for (size_t q = 0; q < queues.size(); ++q) {
        pool.Submit(
            queues[q], [&seen, q, i] { seen[q].push_back(i); },
            random() % 2 == 0 ? &pool.built_in : &pool.handler);
      }
      const int min = 1 + static_cast<int>(random() % 4);
      ASSERT_TRUE(pool.executor.Resize(min, min + static_cast<int>(random() % 4)).ok());
    }
  }
  std::vector<int> expected(1'000);
  std::iota(expected.begin(), expected.end(), 0);
  for (const std::vector<int>& one : seen) EXPECT_EQ(one, expected);
}

TEST(Executor, GaugesAreExact) {
  Pool pool(4, 4);
  pool.Block(10);
  ASSERT_TRUE(pool.Reaches(4, 6));
  ASSERT_TRUE(Eventually([&] { return pool.Read().running.size() == 4; }));
  const ExecutorStats stats = pool.Read();
  EXPECT_EQ(stats.runnable_connections, 6);
  EXPECT_GT(stats.oldest_wait, 0);
  EXPECT_GT(stats.actions[0].busy, 0) << "running handlers count as busy";
  EXPECT_EQ(stats.running[0].connection, 7U);
  pool.Finish();
  EXPECT_EQ(pool.Read().oldest_wait, 0);
  EXPECT_EQ(pool.Read().queue_wait.count(), 10U);
  EXPECT_GE(pool.Read().queue_length_peak, 6);
}

TEST(Executor, CommandsBehindTheirOwnConnectionAreQueuedButNotRunnable) {
  Pool pool(4, 4);
  const auto queue = Pool::Queue();
  for (int i = 0; i < 5; ++i) pool.Submit(queue, [&] { pool.gate.Pass(); });
  ASSERT_TRUE(pool.Reaches(1, 4));
  EXPECT_EQ(pool.Read().runnable_connections, 0);
  pool.Finish();
}

TEST(Executor, AFloodingQueueDoesNotKeepOthersFromTheirTurn) {
  Pool pool(1, 1);
  pool.Block(1);
  const auto flood = Pool::Queue();
  int flood_done = 0;
  int done_before_other = -1;
  for (int i = 0; i < 20; ++i) {
    pool.Submit(flood, [&] {
      std::this_thread::sleep_for(1ms);
      ++flood_done;
    });
  }
  pool.Submit(Pool::Queue(), [&] { done_before_other = flood_done; });
  pool.gate.Open();
  ASSERT_TRUE(pool.executor.AwaitIdle(Time::max()));
  EXPECT_EQ(done_before_other, 1);
}

TEST(Executor, GrowsForBlockedHandlersKeepsRoomForBuiltInsAndShrinksAgain) {
  Pool pool(2, 8);
  pool.Block(20);
  ASSERT_TRUE(pool.Reaches(7, 13));
  std::atomic<bool> published = false;
  pool.Submit(Pool::Queue(), [&] { published = true; }, &pool.built_in);
  EXPECT_TRUE(Eventually([&] { return published.load(); }));
  pool.Finish();
  EXPECT_TRUE(Eventually([&] { return pool.Read().threads == 2; }));
}

TEST(Executor, WhenHandlersFillTheCoresItAddsOnlyTheThreadForBuiltIns) {
  Pool pool(2, 32, 1'000, 2);
  std::atomic<bool> stop = false;
  for (int i = 0; i < 2; ++i) {
    pool.Submit(Pool::Queue(), [&] {
      while (!stop) {
      }
    });
  }
  ASSERT_TRUE(Eventually([&] { return pool.Read().running.size() == 2; }));
  pool.Block(10);
  ASSERT_TRUE(Eventually([&] { return pool.Read().oldest_wait > 0.2; }));
  EXPECT_EQ(pool.Read().threads, 2);
  std::atomic<bool> published = false;
  pool.Submit(Pool::Queue(), [&] { published = true; }, &pool.built_in);
  EXPECT_TRUE(Eventually([&] { return published.load(); }));
  EXPECT_TRUE(pool.Reaches(2, 10));
  stop = true;
  pool.Finish();
}

TEST(Executor, ACappedLaneLeavesWorkersForTheOthers) {
  Pool pool(4, 4);
  pool.Block(10, &pool.executor.AddStepKind("capped", "work", pool.executor.AddLane(1)));
  ASSERT_TRUE(pool.Reaches(1, 9));
  pool.Block(2);
  EXPECT_TRUE(pool.Reaches(3, 9));
  pool.Finish();
}

TEST(Executor, PausesAQueuePastItsShareAndResumesIt) {
  Pool pool(1, 1, 80);
  pool.Block(1);
  std::atomic<int> resumed = 0;
  const auto queue = std::make_shared<SerialQueue>(1, [&] { ++resumed; });
  pool.Submit(queue, [] {}, nullptr, 10);
  EXPECT_FALSE(queue->paused());
  pool.Submit(queue, [] {});
  EXPECT_TRUE(queue->paused());
  EXPECT_EQ(pool.Read().paused_connections, 1);
  pool.Finish();
  EXPECT_EQ(resumed, 1);
  EXPECT_FALSE(queue->paused());
}

TEST(Executor, AnEmptyQueueResumesEvenWhileTheExecutorIsFull) {
  Pool pool(2, 2, 80);
  std::vector<absl::AnyInvocable<void()>> resumes;
  for (size_t i = 0; i < Executor::kShares; ++i) {
    EXPECT_FALSE(pool.executor.full()) << "each counts for its share, however much it holds";
    const auto hog = Pool::Queue();
    resumes.push_back(pool.executor.Suspend(hog));
    pool.Submit(hog, [] {}, nullptr, 100);
  }
  std::atomic<bool> resumed = false;
  pool.Submit(std::make_shared<SerialQueue>(1, [&] { resumed = true; }), [] {});
  EXPECT_TRUE(Eventually([&] { return resumed.load(); }));
  EXPECT_TRUE(pool.executor.full());
  for (auto& resume : resumes) resume();
  pool.Finish();
  EXPECT_FALSE(pool.executor.full());
}

TEST(Executor, ASuspendedQueueHoldsItsOrderButNoWorker) {
  Pool pool(1, 1);
  const auto queue = Pool::Queue();
  absl::AnyInvocable<void()> resume;
  pool.Submit(queue, [&] { resume = pool.executor.Suspend(queue); });
  pool.Submit(queue, [] {});
  ASSERT_TRUE(pool.Reaches(0, 1));
  resume();
  EXPECT_TRUE(pool.Reaches(0, 0));
}

TEST(RecentPeak, ForgetsAfterAMinute) {
  RecentPeak peak;
  const Time start = Time() + 1000s;
  peak.Record(50, start);
  peak.Record(3, start);
  peak.Record(7, start + 30s);
  EXPECT_EQ(peak.Read(start + 60s), 50);
  EXPECT_EQ(peak.Read(start + 61s), 7);
  EXPECT_EQ(peak.Read(start + 91s), 0);
}

TEST(Timers, RunInOrderOfTimeUnlessCancelled) {
  std::vector<int> ran;
  Gate start;
  Gate done;
  Timers timers;
  const Time now = Clock::now();
  timers.At(now, [&] { start.Pass(); });
  timers.At(now + 3ms, [&] { ran.push_back(3); });
  timers.Cancel(timers.At(now + 2ms, [&] { ran.push_back(2); }));
  timers.At(now + 1ms, [&] { ran.push_back(1); });
  timers.At(now + 4ms, [&] { done.Open(); });
  start.Open();
  done.Pass();
  EXPECT_EQ(ran, (std::vector{1, 3}));
}

}  // namespace
}  // namespace hawser
