#ifndef HAWSER_SERVER_APP_CHECK_H_
#define HAWSER_SERVER_APP_CHECK_H_

#include "absl/status/statusor.h"
#include "base/socket.h"
#include "base/string_map.h"
#include "server/application.h"
#include "server/options.h"

// Whether options make sense together, for start-up, --check and a reload alike. An error has a
// line for each mistake. Nothing here touches the network.
namespace hawser {

// It reads no file. Whether a listener may be on a host that is given by name is left open.
absl::Status CheckOptions(const Options& options, const Application& application);

// The same, and that every file which they name is good.
absl::Status CheckOptionsAndFiles(const Options& options, const Application& application);

// Reads --channel-workers.
absl::StatusOr<StringMap<int>> ChannelCaps(const Options& options);

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_CHECK_H_
