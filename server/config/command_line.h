#ifndef HAWSER_SERVER_CONFIG_COMMAND_LINE_H_
#define HAWSER_SERVER_CONFIG_COMMAND_LINE_H_

#include <optional>

#include "server/options.h"

namespace hawser {

// Fills `options` from the flags, else the environment, else the --config file. Returns an exit
// code if the program should stop, having printed the help, the version or the error.
std::optional<int> ParseCommandLine(int argc, const char* const* argv, Options& options);

}  // namespace hawser

#endif  // HAWSER_SERVER_CONFIG_COMMAND_LINE_H_
