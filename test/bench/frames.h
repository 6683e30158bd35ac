#ifndef HAWSER_TEST_BENCH_FRAMES_H_
#define HAWSER_TEST_BENCH_FRAMES_H_

#include <deque>
#include <string>
#include <utility>

#include "base/units.h"

namespace hawser::bench {

// One connection's unsent commands, packed into as few ClientFrames as will hold them.
class Frames {
 public:
  bool empty() const { return frames_.empty(); }

  // Returns where to write a command of that size.
  char* Extend(size_t size) {
    if (frames_.empty() || frames_.back().size() + size > kMiB) frames_.emplace_back();
    frames_.back().resize(frames_.back().size() + size);
    return &frames_.back()[frames_.back().size() - size];
  }

  // REQUIRES: !empty().
  std::string Take() {
    std::string frame = std::move(frames_.front());
    frames_.pop_front();
    return frame;
  }

 private:
  std::deque<std::string> frames_;
};

}  // namespace hawser::bench

#endif  // HAWSER_TEST_BENCH_FRAMES_H_
