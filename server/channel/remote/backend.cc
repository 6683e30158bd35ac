#include "server/channel/remote/backend.h"

#include <algorithm>
#include <thread>

#include "base/grpc_status.h"
#include "base/logging.h"
#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

using Condition = Replica::Condition;

constexpr Duration kProbePeriod = std::chrono::seconds(1);
constexpr Duration kLookupPeriod = std::chrono::seconds(5);

}  // namespace

Backend::Backend(std::string channel, BackendTarget target, const Credential<TlsSet>& tls,
                 const LiveOptions& options)
    : channel_(std::move(channel)),
      name_(channel_.empty() ? "the connect backend"
                             : "the backend of channel " + Quoted(channel_)),
      target_(std::move(target)),
      tls_(tls),
      options_(options) {}

absl::Status Backend::Call(std::string_view method, const google::protobuf::Message& request,
                           google::protobuf::Message& response, BackendCall::Terms terms) {
  terms.deadline = Deadline(terms.deadline);
  const std::shared_ptr<Replica> replica = Choose(terms.deadline);
  if (replica == nullptr) {
    unreached_.Add();
    return Error(Code::kUnavailable, "{} is not answering, so the call was not made", name_);
  }
  const grpc::Status status = replica->Call(method, request, response, terms);
  if (!status.ok()) return Explain(status);
  answered_.Add();
  return absl::OkStatus();
}

std::shared_ptr<Replica> Backend::Choose(Time deadline) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    const std::shared_ptr<const Members> all = members();
    std::vector<std::shared_ptr<Replica>> equals;
    Condition best = Condition::kUnreachable;
    for (const auto& [address, replica] : *all) {
      const Condition condition = replica->condition();
      if (condition < best) equals.clear();
      best = std::min(best, condition);
      if (condition == best) equals.push_back(replica);
    }
    if (equals.empty()) return nullptr;
    // Of several that are being dialled, it is not yet known which will pick up.
    if (best != Condition::kConnecting || equals.size() == 1 || Clock::now() >= deadline) {
      return equals[next_turn_++ % equals.size()];
    }
  }
}

void Backend::Poll(const std::function<void(const v1::DescribeResponse&)>& on_description,
                   Time patience) {
  UpdateMembers(patience);
  const bool probes_are_due = Clock::now() >= next_probe_;
  if (probes_are_due) next_probe_ = Clock::now() + kProbePeriod;
  const std::shared_ptr<const Members> all = members();
  for (const Member& member : *all) {
    Replica& replica = *member.replica;
    if (const std::optional<Replica::Probed> probed = replica.TakeProbed()) {
      Report(member, probed->status);
      if (probed->status.ok()) on_description(probed->description);
    }
    // A connect backend need not implement Describe, and may log each try, so it is asked only when
    // in doubt. A silent one is always being asked, so that its return shows at once.
    const Condition condition = replica.condition();
    const bool in_doubt =
        condition != Condition::kWell || std::ranges::count(reported_down_, member.address) > 0;
    if (condition == Condition::kSilent || (probes_are_due && (in_doubt || !channel_.empty()))) {
      replica.Probe(channel_, std::max(options_->backend_timeout, kProbePeriod));
    }
  }
}

