#ifndef HAWSER_SERVER_CODEC_PAST_H_
#define HAWSER_SERVER_CODEC_PAST_H_

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "server/codec/bookmark.h"
#include "server/codec/event.h"

namespace hawser {

// Reads one pass over a pattern's past from the message log, a page at a time. One thread at a time
// may call it.
class PastReader {
 public:
  struct Query {
    std::string pattern;
    std::variant<Marks, Last, Since> from;
    Marks until;  // There is at least one.
    Pass::Place place;
  };

  struct Page {
    struct Entry {
      uint32_t part;
      Event event;  // A Run, or a Gap on one topic.
    };

    bool lost = false;  // Messages may be missing on topics that can no longer be named.
    std::vector<Entry> entries;
    std::optional<Pass::Place> rest;  // Unless the pass is over.
  };

  using Done = absl::AnyInvocable<void(Page)>;

  // What is read in place of marks that the log does not know.
  static constexpr Last kAllThereIs{UINT32_MAX};

  virtual ~PastReader() = default;

  // Calls back, at once or later on the log's thread, with about `room` bytes or fewer. It sits out
  // an outage. REQUIRES: the last page has come, and had a rest.
  virtual void Next(size_t room, Done done) = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_PAST_H_
