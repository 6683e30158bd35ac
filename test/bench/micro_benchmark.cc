// The executor and the hub alone. Where a case takes a size, its cost should stay about flat.
#include <benchmark/benchmark.h>

#include <deque>
#include <random>

#include "fmt/core.h"
#include "server/executor/executor.h"
#include "server/hub/subscriber.h"

namespace hawser {
namespace {

void ExecutorRunsJobsFromQueues(benchmark::State& state) {
  Executor executor({.min_workers = 2, .max_workers = 2, .max_commands = kMiB, .max_bytes = kMiB});
  StepKind& action = executor.AddStepKind("bench", "nothing", executor.AddLane(kMostWorkers));
  std::vector<std::shared_ptr<SerialQueue>> queues(state.range(0));
  for (auto& queue : queues) queue = std::make_shared<SerialQueue>(1);
  constexpr size_t kBatch = 10'000;
  while (state.KeepRunningBatch(kBatch)) {
    for (size_t i = 0; i < kBatch; ++i) {
      executor.Submit(queues[i % queues.size()], MakeJob({&action, 1}, [] {}));
    }
    executor.AwaitIdle(Time::max());
  }
}
BENCHMARK(ExecutorRunsJobsFromQueues)->Arg(1)->Arg(1'000)->Arg(10'000)->UseRealTime();

class World {
 public:
  struct Reader {
    explicit Reader(World& world)
        : outbox(std::make_shared<Outbox>(world.ready_, world.backlog_, kMiB * kMiB)),
          subscriber(world.hub_, *outbox) {}

    void Add(const std::string& topic, const Start& start = FromNow()) {
      subscriber.Add(holdings, topic, start, [](auto...) { return std::optional<Event>(); })
          .IgnoreError();
    }

    std::shared_ptr<Outbox> outbox;
    Subscriber subscriber;
    Subscriber::Holdings holdings;
  };

  explicit World(size_t history_size = 16 * kMiB)
      : hub_({history_size, std::chrono::hours(1)}, backlog_) {}
  ~World() { ready_->Close(); }

  // Gives each of `count` names, with that suffix, to one of 100 readers.
  void Populate(int64_t count, std::string_view suffix) {
    for (int i = 0; i < 100; ++i) readers_.emplace_back(*this);
    for (int64_t i = 0; i < count; ++i) readers_[i % 100].Add(fmt::format("room.{}.{}", i, suffix));
  }

  void Publish(const std::string& topic, size_t count = 1) {
    batch_.assign(count, {.topic = topic, .data = data_});
    Wakeups wakeups;
    hub_.Publish(batch_, "", Clock::now(), wakeups);
  }

  void Flush() {
    for (const auto& outbox : ready_->Take()) {
      do {
        frame_.clear();
        outbox->Take(frame_);
      } while (!frame_.empty());
    }
  }

 private:
  Backlog backlog_{kMiB * kMiB};
  const std::shared_ptr<ReadyList> ready_ = std::make_shared<ReadyList>([] {});
  Hub hub_;
  std::deque<Reader> readers_;
  const std::string data_ = std::string(128, 'x');
  std::vector<Publication> batch_;
  std::vector<std::shared_ptr<const Parcel>> frame_;
};

void HubPublishesAmong(benchmark::State& state, std::string_view suffix) {
  World world(256 * kMiB);
  world.Populate(state.range(0), suffix);
  std::minstd_rand random;
  for (uint64_t i = 0; state.KeepRunning(); ++i) {
    world.Publish(fmt::format("room.{}.talk", random() % state.range(0)));
    if (i % 4096 == 0) world.Flush();
  }
}
BENCHMARK_CAPTURE(HubPublishesAmong, topics, "talk")->Arg(10'000)->Arg(100'000);
BENCHMARK_CAPTURE(HubPublishesAmong, patterns, "*")->Arg(10'000)->Arg(100'000);

void HubConnectsSubscribesAndDisconnectsAmong(benchmark::State& state, std::string_view suffix) {
  World world(256 * kMiB);
  world.Populate(state.range(0), suffix);
  std::minstd_rand random;
  while (state.KeepRunning()) {
    World::Reader(world).Add(fmt::format("room.{}.{}", random() % state.range(0), suffix));
  }
}
BENCHMARK_CAPTURE(HubConnectsSubscribesAndDisconnectsAmong, topics, "talk")
    ->Arg(10'000)
    ->Arg(100'000);
BENCHMARK_CAPTURE(HubConnectsSubscribesAndDisconnectsAmong, patterns, "*")
    ->Arg(10'000)
    ->Arg(100'000);

void HubJoinsATopicWithSubscribers(benchmark::State& state) {
  World world;
  std::deque<World::Reader> others;
  for (int64_t i = 0; i < state.range(0); ++i) others.emplace_back(world).Add("t");
  while (state.KeepRunning()) World::Reader(world).Add("t");
}
BENCHMARK(HubJoinsATopicWithSubscribers)->Arg(10'000)->Arg(100'000);

void HubPublishesAndResumesWithFullHistoryOfMiB(benchmark::State& state) {
  World world(state.range(0) * kMiB);
  for (int64_t i = 0; i < state.range(0) * 500; ++i) world.Publish("t", 16);
  while (state.KeepRunning()) {
    world.Publish("t", 16);
    World::Reader reader(world);
    reader.Add("t", Last{100});
    reader.subscriber.Replay();
    world.Flush();
  }
}
BENCHMARK(HubPublishesAndResumesWithFullHistoryOfMiB)->Arg(256)->Arg(2'560)->Iterations(200'000);

}  // namespace
}  // namespace hawser

int main(int argc, char** argv) {
  hawser::Mutex::DisableDeadlockDetection();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
