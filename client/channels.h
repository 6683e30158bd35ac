#ifndef HAWSER_CLIENT_CHANNELS_H_
#define HAWSER_CLIENT_CHANNELS_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/string_map.h"
#include "client/batch.h"
#include "client/client.h"
#include "client/command_queue.h"
#include "client/restore_timer.h"
#include "client/router.h"

namespace hawser::client {

// The user's channel instances, and the topics that each streams. It belongs to the loop's thread.
// Handlers may call Leave.
class Channels {
 public:
  using Callback = std::function<void(absl::Status)>;

  Channels(CommandQueue& commands, Router& router, RestoreTimer& timer)
      : commands_(commands), router_(router), timer_(timer) {}

  // REQUIRES: the request has a handle.
  void Join(JoinRequest request, Handlers handlers, Callback done);
  void Leave(std::string_view handle);

  // Says that there is a new stream, which has none of the instances.
  void Lose();
  // The commands that join those instances again which the broker lacks.
  std::vector<Request> Restore();

  void OnTransmission(const v1::Transmission& transmission);
  void OnStreamChange(const v1::StreamChange& change);
  void OnRevoked(std::string_view handle, const absl::Status& cause);
  void EndAll(const absl::Status& cause);

 private:
  struct Instance {
    JoinRequest request;
    std::shared_ptr<Listener> listener;
    // While it is new, its own Join is in the queue. While it is away, the broker lacks it.
    enum { kNew, kJoined, kAway, kRejoining } state = kNew;
    StringSet topics;
    StringSet awaited;  // While rejoining: those of `topics` that are not yet streamed again.
  };

  v1::Command JoinCommand(const Instance& instance) const;
  void OnRejoined(Instance& instance, const absl::Status& status, const v1::Reply& reply);
  // The instance that the broker now means by `handle`, or null.
  std::shared_ptr<Instance> Addressee(std::string_view handle) const;
  // Tells the user why, and forgets the instance.
  void End(Instance& instance, const absl::Status& cause);
  // Does nothing if the instance is already gone.
  void Forget(Instance& instance);

  CommandQueue& commands_;
  Router& router_;
  RestoreTimer& timer_;
  StringMap<std::shared_ptr<Instance>> instances_;
  // Unanswered Leaves by handle. Until the answer, events are from the instance that was left,
  // though the user may have given its handle to a new one.
  StringMap<int> leaving_;
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_CHANNELS_H_
