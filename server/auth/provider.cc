#include "server/auth/provider.h"

#include <algorithm>
#include <utility>

#include "base/cpu.h"
#include "base/logging.h"
#include "base/status.h"
#include "server/auth/download.h"

namespace hawser {
namespace {

constexpr Duration kFetchTimeout = std::chrono::seconds(4);
constexpr size_t kLargestAnswer = kMiB;
// Between fetches after a failure, and between those on demand once a burst of them is spent.
constexpr Duration kPause = std::chrono::seconds(5);
constexpr int kBurst = 3;

}  // namespace

absl::Status Provider::Check(const Options& options) {
  if (options.jwks_url.empty()) {
    return options.jwks_tls_ca.empty()
               ? absl::OkStatus()
               : absl::InvalidArgumentError("--jwks-tls-ca needs --jwks-url");
  }
  Errors errors;
  errors.Add(Blame("--jwks-url", Download{options.jwks_url}.Check()));
  if (options.jwt_issuer.empty() || options.jwt_audience.empty()) {
    errors.Add(absl::InvalidArgumentError(
        "--jwks-url needs --jwt-issuer and --jwt-audience, since a provider's keys also sign "
        "tokens for other services"));
  }
  return errors.status();
}

Provider::Provider(const Options& options, const Credential<TlsSet>& tls)
    : url_(options.jwks_url), refresh_(options.jwks_refresh), tls_(tls) {
  Fetch();
  thread_ = std::thread([this] { Run(); });
}

std::shared_ptr<const KeySet> Provider::keys() const {
  const MutexLock lock(mu_);
  return keys_;
}

bool Provider::Demand(Suspend suspend) {
  const MutexLock lock(mu_);
  const Time now = Clock::now();
  if (demand_due_ == Time::max()) {
    demand_due_ = std::max(now, rations_full_ - (kBurst - 1) * kPause);
    rations_full_ = std::max(rations_full_, now) + kPause;
    changed_.SignalAll();
  }
  if (demand_due_ > now || failing() || stopping_) return false;
  waiters_.push_back(suspend());
  return true;
}

void Provider::Stop() {
  mu_.Lock();
  stopping_ = true;
  changed_.SignalAll();
  mu_.Unlock();
  if (thread_.joinable()) thread_.join();
}

void Provider::Run() {
  NameThisThread("hawser-jwks");
  for (bool last = false; !last;) {
    last = stopping_;  // One more turn resumes those who came during a fetch.
    Waiters waiters = AwaitTurn();
    if (!stopping_) Fetch();
    for (auto& resume : waiters) resume();
  }
}

Provider::Waiters Provider::AwaitTurn() {
  const MutexLock lock(mu_);
  while (!stopping_ && Clock::now() < std::min(regular_due_, demand_due_)) {
    changed_.WaitUntil(mu_, std::min(regular_due_, demand_due_));
  }
  demand_due_ = Time::max();
  return std::exchange(waiters_, {});
}

void Provider::Fetch() {
  const std::shared_ptr<const TlsSet> tls = tls_.get();
  const absl::StatusOr<std::string> answer =
      Download{url_, tls ? tls->authority : "", kFetchTimeout, kLargestAnswer}.Run(stopping_);
  absl::StatusOr<KeySet> fresh = answer.ok() ? KeySet::Parse(*answer) : answer.status();
  if (stopping_) return;

  const std::shared_ptr<const KeySet> before = keys();
  if (fresh.ok() && (failing() || !before || before->Describe() != fresh->Describe())) {
    Log(LogLevel::kInfo, "--jwks-url has the keys {}", fresh->Describe());
  } else if (!fresh.ok() && !failing()) {
    failures_.Add();
    Log(LogLevel::kWarning, "--jwks-url: {}; {}", MessageOf(fresh.status()),
        before ? "the last good keys stay in use" : "its tokens cannot get in until that is over");
  }
  const MutexLock lock(mu_);
  regular_due_ = Clock::now() + (fresh.ok() ? refresh_ : std::min(refresh_, kPause));
  if (fresh.ok()) keys_ = std::make_shared<const KeySet>(std::move(*fresh));
  failing_.Set(!fresh.ok());
}

}  // namespace hawser
