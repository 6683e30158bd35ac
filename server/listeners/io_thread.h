#ifndef HAWSER_SERVER_LISTENERS_IO_THREAD_H_
#define HAWSER_SERVER_LISTENERS_IO_THREAD_H_

#include <ctime>
#include <functional>
#include <memory>
#include <string_view>
#include <thread>

#include "absl/functional/function_ref.h"
#include "base/clock.h"
#include "base/fifo.h"
#include "metrics/snapshot.h"
#include "server/options.h"
#include "server/outbox/ready_list.h"

namespace hawser {

class Pump;

// A thread that serves streams, and what their pumps share: its clock, its memory for writes, its
// counters and its rounds of writes. A listener owns it and supplies the event loop. Once started,
// only the thread itself may call it, except where it says otherwise.
//
// A write costs far more than the messages in it, so streams write in rounds, and a round comes
// once the input that has arrived is read. Otherwise a stream would get one frame read for each
// write to every subscriber, and the rest would queue unseen in its socket.
class IoThread {
 public:
  struct Options {
    // For each thread of a listener. REQUIRES: the options are fitted.
    static Options Of(std::string_view listener, const hawser::Options& options) {
      return {listener, options.heartbeat, options.max_transport_memory / 8 / options.io_threads};
    }

    std::string_view listener;  // Its name in the metrics.
    Duration heartbeat{};
    size_t write_memory = 0;  // For the frames that its streams have in flight.
  };

  // Any thread may call `ring`, which must make the event loop call OnRing.
  IoThread(const Options& options, std::function<void()> ring)
      : options_(options), ready_list_(std::make_shared<ReadyList>(std::move(ring))) {}

  // For the listener.

  void Start(std::function<void()> event_loop);
  void Join() { thread_.join(); }
  // Any thread may call it, from Start until Join.
  TransportStats Read() const;

  // For the event loop.

  // Before it handles each event.
  void SetNow(Time now) { now_ = now; }
  void OnRing();
  // While this is true, the loop must poll and not sleep.
  bool has_round() const { return !round_.empty(); }
  size_t round_size() const { return round_.size(); }
  // After each event, and with `idle` set after a poll that found none. It calls `after_each`
  // when a pump has had its turn, which may end that pump's write while its memory is in the cache.
  // Returns true if a round has run.
  bool RunRoundIfDue(bool idle, absl::FunctionRef<void()> after_each = [] {});
  // How often it must call each pump's Tick.
  Duration tick() const;
  // Before it ends. Nothing rings afterwards.
  void StopRinging() { ready_list_->Close(); }

  // For the pumps.

  Time now() const { return now_; }
  Duration heartbeat() const { return options_.heartbeat; }
  const std::shared_ptr<ReadyList>& ready_list() const { return ready_list_; }
  // Has the pump's OnRound called in the next round. Returns its place, for LeaveRound.
  size_t JoinRound(Pump& pump);
  void LeaveRound(size_t place) { round_[place - turns_] = nullptr; }
  // Counts bytes that a write holds in memory of its own, or no longer does.
  void AddCopied(int64_t bytes) { copied_ += bytes; }
  // What to fill the next frame to. The more that writes hold already, the less.
  size_t frame_size() const;

  Counter delivered;
  Counter frames_sent;
  Counter bytes_sent;
  Histogram delivery_delay;

 private:
  const Options options_;
  const std::shared_ptr<ReadyList> ready_list_;
  size_t copied_ = 0;
  Fifo<Pump*> round_;
  size_t turns_ = 0;  // So far, which is the place of the round's first pump.
  Time round_due_;    // However much input there is.
  Time now_;
  std::thread thread_;
  clockid_t cpu_clock_ = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_IO_THREAD_H_
