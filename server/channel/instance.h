#ifndef HAWSER_SERVER_CHANNEL_INSTANCE_H_
#define HAWSER_SERVER_CHANNEL_INSTANCE_H_

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_map.h"
#include "server/channel/broadcaster.h"
#include "server/channel/caller.h"
#include "server/channel/catalog.h"
#include "server/channel/channel.h"
#include "server/channel/turnstile.h"
#include "server/codec/command.h"
#include "server/executor/timers.h"
#include "server/outcomes/outcomes.h"

namespace hawser {

// The broker's side of a channel instance: it calls the application's Channel, and holds the topics
// and timers that must be released when that ends. A connection's Instances own it.
//
// Its calls run one at a time. For a local channel that is because they are all jobs of the
// connection's queue. A remote channel's ticks and last Left run aside, so that the connection
// never waits for a backend on their account, and each of its calls must be inside the turnstile.
//
// A remote channel's call may also park, to wait for the message log without a worker. It has then
// returned OK, but is not over.
class Instance final : public Channel::Host, public std::enable_shared_from_this<Instance> {
 public:
  // What all of a broker's instances use.
  struct Parts {
    const LiveOptions& options;
    const Catalog& catalog;
    Timers& timers;
    Outcomes& outcomes;
    Broadcaster& broadcaster;
  };

  // `parts` and `caller` must outlive it.
  Instance(const Parts& parts, Caller& caller, std::shared_ptr<const ChannelType> type,
           std::string handle);

  const ChannelType& type() const { return *type_; }
  // Looks among the actions that the channel has now, which a backend may have changed since the
  // join. The result is valid until the next call.
  const ChannelType::Method* FindAction(std::string_view name);

  // Once it has succeeded, Leave must follow.
  absl::Status Join(const commands::Join& join, const Attempt& attempt);
  absl::StatusOr<std::string> Call(const ChannelType::Method& method, std::string_view data,
                                   const Attempt& attempt, std::string_view key = {});
  absl::Status Leave(const Attempt& attempt);
  // Stops its streams and timers ahead of a Leave that may have to wait. For a remote channel that
  // happens once a tick that has begun is over.
  void Silence();
  // For when no command waits for the outcome.
  void LeaveUnasked();
  // For a remote channel: enters the turnstile, and leaves the channel when its turn comes.
  void LeaveAside(Lease until_left);

  const std::string& handle() const { return handle_; }
  Turnstile& turnstile() { return turnstile_; }
  // False until Join has succeeded, which it has not while it is parked.
  bool joined() const { return joined_; }

  // For whoever made the call that is running.
  bool parked() const { return parked_ != nullptr; }
  // Calls `ready`, on any thread, when the parked call can go on.
  void AwaitFeed(absl::AnyInvocable<void()> ready);
  // Goes on with it, and returns its result, unless it parks again.
  absl::StatusOr<std::string> Resume();

 private:
  // A call that waits for the feed of a stream.
  struct Parked {
    Attempt attempt;
    std::string topic;
    Presence presence;
    Lease prepared;
    std::shared_ptr<LogWait> wait;
    Rest rest;
    Charge charge;
    absl::Status fed;
  };

  const std::string& identity() const override { return caller_.identity(); }
  std::string connection_id() const override;
  std::string_view traceparent() const override {
    return attempt_ == nullptr ? std::string_view() : attempt_->traceparent;
  }
  std::string_view idempotency_key() const override { return key_; }
  const Params& params() const override { return params_; }
  absl::Status Transmit(std::string_view data) override;
  absl::Status StreamFrom(std::string_view topic, Presence presence) override;
  absl::StatusOr<bool> StreamFromOrPark(std::string_view topic, Presence presence, size_t bytes,
                                        Rest rest) override;
  void StopStreaming(std::string_view topic) override;
  absl::Status Broadcast(std::string_view topic, std::string_view data, const Headers& headers,
                         std::string_view key) override;
  void Disconnect(std::string_view reason, bool reconnect) override;
  absl::Status Hold(size_t bytes) override;

  Time deadline() const override { return deadline_; }
  bool AwaitCancellation(Duration patience) const override;

  // Runs the application's code, with a deadline.
  absl::Status Run(const Attempt& attempt, absl::FunctionRef<absl::Status()> code);
  // Starts the timers, or releases everything if the join has failed.
  absl::Status EndJoin(absl::Status status);
  Caller::Stream StreamOf(std::string_view topic, Presence presence) const;
  absl::Status StartStream(std::string_view topic, Presence presence, Lease prepared);
  // For a call that no command waits for. One that is parked has no outcome yet.
  void Record(const Attempt& attempt, const absl::Status& status);
  void Arm(size_t timer, Time due);
  void Tick(size_t timer, Time due);
  // Enters the turnstile, and posts aside. REQUIRES: the connection stays alive until this returns.
  void RunAside(Job::Step step, absl::AnyInvocable<void()> run);
  // The same from inside the turnstile, which it leaves when the call is over.
  void PostAside(Job::Step step, absl::AnyInvocable<void()> run);
  void StopStreams();
  void Release();

  const Parts& parts_;
  Caller& caller_;
  std::shared_ptr<const ChannelType> type_;    // As it was at the join, for the timers.
  std::shared_ptr<const ChannelType> latest_;  // As of `latest_version_` of the catalog.
  uint64_t latest_version_ = 0;
  const std::string handle_;
  Params params_;
  StringMap<Position> since_;  // Each is used once, when the channel first streams that topic.
  StringSet streams_;
  std::vector<Timers::Id> timers_;
  std::unique_ptr<Channel> channel_;
  Charge charge_;
  Charge channel_charge_;  // What the channel has asked for with Hold.
  Turnstile turnstile_;
  bool joined_ = false;
  bool leaving_ = false;
  std::atomic<bool> silenced_ = false;

  // Of the call that is running.
  Time deadline_;
  const Attempt* attempt_ = nullptr;
  std::string_view key_;
  std::unique_ptr<Parked> parked_;
  bool aside_ = false;  // It runs beside the connection's commands, not among them.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_INSTANCE_H_
