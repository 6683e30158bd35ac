#ifndef HAWSER_SERVER_CODEC_ACTION_CABLE_TRANSCRIBER_H_
#define HAWSER_SERVER_CODEC_ACTION_CABLE_TRANSCRIBER_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "base/bytes.h"
#include "base/fifo.h"
#include "base/string_map.h"
#include "proto/wire.h"

namespace hawser::action_cable {

// Turns records into one client's frames: a message becomes a frame for each subscription that
// streams its topic. That can be far more than the records take, so frames are made one at a time.
// Not synchronized.
class Transcriber {
 public:
  // A frame is these, end to end. They are valid until the next call.
  struct Text {
    size_t size() const { return head.size() + body.size() + tail.size(); }

    std::string_view head;
    std::string_view body;
    std::string_view tail;
  };

  // The `extended` protocol gives each message its position.
  explicit Transcriber(bool extended) : extended_(extended) {}

  void Add(Bytes record) { records_.Push(std::move(record)); }
  // Returns false if the records so far have no more frames.
  bool Next(Text& text);

  // True once a live stream has had a Gap, which the protocol has no word for. No message follows,
  // and the connection must end.
  bool missed() const { return missed_; }

 private:
  // One subscription's stream.
  struct Head {
    std::string text;  // What its frames begin with.
    uint64_t after = 0;
  };
  using Heads = absl::InlinedVector<Head, 1>;

  // A subscription whose history has been asked for, until the client has had all of it.
  struct Resumption {
    std::string identifier;
    StringMap<uint64_t> ends;  // By topic: the offset that is still to come, or zero.
    size_t unfinished = 0;     // Of those.
    bool all_started = false;
    bool whole = true;
  };

  bool NextOfRun(Text& text);
  // Returns true if the record is a frame.
  bool Begin(Text& text);
  void Change(std::string_view identifier);
  void OnGap(std::string_view topic, uint64_t offset);
  Resumption& ResumptionOf(std::string_view identifier);
  void Reach(std::string_view topic, uint64_t offset);
  bool NextVerdict(Text& text);

  const bool extended_;
  bool missed_ = false;
  Fifo<Bytes> records_;
  StringMap<Heads> routes_;  // By topic.
  std::vector<Resumption> resumptions_;

  Bytes record_;  // The one in hand, and what is left of it.
  wire::Reader fields_{{}};
  // If that is a run.
  const Heads* heads_ = nullptr;
  size_t next_head_ = 0;
  std::string_view topic_;
  std::string_view payload_;
  uint64_t offset_ = 0;  // Of that payload.
  std::string made_;     // A frame's tail, or a whole one.
  size_t tail_stem_ = 0;
};

}  // namespace hawser::action_cable

#endif  // HAWSER_SERVER_CODEC_ACTION_CABLE_TRANSCRIBER_H_