void Backend::UpdateMembers(Time patience) {
  if (!lookup_.valid() && Clock::now() >= next_lookup_) {
    // A lookup can take many seconds, and neither the probes nor a shutdown should wait for it.
    std::packaged_task lookup([target = target_] { return target.Resolve(); });
    lookup_ = lookup.get_future();
    target_.has_names() ? std::thread(std::move(lookup)).detach() : lookup();
  }
  bool changed = false;
  if (lookup_.valid() && lookup_.wait_until(patience) == std::future_status::ready) {
    const auto found = lookup_.get();
    if (!found.ok()) Warn(grpc::NOT_FOUND, MessageOf(found.status()));  // The old list stays.
    changed = found.ok() && std::exchange(addresses_, *found) != *found;
    next_lookup_ = Clock::now() + (down() ? kProbePeriod : kLookupPeriod);
  }
  const std::shared_ptr<const TlsSet> tls = target_.tls ? tls_.get() : nullptr;
  const bool renewed = std::exchange(dialled_with_, tls) != tls;
  if (!changed && !renewed) return;

  const std::shared_ptr<const Members> old = members();
  const TlsSet no_files;
  auto fresh = std::make_shared<Members>();
  for (const BackendTarget::Address& address : addresses_) {
    const auto known = std::ranges::find(*old, address, &Member::address);
    if (known != old->end() && !renewed) {
      fresh->push_back(*known);
    } else {
      const TlsSet* files = tls != nullptr ? tls.get() : target_.tls ? &no_files : nullptr;
      fresh->push_back({address, std::make_shared<Replica>(address, files, *options_)});
    }
  }
  std::erase_if(reported_down_,
                [&](const auto& gone) { return std::ranges::count(addresses_, gone) == 0; });
  const MutexLock lock(mu_);
  members_ = std::move(fresh);
}

void Backend::Report(const Member& member, const grpc::Status& probe) {
  const bool is_down = member.replica->condition() >= Condition::kUnreachable;
  const bool was_down = std::erase(reported_down_, member.address) > 0;
  if (is_down) reported_down_.push_back(member.address);
  if (is_down && !was_down) {
    Log(LogLevel::kWarning, "{} does not answer at {}, and gets no calls there until it does: {}",
        name_, member.address.uri, StatusOfCall(probe).ToString());
  } else if (was_down && !is_down) {
    Log(LogLevel::kInfo, "{} answers again at {}", name_, member.address.uri);
  } else if (!is_down && !probe.ok() && !channel_.empty()) {
    Warn(probe.error_code(), StatusOfCall(probe).ToString());
  }
}

BackendStats Backend::Read() const {
  return {.channel = channel_.empty() ? "broker" : channel_,
          .down = down(),
          .timeout = ToSeconds(options_->backend_timeout),
          .answered = answered_.Get(),
          .erred = erred_.Get(),
          .unreached = unreached_.Get(),
          .timed_out = timed_out_.Get()};
}

bool Backend::down() const {
  return std::ranges::all_of(*members(), [](const Member& member) {
    return member.replica->condition() >= Condition::kUnreachable;
  });
}

std::shared_ptr<const Backend::Members> Backend::members() const {
  const MutexLock lock(mu_);
  return members_;
}

absl::Status Backend::Explain(const grpc::Status& status) {
  // The log of slow commands has a timeout, with its action and its client.
  if (status.error_code() != grpc::DEADLINE_EXCEEDED)
    Warn(status.error_code(), StatusOfCall(status).ToString());
  switch (status.error_code()) {
    case grpc::UNAVAILABLE:
      unreached_.Add();
      return Error(Code::kUnavailable, "{} is unavailable; if the call reached it, it may have run",
                   name_);
    case grpc::DEADLINE_EXCEEDED:
      timed_out_.Add();
      return Error(Code::kDeadlineExceeded,
                   "{} did not answer in time (--backend-timeout); the call may have run", name_);
    default:
      erred_.Add();
      return Error(Code::kInternal, "{} failed; the broker's log has its error", name_);
  }
}

absl::Status Backend::Nonsense(const absl::Status& cause) {
  Warn(grpc::OK, MessageOf(cause));
  return Error(Code::kInternal, "{} gave an answer that cannot be used: {}", name_,
               MessageOf(cause));
}

void Backend::Warn(grpc::StatusCode code, std::string_view what) {
  Cell<Time>& next_warning = next_warnings_[code % next_warnings_.size()];
  const Time now = Clock::now();
  if (now < next_warning.Get()) return;
  next_warning.Set(now + std::chrono::seconds(5));
  Log(LogLevel::kWarning, "{}: {}", name_, what);
}

absl::Status Rejection(const v1::Error& error, absl::StatusCode by_default) {
  const bool known = error.code() > 0 && error.code() <= static_cast<int>(Code::kUnauthenticated);
  return {known ? static_cast<Code>(error.code()) : by_default,
          error.message().empty() ? "rejected" : error.message()};
}

}  // namespace hawser
