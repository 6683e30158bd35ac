#ifndef HAWSER_SERVER_CHANNEL_RAILS_NAMES_H_
#define HAWSER_SERVER_CHANNEL_RAILS_NAMES_H_

#include <string>
#include <string_view>

#include "base/mutex.h"
#include "base/string_map.h"
#include "server/channel/catalog.h"
#include "server/codec/command.h"
#include "server/executor/executor.h"

namespace hawser::rails {

// The kinds of step that calls to Rails are counted under, such as ChatChannel#speak. Each is a set
// of series, so only names that Rails has given make one. Any thread may call it, under the
// executor's lock too.
class Names {
 public:
  // What stands for the channel in a call that is for none.
  static constexpr std::string_view kConnection = "Connection";

  Names(Executor& executor, const Catalog& catalog);

  // From now on, a client that names this channel and one of these actions is believed.
  void Learn(const std::string& channel, StringSet actions) ABSL_LOCKS_EXCLUDED(mu_);

  // Null if the command names nothing that has been learnt.
  StepKind* Find(const commands::Cable& command) ABSL_LOCKS_EXCLUDED(mu_);
  // For names from Rails.
  StepKind& Of(std::string_view channel, std::string_view name) ABSL_LOCKS_EXCLUDED(mu_);
  StepKind& unknown() { return Of(kConnection, kUnknown); }

 private:
  static constexpr std::string_view kUnknown = "unknown";

  StepKind& FindOrAdd(std::string_view channel, std::string_view name)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  Executor& executor_;
  const Catalog& catalog_;
  Lane& lane_;  // No step runs in it: each has the lane of its process.

  Mutex mu_;
  StringMap<StringSet> actions_ ABSL_GUARDED_BY(mu_);  // By channel.
  StringMap<StringMap<StepKind*>> kinds_ ABSL_GUARDED_BY(mu_);
  size_t count_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace hawser::rails

#endif  // HAWSER_SERVER_CHANNEL_RAILS_NAMES_H_
