#ifndef HAWSER_SERVER_CHANNEL_REMOTE_BACKEND_H_
#define HAWSER_SERVER_CHANNEL_REMOTE_BACKEND_H_

#include <array>
#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "metrics/snapshot.h"
#include "server/auth/credential.h"
#include "server/channel/remote/replica.h"
#include "server/live_options.h"

namespace hawser {

// One ChannelBackend service, at however many addresses. It sends each call to an address that
// answers, and fails it at once if none does. Any thread may call it, but only one may poll.
class Backend {
 public:
  // It serves `channel`, or if that is empty, --connect-backend. The last two must outlive it.
  Backend(std::string channel, BackendTarget target, const Credential<TlsSet>& tls,
          const LiveOptions& options);

  // Calls once, and gives up at the deadline or after --backend-timeout. An error is fit for a
  // client: what the backend said, which may be an exception's text, goes only to the log.
  absl::Status Call(std::string_view method, const google::protobuf::Message& request,
                    google::protobuf::Message& response, BackendCall::Terms terms);

  Time Deadline(Time at_latest) const {
    return std::min(at_latest, Clock::now() + options_->backend_timeout);
  }

  // The error for an answer that arrived but cannot be acted on.
  absl::Status Nonsense(const absl::Status& cause);

  // Logs, but only once in a while for each code.
  void Warn(grpc::StatusCode code, std::string_view what);

  // Keeps the addresses and their conditions current, and passes on each description that arrives.
  // Call it many times a second. It waits for a name to resolve only until `patience`.
  void Poll(const std::function<void(const v1::DescribeResponse&)>& on_description,
            Time patience = Time());

  BackendStats Read() const;

 private:
  struct Member {
    BackendTarget::Address address;
    std::shared_ptr<Replica> replica;
  };
  using Members = std::vector<Member>;

  std::shared_ptr<const Members> members() const ABSL_LOCKS_EXCLUDED(mu_);
  // True if no address answers.
  bool down() const;
  // Null if no address is worth calling.
  std::shared_ptr<Replica> Choose(Time deadline);
  void UpdateMembers(Time patience) ABSL_LOCKS_EXCLUDED(mu_);
  // Logs when an address stops answering, and when it is back.
  void Report(const Member& member, const grpc::Status& probe);

  absl::Status Explain(const grpc::Status& status);

  const std::string channel_;
  const std::string name_;
  const BackendTarget target_;
  const Credential<TlsSet>& tls_;
  const LiveOptions& options_;
  std::atomic<size_t> next_turn_ = 0;
  std::array<Cell<Time>, grpc::UNAUTHENTICATED + 1> next_warnings_;
  Counter answered_;
  Counter erred_;
  Counter unreached_;
  Counter timed_out_;

  mutable Mutex mu_;
  std::shared_ptr<const Members> members_ ABSL_GUARDED_BY(mu_) = std::make_shared<Members>();

  // The polling thread's own.
  std::future<absl::StatusOr<std::vector<BackendTarget::Address>>> lookup_;
  std::vector<BackendTarget::Address> addresses_;
  std::shared_ptr<const TlsSet> dialled_with_;
  std::vector<BackendTarget::Address> reported_down_;
  Time next_lookup_;
  Time next_probe_;
};

// The status of a backend's `reject`.
absl::Status Rejection(const v1::Error& error, absl::StatusCode by_default);

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_REMOTE_BACKEND_H_
