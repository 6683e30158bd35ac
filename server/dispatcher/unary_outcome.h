#ifndef HAWSER_SERVER_DISPATCHER_UNARY_OUTCOME_H_
#define HAWSER_SERVER_DISPATCHER_UNARY_OUTCOME_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "server/log/message_log.h"

namespace hawser {

// Where each of a unary call's messages landed. On a Redis Cluster some may be published while
// others fail. The error then says, by their indexes, which failed and why.
absl::StatusOr<std::vector<Position>> UnaryOutcome(std::span<const MessageLog::Group> groups);

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_UNARY_OUTCOME_H_
