#ifndef HAWSER_CLIENT_CLI_CONSOLE_H_
#define HAWSER_CLIENT_CLI_CONSOLE_H_

#include <string_view>

#include "absl/status/status.h"

namespace hawser::cli {

enum class ExitCode { kSuccess = 0, kFailure = 1, kUsage = 2, kGap = 3 };

// Writes one line to standard error, with control characters escaped.
void Say(std::string_view message);

// Says what is wrong, and returns `code`.
ExitCode Fail(const absl::Status& error, ExitCode code = ExitCode::kFailure);

// Writes all of `bytes` to standard output. CANCELLED means that the reader has closed the pipe,
// which is how `head` says that it has had enough: no cause for a message.
// REQUIRES: SIGPIPE is ignored.
absl::Status WriteOutput(std::string_view bytes);

// The exit code of a command whose last act was a WriteOutput with that result.
ExitCode ExitAfter(const absl::Status& written);

}  // namespace hawser::cli

#endif  // HAWSER_CLIENT_CLI_CONSOLE_H_
