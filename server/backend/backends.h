#ifndef HAWSER_SERVER_BACKEND_BACKENDS_H_
#define HAWSER_SERVER_BACKEND_BACKENDS_H_

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "server/channel/definition.h"
#include "server/channel/handshake.h"
#include "server/options.h"

namespace hawser {

// The channels of --channel-backend. It must outlive their instances.
class Backends {
 public:
  // Gives a channel its present actions and timers.
  using Redefine = std::function<absl::Status(const ChannelDefinition&)>;

  Backends();
  ~Backends();

  // Adds a definition for each, as yet without actions. It does not wait for any backend.
  absl::Status AddChannels(const Options& options, std::deque<ChannelDefinition>& channels);

  // From now until Stop, keeps asking each backend what its channel has.
  void Start(Redefine redefine);
  void Stop();

 private:
  struct Entry;

  absl::Status Describe(Entry& entry, Time deadline);

  std::vector<std::unique_ptr<Entry>> entries_;
  Redefine redefine_;
};

// The hook of --connect-backend.
absl::StatusOr<ConnectHook> MakeBackendHook(const Options& options);

}  // namespace hawser

#endif  // HAWSER_SERVER_BACKEND_BACKENDS_H_
