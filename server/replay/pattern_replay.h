#ifndef HAWSER_SERVER_REPLAY_PATTERN_REPLAY_H_
#define HAWSER_SERVER_REPLAY_PATTERN_REPLAY_H_

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "base/mutex.h"
#include "server/codec/bookmark.h"
#include "server/hub/hub.h"
#include "server/log/message_log.h"
#include "server/outbox/outbox.h"
#include "server/replay/flows.h"

namespace hawser {

// The start of one resumable pattern: its reply, and then its past up to the moment when it was
// subscribed to. Its live messages wait behind it in the outbox, so there is no hole or repeat
// between the two. An interlude owns it. After the constructor, only the writer calls it.
//
// A cursor that was cut in mid-replay takes two passes: the rest of that one, and one from its end.
class PatternReplay {
 public:
  struct Parts {
    MessageLog& log;
    Hub& hub;
    Backlog& backlog;
    Outbox& outbox;
  };
  // What the client has had. For a start that is no cursor, there are no marks.
  static absl::StatusOr<Bookmark> BookmarkOf(const Start& start);

  PatternReplay(const Parts& parts, std::string pattern, Bookmark start, Marks until,
                std::optional<Event> reply);

  const Marks& until() const { return until_; }

  // Adds the reply to the frame, unless that has been done.
  void Confirm(Parcels& frame);
  // Adds that, and what is ready and fits and does not flow already, and then the cursor. Returns
  // true if it has added CaughtUp instead. Otherwise the writer comes back after the write, or is
  // woken.
  bool Fill(Parcels& frame, size_t frame_size, const Flows& flows, Time now);

 private:
  // A page as parcels, so that it is charged to the backlog while it waits.
  struct Page {
    bool lost = false;
    std::deque<std::pair<uint32_t, std::shared_ptr<const Parcel>>> parcels;  // With their part.
    std::optional<Pass::Place> rest;
  };
  // Where the log's thread leaves a page. It may outlive the replay.
  struct Letterbox {
    Mutex mu;
    std::optional<Page> page ABSL_GUARDED_BY(mu);
  };

  void Ask(size_t frame_size, Time now);
  // Moves parcels from the page to the frame. Returns false if some did not fit.
  bool Drain(Parcels& frame, size_t frame_size, const Flows& flows);
  void EndPass();
  void Add(Parcels& frame, Event event) const;

  const Parts parts_;
  const std::string pattern_;
  const Marks until_;
  std::optional<Event> reply_;

  Bookmark sent_;
  bool must_send_cursor_ = true;
  std::unique_ptr<PastReader> reader_;
  std::shared_ptr<Letterbox> letterbox_;  // Null unless a page has been asked for.
  std::optional<Page> page_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_REPLAY_PATTERN_REPLAY_H_
