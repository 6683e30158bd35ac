#ifndef HAWSER_SERVER_TRANSPORT_IO_LOOP_H_
#define HAWSER_SERVER_TRANSPORT_IO_LOOP_H_

#include <ctime>
#include <functional>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/clock.h"
#include "grpcpp/alarm.h"
#include "grpcpp/completion_queue.h"
#include "metrics/snapshot.h"
#include "server/outbox/ready_list.h"

namespace hawser {

class IoLoop;

// One RPC, from the wait for it to its end. Its loop owns it, calls it on one thread, and deletes
// it when no operation is outstanding.
class Call {
 public:
  virtual ~Call() = default;

  // Asks gRPC for the next RPC of this kind.
  virtual void Await() = 0;
  // Called at least once a second.
  virtual void Tick(Time /*now*/) {}

 protected:
  // What to do when one kind of operation completes.
  struct Operation {
    Call* call;
    std::function<void(bool ok)> done;
  };

  // Returns the tag to give gRPC.
  void* Begin(Operation& operation) {
    ++outstanding_;
    return &operation;
  }

 private:
  friend class IoLoop;

  int outstanding_ = 0;
};

// An I/O thread and its completion queue. The callback API is not used: in gRPC 1.51 it is up to
// twice as slow, and its pollers sleep when idle, which delays the next message by tens of ms.
class IoLoop {
 public:
  // `write_memory` is for the frames that its streams have in flight.
  IoLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue, Duration tick, size_t write_memory);

  // Before Start, or on the loop's thread.
  void Add(std::unique_ptr<Call> call);
  void Start();
  // Returns when every call is gone. The server must outlive that, and this object the server.
  // REQUIRES: the server has been shut down.
  void Stop();

  // Completes that operation in the next round of writes, which comes once the input that has
  // arrived is read. Otherwise a stream would get one frame read for each write to every
  // subscriber, and the rest would queue unseen inside gRPC. REQUIRES: on the loop's thread,
  // outside a round.
  void AwaitRound(void* tag);

  grpc::ServerCompletionQueue* queue() { return queue_.get(); }
  const std::shared_ptr<ReadyList>& ready_list() const { return ready_list_; }
  // Counts bytes that a write holds in memory of its own, or no longer does.
  void AddCopied(int64_t bytes) { copied_ += bytes; }
  // What to fill the next frame to. The more that writes hold already, the less.
  size_t frame_size() const;
  // When the current event was taken.
  Time now() const { return now_; }

  // Any thread may read these.
  Duration cpu_time() const;
  Counter delivered;
  Counter frames_sent;
  Counter bytes_sent;
  Histogram delivery_delay;

 private:
  void Run();
  void Handle(void* tag, bool ok);
  void RunRound();
  void Flush();
  void Tick();

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  const Duration tick_;
  const size_t write_memory_;
  size_t copied_ = 0;
  // The address of each is also its tag.
  grpc::Alarm bell_;
  grpc::Alarm ticker_;
  grpc::Alarm stop_;
  const std::shared_ptr<ReadyList> ready_list_;
  absl::flat_hash_map<Call*, std::unique_ptr<Call>> calls_;
  std::vector<void*> turns_;
  Time round_due_;  // However much input there is.
  Time now_;
  bool stopping_ = false;
  std::thread thread_;
  clockid_t cpu_clock_ = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_TRANSPORT_IO_LOOP_H_
