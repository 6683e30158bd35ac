#ifndef HAWSER_SERVER_AUTH_PROVIDER_H_
#define HAWSER_SERVER_AUTH_PROVIDER_H_

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "base/mutex.h"
#include "base/tls_files.h"
#include "server/auth/credential.h"
#include "server/auth/key_set.h"
#include "server/options.h"

namespace hawser {

// Sets its caller's work aside, and returns the function that lets it go on.
using Suspend = absl::FunctionRef<absl::AnyInvocable<void()>()>;

// The identity provider at --jwks-url. A thread of its own fetches the keys, regularly and on
// demand. The last good set serves while the provider is down. The broker owns it, and any thread
// may call it.
class Provider {
 public:
  static absl::Status Check(const Options& options);

  // Waits for the first fetch, but starts even if that fails. It keeps `tls`.
  Provider(const Options& options, const Credential<TlsSet>& tls);
  ~Provider() { Stop(); }

  // Null until a fetch has worked.
  std::shared_ptr<const KeySet> keys() const ABSL_LOCKS_EXCLUDED(mu_);
  // True if the last fetch failed.
  bool failing() const { return failing_.Get(); }

  // For when a token names a key that is not there. Anybody can send such tokens, so these fetches
  // are rationed. If one starts now and is worth waiting for, this suspends the caller until it is
  // over, and returns true. Otherwise one follows within seconds.
  bool Demand(Suspend suspend) ABSL_LOCKS_EXCLUDED(mu_);

  // Resumes all who wait. Nothing is fetched afterwards.
  void Stop() ABSL_LOCKS_EXCLUDED(mu_);

  ReloadStats Read() const { return {"jwks", failures_.Get(), failing()}; }

 private:
  using Waiters = std::vector<absl::AnyInvocable<void()>>;

  void Run() ABSL_LOCKS_EXCLUDED(mu_);
  // Blocks until a fetch is due, and returns those who wait for it.
  Waiters AwaitTurn() ABSL_LOCKS_EXCLUDED(mu_);
  void Fetch() ABSL_LOCKS_EXCLUDED(mu_);

  const std::string url_;
  const Duration refresh_;
  const Credential<TlsSet>& tls_;
  std::atomic<bool> stopping_ = false;
  Counter failures_;
  Cell<bool> failing_;

  mutable Mutex mu_;
  CondVar changed_;
  std::shared_ptr<const KeySet> keys_ ABSL_GUARDED_BY(mu_);
  Time regular_due_ ABSL_GUARDED_BY(mu_);
  Time demand_due_ ABSL_GUARDED_BY(mu_) = Time::max();
  Time rations_full_ ABSL_GUARDED_BY(mu_);  // Each demand puts this off.
  Waiters waiters_ ABSL_GUARDED_BY(mu_);
  std::thread thread_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_PROVIDER_H_
