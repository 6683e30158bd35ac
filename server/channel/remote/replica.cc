#include "server/channel/remote/replica.h"

#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"

namespace hawser {
namespace {

constexpr Duration kLateAfter = std::chrono::milliseconds(500);

std::shared_ptr<grpc::Channel> Dial(const BackendTarget::Address& address, const TlsSet* tls,
                                    const Options& options) {
  grpc::ChannelArguments arguments;
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, address.authority);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Unlike the default policy, this one reconnects without waiting for a call.
  arguments.SetLoadBalancingPolicyName("round_robin");
  // By default, a backend that was away for long would be tried only every two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  // No ping is needed, but only with keepalive on does gRPC give up a socket that takes nothing.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10 * 60 * 1000);
  arguments.SetMaxReceiveMessageSize(static_cast<int>(options.frame_limit()));
  return grpc::CreateCustomChannel(
      address.uri,
      tls == nullptr ? grpc::InsecureChannelCredentials()
                     : grpc::SslCredentials({tls->authority, tls->key, tls->certificate}),
      arguments);
}

}  // namespace

Replica::Replica(const BackendTarget::Address& address, const TlsSet* tls, const Options& options)
    : channel_(Dial(address, tls, options)) {}

Replica::Condition Replica::condition() const {
  const grpc_connectivity_state state = channel_->GetState(/*try_to_connect=*/true);
  const MutexLock lock(mu_);
  if (silent_) return Condition::kSilent;
  if (state == GRPC_CHANNEL_TRANSIENT_FAILURE) return Condition::kUnreachable;
  if (state != GRPC_CHANNEL_READY) return Condition::kConnecting;
  return unanswered_since_ < Clock::now() - kLateAfter ? Condition::kLate : Condition::kWell;
}

grpc::Status Replica::Call(std::string_view method, const google::protobuf::Message& request,
                           google::protobuf::Message& response, const BackendCall::Terms& terms) {
  BackendCall call(channel_, method, request, terms);
  {
    const MutexLock lock(mu_);
    calls_.insert(&call);
    Asked(Clock::now());
  }
  call.Await(terms.deadline);
  grpc::Status status = call.Finish(response);
  const MutexLock lock(mu_);
  if (const bool given_up = calls_.erase(&call) == 0; given_up && !status.ok()) {
    return {grpc::DEADLINE_EXCEEDED, "it has stopped answering"};
  }
  Heard(status);
  return status;
}

void Replica::Probe(const std::string& channel, Duration timeout) {
  if (probe_) return;
  v1::DescribeRequest request;
  request.set_channel(channel);
  probe_sent_ = Clock::now();
  probe_.emplace(channel_, "Describe", request, BackendCall::Terms{probe_sent_ + timeout});
  const MutexLock lock(mu_);
  Asked(probe_sent_);
}

std::optional<Replica::Probed> Replica::TakeProbed() {
  if (!probe_ || !probe_->Await(Clock::now())) return std::nullopt;
  Probed probed;
  probed.status = probe_->Finish(probed.description);
  probe_.reset();

  const MutexLock lock(mu_);
  Heard(probed.status);
  // One that is merely overloaded lets a probe wait, but answers other calls meanwhile.
  if (probed.status.error_code() == grpc::DEADLINE_EXCEEDED && unanswered_since_ <= probe_sent_) {
    silent_ = true;
    for (BackendCall* call : std::exchange(calls_, {})) call->Cancel();
  }
  return probed;
}

void Replica::Asked(Time now) { unanswered_since_ = std::min(unanswered_since_, now); }

// An error will do, or even a refused connection: whatever comes at once holds nobody up.
void Replica::Heard(const grpc::Status& status) {
  if (status.error_code() == grpc::DEADLINE_EXCEEDED) return;
  unanswered_since_ = Time::max();
  silent_ = false;
}

}  // namespace hawser
