#ifndef HAWSER_SERVER_DISPATCHER_CATALOG_H_
#define HAWSER_SERVER_DISPATCHER_CATALOG_H_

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

  const Method* FindAction(std::string_view action) const {
    const auto found = actions.find(action);
    return found == actions.end() ? nullptr : &found->second;
  }

  std::string name;
  std::function<std::unique_ptr<Channel>()> create;
  Action* join = nullptr;
  Action* leave = nullptr;
  StringMap<Method> actions;
  std::vector<Method> timers;
};

// Everything that the executor may be asked to run. It is filled before the first connection, and
// only read afterwards.
class Catalog {
 public:
  explicit Catalog(Executor& executor);

  absl::Status Add(const ChannelDefinition& definition);
  const ChannelType* Find(std::string_view name) const;

  Action& publish;
  Action& subscribe;
  Action& unsubscribe;
  Action& authenticate;
  Action& connect;  // The application's hook.
  Action& close;
  Action& unknown;  // Any command that names nothing registered.

 private:
  Executor& executor_;
  StringMap<std::unique_ptr<ChannelType>> channels_;
};

// Runs the application's code. If that throws, the log gets the exception's text, which may hold
// secrets, and the caller gets an INTERNAL error that names only the action.
absl::Status Guarded(const Action& action, absl::FunctionRef<absl::Status()> code);

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_CATALOG_H_
