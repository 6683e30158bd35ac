#ifndef HAWSER_SERVER_LISTENERS_GRPC_IO_LOOP_H_
#define HAWSER_SERVER_LISTENERS_GRPC_IO_LOOP_H_

#include <functional>
#include <memory>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/clock.h"
#include "grpcpp/alarm.h"
#include "grpcpp/completion_queue.h"
#include "server/listeners/grpc/late_reads.h"
#include "server/listeners/io_thread.h"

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
  virtual void Tick() {}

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

// The event loop of one I/O thread, on a completion queue. The callback API is not used: in
// gRPC 1.51 it is up to twice as slow, and its pollers sleep when idle, which delays the next
// message by tens of ms.
class IoLoop {
 public:
  IoLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue, const IoThread::Options& options);

  // Before Start, or on the loop's thread.
  void Add(std::unique_ptr<Call> call);
  void Start();
  // Returns when every call is gone. The server must outlive that, and this object the server.
  // REQUIRES: the server has been shut down.
  void Stop();

  grpc::ServerCompletionQueue* queue() { return queue_.get(); }
  IoThread& thread() { return thread_; }
  LateReads& late_reads() { return late_reads_; }

 private:
  void Run();
  void Handle(void* tag, bool ok);
  // Follows each poll.
  void WriteIfDue(bool got_event);
  void Tick();

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  // The address of each is also its tag.
  grpc::Alarm bell_;
  grpc::Alarm ticker_;
  grpc::Alarm stop_;
  IoThread thread_;
  absl::flat_hash_map<Call*, std::unique_ptr<Call>> calls_;
  LateReads late_reads_;
  size_t empty_polls_ = 0;  // In a row.
  bool stopping_ = false;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_IO_LOOP_H_
