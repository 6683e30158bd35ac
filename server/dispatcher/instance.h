#ifndef HAWSER_SERVER_DISPATCHER_INSTANCE_H_
#define HAWSER_SERVER_DISPATCHER_INSTANCE_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_map.h"
#include "server/channel/channel.h"
#include "server/dispatcher/catalog.h"
#include "server/executor/timers.h"
#include "server/hub/subscriber.h"

namespace hawser {

namespace v1 {
class Join;
}

class Connection;

// The broker's side of a channel instance: it calls the application's Channel, and holds the topics
// and timers that must be released when that ends. Its session owns it, and alone calls it.
class Instance final : public Channel::Host, public std::enable_shared_from_this<Instance> {
 public:
  Instance(Connection& connection, std::shared_ptr<const ChannelType> type, std::string handle,
           const std::string& identity)
      : connection_(connection),
        type_(std::move(type)),
        handle_(std::move(handle)),
        identity_(identity) {}

  const ChannelType& type() const { return *type_; }
  // Among the actions that the channel has now. Valid until the next call.
  const ChannelType::Method* FindAction(std::string_view name);

  // If it succeeds, Leave must follow.
  absl::Status Join(const v1::Join& join);
  absl::StatusOr<std::string> Call(const ChannelType::Method& method, std::string_view data);
  absl::Status Leave();

 private:
  const std::string& identity() const override { return identity_; }
  std::string connection_id() const override;
  const Params& params() const override { return params_; }
  absl::Status Transmit(std::string_view data) override;
  absl::Status StreamFrom(std::string_view topic, Presence presence) override;
  void StopStreaming(std::string_view topic) override;
  absl::Status Broadcast(std::string_view topic, std::string_view data,
                         const Headers& headers) override;
  void Disconnect(std::string_view reason, bool reconnect) override;

  Time deadline() const override { return deadline_; }
  bool AwaitCancellation(Duration patience) const override;

  // Runs the application's code, with a deadline.
  absl::Status Run(const Action& action, absl::FunctionRef<absl::Status()> code);
  absl::StatusOr<Lease> Listen(std::string_view topic, const Start& start);
  void Arm(size_t timer, Time due);
  void Tick(size_t timer, Time due);
  void Release();

  Connection& connection_;
  std::shared_ptr<const ChannelType> type_;    // As it was at the join, for the timers.
  std::shared_ptr<const ChannelType> latest_;  // As of that version of the catalog.
  uint64_t latest_version_ = 0;
  const std::string handle_;
  const std::string& identity_;
  Params params_;
  StringMap<Position> since_;  // Each is used once, when the channel first streams that topic.
  Subscriber::Holdings streams_;
  std::vector<Timers::Id> timers_;
  std::unique_ptr<Channel> channel_;
  Time deadline_;
  bool leaving_ = false;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_INSTANCE_H_
