#ifndef HAWSER_SERVER_CHANNEL_RAILS_TICKS_H_
#define HAWSER_SERVER_CHANNEL_RAILS_TICKS_H_

#include <memory>

#include "absl/container/flat_hash_map.h"
#include "server/channel/rails/line.h"

namespace hawser::rails {

// One client's `periodically` timers. Only a tick that has run arms the next, so a fast timer
// cannot crowd out the client's commands. The client owns it, and only its sequence calls it.
class Ticks {
 public:
  Ticks(Line& line, Timers& timers, std::shared_ptr<Budget::Account> account)
      : line_(line), timers_(timers), account_(std::move(account)) {}

  void Start(const v1::RailsEffect::Timer& spec);
  void Stop(uint64_t id) { by_id_.erase(id); }

 private:
  struct Timer;

  void Arm(const std::shared_ptr<Timer>& timer, Time due);
  void Tick(const std::shared_ptr<Timer>& timer, Time due);

  Line& line_;
  Timers& timers_;
  const std::shared_ptr<Budget::Account> account_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<Timer>> by_id_;
};

}  // namespace hawser::rails

#endif  // HAWSER_SERVER_CHANNEL_RAILS_TICKS_H_
