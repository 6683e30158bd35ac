#ifndef HAWSER_SERVER_OUTBOX_OUTBOX_H_
#define HAWSER_SERVER_OUTBOX_OUTBOX_H_

#include <memory>
#include <optional>
#include <vector>

#include "base/fifo.h"
#include "base/mutex.h"
#include "base/units.h"
#include "metrics/instruments.h"
#include "server/codec/ending.h"
#include "server/outbox/backlog.h"
#include "server/outbox/parcel.h"
#include "server/outbox/ready_list.h"

namespace hawser {

// What one connection has still to be sent, and whether it is ending. Any thread may push, and
// never waits for the socket; one I/O thread, the writer, takes frames out. Always in a shared_ptr.
class Outbox : public std::enable_shared_from_this<Outbox> {
 public:
  // The size that a frame is filled to while memory is plentiful. A single parcel may be larger.
  static constexpr size_t kFrameSize = 1 * kMiB;

  class Writer {
   public:
    virtual ~Writer() = default;
    // The I/O thread calls this when the outbox has been woken.
    virtual void OnWake() = 0;
  };

  struct State {
    bool ending = false;    // No more commands should be read.
    bool cut = false;       // Events are being discarded.
    bool empty = false;     // Nothing is waiting to be taken.
    bool finished = false;  // All has been taken, the Goodbye too.
  };

  Outbox(std::shared_ptr<ReadyList> ready_list, Backlog& backlog, size_t max_pending);
  ~Outbox();

  // An outbox that is already past its limit is cut instead.
  void Push(const std::shared_ptr<const Parcel>& parcel, Wakeups& wakeups) ABSL_LOCKS_EXCLUDED(mu_);
  // The same, for an event that is for this connection alone.
  void Send(Event event, Wakeups& wakeups);
  void Send(Event event);

  // Has the writer called, even if it is in mid-write.
  void Wake(Wakeups& wakeups) ABSL_LOCKS_EXCLUDED(mu_);

  // Notes why the connection ends, and wakes the writer. The first reason stands, unless that was
  // the client's own half-close. A slow subscriber's outbox is cut: its unsent events are
  // discarded.
  void End(Ending ending) ABSL_LOCKS_EXCLUDED(mu_);
  // Adds the Goodbye, if the ending calls for one. Nothing can follow. REQUIRES: End was called.
  void SayGoodbye(uint64_t last_sequence) ABSL_LOCKS_EXCLUDED(mu_);

  // Why it is ending. Until it is, that reads as the client's own close.
  Ending ending() const ABSL_LOCKS_EXCLUDED(mu_);
  // Bytes that the socket has not yet taken, replays apart.
  size_t pending() const { return pending_.Get(); }
  // How many more bytes a next frame of that size could hold.
  size_t room(size_t frame_size) const ABSL_LOCKS_EXCLUDED(mu_);

  // The rest is for the I/O thread alone.

  Writer* writer() const { return writer_; }
  void Attach(Writer& writer) { writer_ = &writer; }
  // The stream is gone: frees what is queued, and discards what comes.
  void Detach() ABSL_LOCKS_EXCLUDED(mu_);

  State state() const ABSL_LOCKS_EXCLUDED(mu_);
  // Declares the previous frame written, and moves the next into `frame`. If there is one, pushes
  // do not call the writer: it must come back by itself. An interlude ends the frame.
  State Take(Parcels& frame, size_t frame_size = kFrameSize) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Append(std::shared_ptr<const Parcel> parcel) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void EndLocked(Ending ending, Wakeups& wakeups) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void WakeLocked(Wakeups& wakeups) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Discard() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void ChargeQueue() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  State StateLocked() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  mutable Mutex mu_;
  Fifo<std::shared_ptr<const Parcel>> queue_ ABSL_GUARDED_BY(mu_);
  size_t queued_bytes_ ABSL_GUARDED_BY(mu_) = 0;  // Replays included.
  size_t charged_slots_ ABSL_GUARDED_BY(mu_) = 0;
  Cell<size_t> pending_;  // Written under mu_.
  size_t in_flight_ ABSL_GUARDED_BY(mu_) = 0;
  // The large parcels of the frame in flight, which stay charged while the socket has their bytes.
  Parcels lent_ ABSL_GUARDED_BY(mu_);
  bool awake_ ABSL_GUARDED_BY(mu_) = false;  // The writer will call Take without being asked.
  bool cut_ ABSL_GUARDED_BY(mu_) = false;
  bool finished_ ABSL_GUARDED_BY(mu_) = false;
  bool detached_ ABSL_GUARDED_BY(mu_) = false;
  std::optional<Ending> ending_ ABSL_GUARDED_BY(mu_);

  const std::shared_ptr<ReadyList> ready_list_;
  Backlog& backlog_;
  const size_t max_pending_;
  Writer* writer_ = nullptr;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_OUTBOX_OUTBOX_H_
