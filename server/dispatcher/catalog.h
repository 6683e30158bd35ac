#ifndef HAWSER_SERVER_DISPATCHER_CATALOG_H_
#define HAWSER_SERVER_DISPATCHER_CATALOG_H_

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/string_map.h"
#include "server/channel/definition.h"
#include "server/executor/executor.h"

namespace hawser {

// A channel's definition, with each handler tied to the executor's account for it.
struct ChannelType {
  struct Method {
    ChannelDefinition::Handler handler;
    Action* action = nullptr;
    Duration period{};  // Of a timer.
  };

  std::string name;
  std::function<std::unique_ptr<Channel>()> create;
  Action* join = nullptr;
  Action* leave = nullptr;
  bool remote = false;
  StringMap<Method> actions;
  std::vector<Method> timers;
};

// Everything that the executor may be asked to run. Any thread may call it. Its lock is taken under
// the executor's.
class Catalog {
 public:
  explicit Catalog(Executor& executor);

  // Before the first connection.
  absl::Status Add(const ChannelDefinition& definition) ABSL_LOCKS_EXCLUDED(mu_);
  // Replaces the actions and timers of a channel that was added.
  absl::Status Redefine(const ChannelDefinition& definition) ABSL_LOCKS_EXCLUDED(mu_);
  // Caps the workers of the channels named. The others go back to their definition's cap.
  void SetCaps(const StringMap<int>& caps) ABSL_LOCKS_EXCLUDED(mu_);

  std::shared_ptr<const ChannelType> Find(std::string_view name) const ABSL_LOCKS_EXCLUDED(mu_);
  // Changes whenever a channel does.
  uint64_t version() const { return version_; }

  Action& publish;
  Action& subscribe;
  Action& unsubscribe;
  Action& authenticate;
  Action& connect;  // The application's hook.
  Action& close;
  Action& wait;     // Setting a connection aside until the backplane has answered.
  Action& unknown;  // Any command that names nothing registered.

 private:
  struct Entry {
    std::shared_ptr<const ChannelType> type;
    StringMap<Action*> accounts;  // Of every name that it has ever had.
    int own_cap = 0;
  };

  Executor& executor_;
  std::atomic<uint64_t> version_ = 0;
  mutable Mutex mu_;
  StringMap<Entry> channels_ ABSL_GUARDED_BY(mu_);
};

// Runs the application's code. If that throws, the log gets the exception's text, which may hold
// secrets, and the caller gets an INTERNAL error that names only the action.
absl::Status Guarded(const Action& action, absl::FunctionRef<absl::Status()> code);

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_CATALOG_H_
