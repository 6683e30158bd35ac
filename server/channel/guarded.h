#ifndef HAWSER_SERVER_CHANNEL_GUARDED_H_
#define HAWSER_SERVER_CHANNEL_GUARDED_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace hawser {

// Runs the application's code. If that throws, the exception's text is logged, since it may hold
// secrets, and the caller gets an INTERNAL error that names only the channel and the action.
absl::Status Guarded(std::string_view channel, std::string_view action,
                     absl::FunctionRef<absl::Status()> code);

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_GUARDED_H_
