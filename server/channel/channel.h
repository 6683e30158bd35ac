#ifndef HAWSER_SERVER_CHANNEL_CHANNEL_H_
#define HAWSER_SERVER_CHANNEL_CHANNEL_H_

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "proto/position.h"

namespace hawser {

using Params = std::map<std::string, std::string, std::less<>>;
using Headers = std::map<std::string, std::string>;

// The base of an application channel. Each Join makes an instance, which lives until the client
// leaves or disconnects. Register the subclass with Server::AddChannel.
//
// Its hooks, actions and timers run on the executor, one at a time and in the connection's order.
// They may block, and its own members need no lock; what instances share does. An exception fails
// only the command that caused it. The protected methods are for those calls alone: not for the
// constructor, the destructor or other threads.
class Channel {
 public:
  // What an instance can ask of the broker.
  class Host {
   public:
    virtual ~Host() = default;
    virtual const std::string& identity() const = 0;
    virtual std::string connection_id() const = 0;
    virtual std::string_view traceparent() const = 0;
    virtual std::string_view idempotency_key() const = 0;
    virtual const Params& params() const = 0;
    virtual absl::Status Transmit(std::string_view data) = 0;
    virtual absl::Status StreamFrom(std::string_view topic, Presence presence) = 0;
    // The same for a call that can go on later, and so need not hold its worker while Redis
    // answers. If this returns true, the call is parked and must return OK at once. `rest` then
    // gets the stream's outcome on a worker, and gives the call's result, or parks it again. Any
    // number of calls can be parked, so the client is charged the `bytes` that this one keeps. If
    // it has no room for them, the worker waits after all.
    using Rest = std::function<absl::StatusOr<std::string>(absl::Status)>;
    virtual absl::StatusOr<bool> StreamFromOrPark(std::string_view topic, Presence presence,
                                                  size_t bytes, Rest rest) = 0;
    virtual void StopStreaming(std::string_view topic) = 0;
    virtual absl::Status Broadcast(std::string_view topic, std::string_view data,
                                   const Headers& headers, std::string_view key) = 0;
    virtual void Disconnect(std::string_view reason, bool reconnect) = 0;
    virtual absl::Status Hold(size_t bytes) = 0;
    virtual Time deadline() const = 0;
    virtual bool AwaitCancellation(Duration patience) const = 0;
  };

  virtual ~Channel() = default;

  // An error refuses the join, and releases whatever the instance had begun to stream.
  virtual absl::Status Joined() { return absl::OkStatus(); }

  // Runs exactly once if Joined succeeded, however the instance ends.
  virtual void Left() {}

 protected:
  // The error for Joined, or an action, to return to a client that may not do this.
  static absl::Status Reject(std::string_view reason) {
    return absl::PermissionDeniedError(std::string(reason));
  }

  // Who the client is; empty if anonymous.
  const std::string& identity() const { return host_->identity(); }

  // No other broker uses the same one, nor does this broker after a restart.
  std::string connection_id() const { return host_->connection_id(); }

  // The W3C traceparent of the command that is running, until this call returns. It is well-formed,
  // or empty if there is none.
  std::string_view traceparent() const { return host_->traceparent(); }

  // What the client gave the action that is running, so that a repeat can be recognized; or empty.
  // The broker itself never runs an action again, and holds none back.
  std::string_view idempotency_key() const { return host_->idempotency_key(); }

  // What the client joined with. It chose them: check them before you trust them.
  const Params& params() const { return host_->params(); }
  std::string param(std::string_view name) const {
    const auto found = params().find(name);
    return found == params().end() ? "" : found->second;
  }

  // Sends data to this instance's client alone.
  absl::Status Transmit(std::string_view data) { return host_->Transmit(data); }

  // Sends the topic's messages to the client, from where it left off if it is resuming. A wildcard
  // is an error, so a topic may safely be built from a param.
  // With `presence`, the client is also told who is on the topic, and may be one of them.
  absl::Status StreamFrom(std::string_view topic, Presence presence = Presence::kNone) {
    return host_->StreamFrom(topic, presence);
  }
  void StopStreaming(std::string_view topic) { host_->StopStreaming(topic); }

  // Publishes to the topic, with the client's identity as the sender. It needs no grant. In a
  // cluster it returns before Redis has answered; the action's reply waits for that, and reports a
  // failure. With a key that this sender has used on the topic, it succeeds and publishes nothing.
  absl::Status Broadcast(std::string_view topic, std::string_view data, const Headers& headers = {},
                         std::string_view key = {}) {
    return host_->Broadcast(topic, data, headers, key);
  }

  // Ends the whole connection with a Goodbye.
  void Disconnect(std::string_view reason, bool reconnect = false) {
    host_->Disconnect(reason, reconnect);
  }

  // Charges the connection for that much memory of this instance's own, in place of any earlier
  // figure. Call it before keeping what a client can make large, and do not keep it after an error.
  absl::Status Hold(size_t bytes) { return host_->Hold(bytes); }

  // A thread cannot be stopped from outside, so a handler that may take long should watch these.

  // When this call will have run for --handler-timeout. Pass it on to whatever the handler calls.
  Time deadline() const { return host_->deadline(); }
  // True past the deadline, and once nobody is left to answer: the client has gone or was
  // disconnected, or a shutdown is running out of time. For Left, only the deadline counts.
  bool cancelled() const { return AwaitCancellation(Duration::zero()); }
  // Sleeps that long at most. Returns true, at once, when the call is cancelled.
  bool AwaitCancellation(Duration patience) const { return host_->AwaitCancellation(patience); }

 private:
  friend class BackendChannel;
  friend class Instance;

  Host* host_ = nullptr;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_CHANNEL_H_
