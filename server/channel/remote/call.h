#ifndef HAWSER_SERVER_CHANNEL_REMOTE_CALL_H_
#define HAWSER_SERVER_CHANNEL_REMOTE_CALL_H_

#include <memory>
#include <string_view>

#include "base/clock.h"
#include "google/protobuf/message.h"
#include "grpcpp/channel.h"
#include "grpcpp/support/status.h"

namespace hawser {

// One unary call to a backend, which can always be walked away from. gRPC's blocking call cannot:
// while its request is being written to a frozen peer, it outlives its deadline and its
// cancellation. One thread uses it, but any may cancel.
class BackendCall {
 public:
  struct Terms {
    Time deadline;
    std::string_view traceparent;  // For the call's metadata: valid, or empty.
  };

  // `method` is one of ChannelBackend's.
  BackendCall(const std::shared_ptr<grpc::Channel>& channel, std::string_view method,
              const google::protobuf::Message& request, const Terms& terms);
  ~BackendCall();

  // Returns true once the call is over, as it is at its deadline, or false at `time`.
  bool Await(Time time);
  // Fills `response` if the status is OK. REQUIRES: Await has returned true.
  grpc::Status Finish(google::protobuf::Message& response);

  void Cancel();

 private:
  struct State;

  const Time deadline_;
  std::unique_ptr<State> state_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_REMOTE_CALL_H_
