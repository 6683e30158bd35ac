#ifndef HAWSER_SERVER_CODEC_MARK_H_
#define HAWSER_SERVER_CODEC_MARK_H_

#include <cstdint>
#include <vector>

namespace hawser {

// A place in one partition of the message log, across all of its topics. Stamps rise with each run,
// and compare only within one timeline. A lone broker's log is one partition.
struct Mark {
  bool operator==(const Mark&) const = default;
  bool known() const { return timeline != 0; }

  uint64_t stamp : 60 = 0;
  uint64_t partition : 4 = 0;
  uint32_t timeline = 0;
};

// A place in the whole log: a mark for each partition, in order.
using Marks = std::vector<Mark>;

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_MARK_H_
