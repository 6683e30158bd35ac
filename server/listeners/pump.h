#ifndef HAWSER_SERVER_LISTENERS_PUMP_H_
#define HAWSER_SERVER_LISTENERS_PUMP_H_

#include <memory>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "server/codec/encoding.h"
#include "server/codec/frame.h"
#include "server/listeners/io_thread.h"
#include "server/outbox/outbox.h"

namespace hawser {

class Connection;

// Moves frames between one stream and its connection, the same way for every listener. It reads
// only while the connection wants frames, writes the outbox at the stream's pace, tops that up with
// replays, sends heartbeats, and gives up on a client that does not take its Goodbye.
//
// The listener's stream owns it, and only that stream's I/O thread calls it. It never blocks.
class Pump final : private Outbox::Writer {
 public:
  // Part of a frame. It is valid only during Stream::Write.
  struct Piece {
    const Bytes* bytes;
    bool large;  // The stream should share these bytes, and copy all others.
  };

  static size_t SizeOf(std::span<const Piece> pieces) {
    size_t size = 0;
    for (const Piece& piece : pieces) size += piece.bytes->size();
    return size;
  }
  // Writes them end to end.
  static void Copy(std::span<const Piece> pieces, char* out) {
    for (const Piece& piece : pieces) out += piece.bytes->view().copy(out, piece.bytes->size());
  }

  // What a listener supplies. At most one Read is under way, and one Write or Finish. Each reports
  // its end from the event loop, never before it has returned.
  class Stream {
   public:
    virtual ~Stream() = default;

    // Ends in OnFrame or OnEndOfInput.
    virtual void Read() = 0;
    // Sends the pieces as one frame, and ends in OnWritten.
    virtual void Write(std::span<const Piece> pieces) = 0;
    // Closes the stream in good order, with that status, and ends in OnClosed.
    virtual void Finish(const absl::Status& status) = 0;
    // Closes it at once, whatever is under way.
    virtual void Abort() = 0;
    // The write in flight now holds that much more memory, or less, that no budget of the core
    // counts.
    virtual void Hold(int64_t bytes) = 0;
  };

  Pump(Stream& stream, IoThread& thread, const Encoding& encoding)
      : stream_(stream), thread_(thread), encoding_(encoding) {}

  // The connection must have been given this thread's ready list. OnClosed must follow.
  void Start(std::shared_ptr<Connection> connection);

  // For the stream. After OnClosed a read that was under way may still be reported, and a write
  // must be.

  // Takes what the codec made of the input.
  void OnFrame(absl::StatusOr<Frame> frame);
  // The client will send no more, but may still be listening.
  void OnEndOfInput();
  void OnWritten(bool ok);
  // Nothing more can be sent. A second call does nothing.
  void OnClosed();

  // For the I/O thread.

  void OnRound();
  void Tick();

 private:
  // The frame that is being written.
  struct InFlight {
    uint64_t messages = 0;
    Time oldest_message;
    size_t copied = 0;    // Small parcels.
    size_t lent = 0;      // Large parcels, which their outbox keeps charged unless it is cut.
    size_t replayed = 0;  // Large parcels that are history's, unless it has moved on.
    size_t held = 0;      // What the stream has been told to count.
  };

  // Starts whatever can be started now.
  void OnWake() override;
  void WriteNext();
  void Write(std::span<const Piece> pieces, size_t size);
  // Has the stream count that much more of the write in flight.
  void Hold(size_t bytes);

  Stream& stream_;
  IoThread& thread_;
  const Encoding& encoding_;
  std::shared_ptr<Connection> connection_;  // Null before Start, and after OnClosed.
  bool reading_ = false;
  bool writing_ = false;
  bool ending_ = false;
  std::optional<size_t> place_in_round_;  // While it waits for the next round.
  InFlight in_flight_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_PUMP_H_
