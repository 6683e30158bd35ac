#ifndef HAWSER_SERVER_LISTENERS_WEB_PUBLISH_REQUEST_H_
#define HAWSER_SERVER_LISTENERS_WEB_PUBLISH_REQUEST_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "server/codec/frame.h"
#include "server/listeners/web/request.h"
#include "server/options.h"

// POST /publish, whose body is a PublishRequest as JSON, and POST /publish/TOPIC, whose body is the
// message.
namespace hawser::web {

bool IsPublishPath(std::string_view path);

// For all that can be refused before the body has come, and for as much of that as there is.
absl::Status CheckPublishSoFar(const Request& request, const Options& limits);

// It may take the body. It does not look at the headers, which have gone to the handshake by then.
absl::StatusOr<Frame> ParsePublish(Request& request, std::string_view key, const Options& limits);

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_PUBLISH_REQUEST_H_
