#ifndef HAWSER_SERVER_CHANNEL_REMOTE_REPLICA_H_
#define HAWSER_SERVER_CHANNEL_REMOTE_REPLICA_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "base/mutex.h"
#include "base/tls_files.h"
#include "hawser/v1/backend.pb.h"
#include "server/channel/remote/call.h"
#include "server/channel/remote/target.h"
#include "server/options.h"

namespace hawser {

// One address of a backend, and how well it answers. Its backend and the calls on it share it. Any
// thread may call it, except where noted.
class Replica {
 public:
  // The best first.
  enum class Condition {
    kWell,
    kLate,  // It has not answered anything for a moment, though it was asked.
    kConnecting,
    kUnreachable,  // gRPC fails its calls at once.
    kSilent,       // It has answered nothing for as long as a call may take.
  };

  // `tls` is null for plain text.
  Replica(const BackendTarget::Address& address, const TlsSet* tls, const Options& options);

  Condition condition() const ABSL_LOCKS_EXCLUDED(mu_);

  // Waits for the answer. A call that is under way when the replica falls silent fails then, as
  // DEADLINE_EXCEEDED.
  grpc::Status Call(std::string_view method, const google::protobuf::Message& request,
                    google::protobuf::Message& response, const BackendCall::Terms& terms)
      ABSL_LOCKS_EXCLUDED(mu_);

  // The outcome of a Describe that was sent to see whether anyone is there.
  struct Probed {
    grpc::Status status;
    v1::DescribeResponse description;
  };
  // For one thread, and neither waits. The first does nothing while a probe is out.
  void Probe(const std::string& channel, Duration timeout) ABSL_LOCKS_EXCLUDED(mu_);
  std::optional<Probed> TakeProbed() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Asked(Time now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Heard(const grpc::Status& status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const std::shared_ptr<grpc::Channel> channel_;
  std::optional<BackendCall> probe_;
  Time probe_sent_;

  mutable Mutex mu_;
  absl::flat_hash_set<BackendCall*> calls_ ABSL_GUARDED_BY(mu_);
  Time unanswered_since_ ABSL_GUARDED_BY(mu_) = Time::max();
  bool silent_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_REMOTE_REPLICA_H_
