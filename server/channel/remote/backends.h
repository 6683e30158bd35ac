#ifndef HAWSER_SERVER_CHANNEL_REMOTE_BACKENDS_H_
#define HAWSER_SERVER_CHANNEL_REMOTE_BACKENDS_H_

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "base/tls_files.h"
#include "metrics/snapshot.h"
#include "server/auth/credential.h"
#include "server/channel/definition.h"
#include "server/channel/handshake.h"
#include "server/executor/timers.h"
#include "server/live_options.h"

namespace hawser {

class Backend;
namespace v1 {
class DescribeResponse;
}

// The channels of --channel-backend and the hook of --connect-backend, and the thread that watches
// their backends. It must outlive their calls.
class Backends {
 public:
  // Gives a channel its present actions and timers.
  using Redefine = std::function<absl::Status(const ChannelDefinition&)>;

  // It calls nobody yet. REQUIRES: the addresses parse, and both arguments outlive it.
  Backends(const LiveOptions& options, const Credential<TlsSet>& tls);
  ~Backends();

  // Adds a definition for each, as yet without actions.
  void AddChannels(std::deque<ChannelDefinition>& channels);
  // Null if there is no connect backend.
  ConnectHook hook();

  // From now until Stop, keeps asking each backend whether it is there, and what its channel has.
  // It waits for no backend, and at most a second for their names to resolve.
  void Start(Redefine redefine);
  void Stop() { poller_.Stop(); }

  // Any thread may call this.
  std::vector<BackendStats> Read() const;

 private:
  struct Entry;

  void Poll(Time patience);
  absl::Status Describe(Entry& entry, Time deadline);
  absl::Status Take(Entry& entry, const v1::DescribeResponse& description);

  std::vector<std::unique_ptr<Entry>> entries_;
  std::unique_ptr<Backend> connect_;
  Redefine redefine_;
  Timers poller_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_REMOTE_BACKENDS_H_
