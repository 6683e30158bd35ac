#ifndef HAWSER_SERVER_LIVE_OPTIONS_H_
#define HAWSER_SERVER_LIVE_OPTIONS_H_

#include <atomic>
#include <deque>
#include <utility>

#include "server/options.h"

namespace hawser {

// The options in force, which a reload replaces. The broker owns it. Any thread may read, without a
// lock, and one at a time may replace.
class LiveOptions {
 public:
  explicit LiveOptions(Options options) { Replace(std::move(options)); }

  // The reference stays good, but does not follow later reloads.
  const Options& operator*() const { return *current_.load(std::memory_order_acquire); }
  const Options* operator->() const { return &**this; }

  void Replace(Options options) {
    current_.store(&versions_.emplace_back(std::move(options)), std::memory_order_release);
  }

 private:
  // None is freed, so that readers need not be counted. Each edit by an operator costs a kilobyte.
  std::deque<Options> versions_;
  std::atomic<const Options*> current_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LIVE_OPTIONS_H_
