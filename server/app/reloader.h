#ifndef HAWSER_SERVER_APP_RELOADER_H_
#define HAWSER_SERVER_APP_RELOADER_H_

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "metrics/snapshot.h"
#include "server/application.h"
#include "server/channel/catalog.h"
#include "server/dispatcher/registry.h"
#include "server/executor/executor.h"
#include "server/live_options.h"

namespace hawser {

// Brings a running broker into line with options that were read anew, as far as that can be done
// without a restart. The broker owns it. Any thread may call it.
class Reloader {
 public:
  // `given` is what the broker was started with, before anything was fitted.
  Reloader(Options given, const Application& application, LiveOptions& options, Executor& executor,
           Catalog& catalog, const Registry& registry)
      : application_(application),
        options_(options),
        executor_(executor),
        catalog_(catalog),
        registry_(registry),
        given_(std::move(given)) {}

  // Logs what changed and what needs a restart. If `fresh` is an error or has one, nothing changes.
  absl::Status Reload(const absl::StatusOr<Options>& fresh) ABSL_LOCKS_EXCLUDED(mu_);

  ReloadStats Read() const { return {"config", failures_.Get(), failing_.Get()}; }

 private:
  absl::Status TryReload(const Options& fresh) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  // Tells the parts that do not look at the options for each use.
  void Announce(const Options& before, const Options& after);

  const Application& application_;
  LiveOptions& options_;
  Executor& executor_;
  Catalog& catalog_;
  const Registry& registry_;
  Counter failures_;
  Cell<bool> failing_;

  Mutex mu_;
  Options given_ ABSL_GUARDED_BY(mu_);  // With the reloads so far.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_RELOADER_H_
