#ifndef HAWSER_SERVER_AUTH_EXPOSURE_H_
#define HAWSER_SERVER_AUTH_EXPOSURE_H_

#include "absl/status/status.h"
#include "base/socket.h"
#include "server/options.h"

// A listener that other machines can reach needs authentication and TLS. These say what it lacks.
namespace hawser {

absl::Status CheckClientExposure(const Endpoint& endpoint, const Options& options,
                                 bool has_connect_hook);
absl::Status CheckAdminExposure(const Endpoint& endpoint, const Options& options);

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_EXPOSURE_H_
