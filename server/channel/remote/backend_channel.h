#ifndef HAWSER_SERVER_CHANNEL_REMOTE_BACKEND_CHANNEL_H_
#define HAWSER_SERVER_CHANNEL_REMOTE_BACKEND_CHANNEL_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "server/channel/channel.h"
#include "server/channel/remote/backend.h"

namespace hawser {

// A channel like any other, whose hooks and actions call a backend and carry out its answer.
class BackendChannel final : public Channel {
 public:
  // What all instances of one channel share.
  struct Route {
    std::string channel;
    std::unique_ptr<Backend> backend;
    size_t max_message_size = 0;
    // Learns the channel's actions, if they are not known yet.
    std::function<absl::Status(Time deadline)> describe;
    Cell<int> leave_timeouts;  // In a row.
    Cell<Time> skip_leaves_until;
  };

  explicit BackendChannel(Route& route) : route_(route) {}

  absl::Status Joined() override;
  void Left() override;
  absl::StatusOr<std::string> Perform(const std::string& action, std::string_view data);

 private:
  // A backend's answer that is being carried out.
  struct Answer {
    v1::Effects effects;
    size_t size = 0;  // In memory.
    int next = 0;
    std::string reply;
  };

  absl::StatusOr<std::string> Call(std::string_view method, Time by, v1::ChannelCall call = {});
  absl::Status Validate(const v1::Effect& effect) const;
  // Carries out the effects that are left, unless the last has failed, and returns the reply.
  absl::StatusOr<std::string> ApplyRest(absl::Status last);
  absl::Status Apply(const v1::Effect& effect, std::string& reply);

  Route& route_;
  std::string state_;
  std::unique_ptr<Answer> answer_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_REMOTE_BACKEND_CHANNEL_H_
