// The workload in which every connection both publishes and listens.
#include <random>

#include "fmt/core.h"
#include "test/bench/meter.h"
#include "test/bench/traffic.h"

namespace hawser::bench {
namespace {

// Connections in rooms, with the account of who has heard whom.
class Rooms {
 public:
  Rooms(Driver& driver, const Workload& workload)
      : driver_(driver),
        size_(workload.fan_out),
        payload_(workload.size, 'x'),
        spoken_(workload.subscribers),
        heard_(workload.subscribers * size_) {
    driver.on_payload = [this](size_t listener, std::string_view text) { Hear(listener, text); };
    ConnectAll(driver, workload.subscribers);
    for (size_t i = 0; i < workload.subscribers; ++i) {
      if (i % size_ == 0) names_.push_back(fmt::format("room.{}", i / size_));
      driver.Subscribe(i, names_.back());
    }
    PollUntil(driver, [&] { return driver.unconfirmed == 0; });
  }

  // The message's number says who spoke, and how often before.
  void Speak(size_t speaker) {
    Stamp(payload_, spoken_[speaker]++ * spoken_.size() + speaker);
    driver_.Publish(speaker, names_[speaker / size_], payload_);
    owed_ += size_;
  }

  void AwaitAll() {
    PollUntil(driver_, [&] { return delivered_ == owed_; });
  }

  uint64_t delivered() const { return delivered_; }

  // Called when a connection has heard its own message.
  std::function<void(size_t speaker)> on_echo = [](size_t /*speaker*/) {};

 private:
  void Hear(size_t listener, std::string_view text) {
    if (text.size() != payload_.size()) Fail("a message was damaged");
    const size_t speaker = NumberOf(text) % spoken_.size();
    if (speaker / size_ != listener / size_) Fail("a message came to the wrong room");
    if (NumberOf(text) / spoken_.size() != heard_[listener * size_ + speaker % size_]++) {
      Fail("a message came out of order");
    }
    ++delivered_;
    if (speaker == listener) on_echo(speaker);
  }

  Driver& driver_;
  const size_t size_;
  std::string payload_;
  std::vector<std::string> names_;
  std::vector<uint32_t> spoken_;  // By speaker.
  std::vector<uint32_t> heard_;   // By listener, and speaker within the room.
  uint64_t owed_ = 0;
  uint64_t delivered_ = 0;
};

}  // namespace

Results Chat(Driver& driver, const Workload& workload) {
  Rooms rooms(driver, workload);
  std::minstd_rand random;
  const auto run = [&](double seconds) {
    const uint64_t before = rooms.delivered();
    const Time end = After(seconds);
    if (workload.rate > 0) {
      for (Time next = Clock::now(); next < end; next += FromSeconds(1 / workload.rate)) {
        PollUntil(driver, next);
        rooms.Speak(random() % workload.subscribers);
      }
    } else {
      rooms.on_echo = [&](size_t speaker) {
        if (driver.read_time < end) rooms.Speak(speaker);
      };
      for (size_t i = 0; i < workload.subscribers; ++i) rooms.Speak(i);
    }
    rooms.AwaitAll();
    return rooms.delivered() - before;
  };
  run(workload.warm_up);
  const Meter meter(workload);
  return meter.Rates(run(workload.seconds));
}

}  // namespace hawser::bench
