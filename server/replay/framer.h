#ifndef HAWSER_SERVER_REPLAY_FRAMER_H_
#define HAWSER_SERVER_REPLAY_FRAMER_H_

#include <memory>

#include "server/hub/subscriber.h"
#include "server/replay/pattern_replay.h"

namespace hawser {

// Makes one connection's frames out of its outbox and its replays. If it has resumable patterns,
// each frame ends with the cursor that covers exactly what has been sent. The connection owns it,
// and only its I/O thread calls it.
class Framer {
 public:
  Framer(Hub& hub, Backlog& backlog, Subscriber& subscriber, Outbox& outbox)
      : frontier_(hub.frontier()), backlog_(backlog), subscriber_(subscriber), outbox_(outbox) {}

  // As Outbox::Take does. The state that it returns counts only if the frame is empty.
  Outbox::State Take(Parcels& frame, size_t frame_size, Time now);
  // What to send on a stream that has been silent.
  Event Heartbeat();

 private:
  // What a connection has once it has had a resumable pattern.
  struct Cursors {
    std::shared_ptr<PatternReplay> replay;  // The one that is under way.
    Flows flows;
    Bookmark live;       // No marks unless some pattern has caught up.
    bool moved = false;  // Since it was last sent.
    Time settled;
    // The connection ends with a replay unfinished, so messages would come after a hole.
    bool abandoned = false;
  };

  Outbox::State TakeFromOutbox(Parcels& frame, size_t frame_size);
  // Acts on a frame that has just been taken, and removes its interlude.
  void Follow(Parcels& frame);
  void Advance(Mark mark);
  void AddCursor(Parcels& frame);
  // Moves the cursor past other topics' messages, if the client has had all of its own.
  void Settle();
  void ContinueReplay(Parcels& frame, size_t frame_size, Time now);

  Frontier& frontier_;
  Backlog& backlog_;
  Subscriber& subscriber_;
  Outbox& outbox_;
  std::unique_ptr<Cursors> cursors_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_REPLAY_FRAMER_H_
