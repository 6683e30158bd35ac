#ifndef HAWSER_SERVER_CHANNEL_CATALOG_H_
#define HAWSER_SERVER_CHANNEL_CATALOG_H_

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/string_map.h"
#include "server/channel/definition.h"
#include "server/executor/executor.h"

namespace hawser {

// A channel's definition, with the kind of step that each handler runs as.
struct ChannelType {
  struct Method {
    ChannelDefinition::Handler handler;
    StepKind* kind = nullptr;
    Duration period{};  // Of a timer.
  };

  std::string name;
  std::function<std::unique_ptr<Channel>()> create;
  StepKind* join = nullptr;
  StepKind* leave = nullptr;
  bool remote = false;
  StringMap<Method> actions;
  std::vector<Method> timers;
};

// The channels that clients can join. Any thread may call it. Its lock is taken under
// the executor's.
class Catalog {
 public:
  explicit Catalog(Executor& executor) : executor_(executor) {}

  // Before the first connection.
  absl::Status Add(const ChannelDefinition& definition) ABSL_LOCKS_EXCLUDED(mu_);
  // Replaces the actions and timers of a channel that was added.
  absl::Status Redefine(const ChannelDefinition& definition) ABSL_LOCKS_EXCLUDED(mu_);
  // Caps the workers of the channels named. The others go back to their definition's cap.
  void SetCaps(const StringMap<int>& caps) ABSL_LOCKS_EXCLUDED(mu_);

  std::shared_ptr<const ChannelType> Find(std::string_view name) const ABSL_LOCKS_EXCLUDED(mu_);
  // Changes whenever a channel does.
  uint64_t version() const { return version_; }

 private:
  struct Entry {
    std::shared_ptr<const ChannelType> type;
    StringMap<StepKind*> kinds;  // Of every name that it has ever had.
    int own_cap = 0;
  };

  Executor& executor_;
  std::atomic<uint64_t> version_ = 0;
  mutable Mutex mu_;
  StringMap<Entry> channels_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_CATALOG_H_
