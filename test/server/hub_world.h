#ifndef HAWSER_TEST_SERVER_HUB_WORLD_H_
#define HAWSER_TEST_SERVER_HUB_WORLD_H_

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "server/codec/event.h"
#include "server/hub/hub.h"
#include "server/hub/subscriber.h"
#include "test/server/support.h"

namespace hawser {

inline std::atomic<Time> fake_now;

struct World {
  explicit World(size_t history_size = 64 * kMiB)
      : hub({history_size, std::chrono::seconds(60), [] { return fake_now.load(); }}, backlog) {}

  ~World() { ready->Close(); }

  Position Publish(const std::string& topic, const std::string& data, size_t count = 1) {
    const std::vector<Publication> batch(count, {.topic = topic, .data = data});
    Wakeups wakeups;
    return hub.Publish(batch, "", fake_now, wakeups);
  }
  void Pass(Duration time) {
    fake_now = fake_now.load() + time;
    for (size_t i = 0; i < Hub::kShards; ++i) hub.Sweep();
  }

  Backlog backlog{kMiB * kMiB};
  const std::shared_ptr<ReadyList> ready = std::make_shared<ReadyList>([] {});
  Hub hub;
};

// A subscriber whose socket is the test. It sees events as "topic@offset", "gap topic@offset" and,
// for a confirmation, "from topic@offset".
struct Reader {
  explicit Reader(World& world, size_t max_pending = 64 * kMiB)
      : outbox(std::make_shared<Outbox>(world.ready, world.backlog, max_pending)),
        subscriber(world.hub, *outbox) {}

  absl::Status Add(const std::string& topic, const Start& start = FromNow()) {
    return subscriber.Add(holdings, topic, start, [&](std::optional<Position> from, uint64_t) {
      return from ? std::optional<Event>(events::StreamChange{"", topic, from}) : std::nullopt;
    });
  }
  void Remove(const std::string& topic) { subscriber.Remove(holdings, topic); }

  static std::string At(const std::string& topic, uint64_t offset) {
    return topic + "@" + std::to_string(offset);
  }
  std::vector<std::string> NextFrame() {
    subscriber.Replay();
    std::vector<std::string> seen;
    const v1::ServerFrame frame = TakeFrame(*outbox);
    for (const v1::Event& event : frame.events()) {
      if (event.has_message()) {
        seen.push_back(At(event.message().topic(), event.message().offset()));
      } else if (event.has_gap()) {
        seen.push_back("gap " + At(event.gap().topic(), event.gap().position().offset()));
      } else {
        const v1::StreamChange& change = event.stream_change();
        seen.push_back("from " + At(change.topic(), change.position().offset()));
      }
    }
    return seen;
  }
  std::vector<std::string> Drain() {
    std::vector<std::string> all;
    for (auto frame = NextFrame(); !frame.empty(); frame = NextFrame()) {
      all.insert(all.end(), frame.begin(), frame.end());
    }
    return all;
  }

  std::shared_ptr<Outbox> outbox;
  Subscriber subscriber;
  Subscriber::Holdings holdings;
};

using Events = std::vector<std::string>;

}  // namespace hawser

#endif  // HAWSER_TEST_SERVER_HUB_WORLD_H_
