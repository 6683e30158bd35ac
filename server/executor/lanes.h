#ifndef HAWSER_SERVER_EXECUTOR_LANES_H_
#define HAWSER_SERVER_EXECUTOR_LANES_H_

#include <deque>
#include <memory>

#include "base/clock.h"
#include "base/fifo.h"
#include "metrics/instruments.h"

namespace hawser {

class SerialQueue;

// The queues that wait for a worker, in order of arrival, for steps that share one cap on workers.
// Each channel has a lane, and the broker's own commands have the built-in one.
struct Lane {
  struct Waiter {
    std::shared_ptr<SerialQueue> queue;
    Time since;
  };

  Lane(bool built_in, int cap) : built_in(built_in) { max_workers.Set(cap); }

  const bool built_in;
  Cell<int> max_workers;     // Any thread may read it.
  bool leaves_room = false;  // In an elastic pool, it leaves a worker free for every seven it has.
  bool in_rails = false;     // Its steps wait for a thread of a Rails process.
  int workers = 0;
  Fifo<Waiter> waiters;
};

struct PoolSize {
  bool elastic() const { return min < max; }

  int min = 0;
  int max = 0;
  int grown = 0;  // What the pool has grown to. It may have one more thread, for built-in steps.
};

// Decides whose turn is next, so that handlers cannot take every worker. The pool owns it and
// guards it.
class Lanes {
 public:
  Lanes();

  Lane& built_in() { return lanes_.front(); }
  Lane& Add(int max_workers, bool leaves_room);

  // The lane whose first queue has waited longest, among those that may have a worker now, or null.
  Lane* Next(const PoolSize& size);
  // Gives a worker to the lane's first queue, until EndTurn.
  Lane::Waiter BeginTurn(Lane& lane);
  void EndTurn(Lane& lane);

  // How many more workers the lanes could use whose first queue has waited since `overdue`.
  int Demand(Time overdue) const;
  static bool IsOverdue(const Lane& lane, Time overdue) {
    return !lane.waiters.empty() && lane.waiters.front().since <= overdue;
  }
  // Workers in any lane but the built-in one.
  int running_handlers() const { return running_handlers_; }

 private:
  bool HasRoom(const Lane& lane, const PoolSize& size) const;

  std::deque<Lane> lanes_;
  int running_handlers_ = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_EXECUTOR_LANES_H_
