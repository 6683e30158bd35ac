#ifndef HAWSER_CLIENT_CLI_COMMANDS_H_
#define HAWSER_CLIENT_CLI_COMMANDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/console.h"
#include "client/options.h"

// The subcommands, each in the file of its name. main.cc fills in their options.
namespace hawser::cli {

using KeyValues = std::vector<std::pair<std::string, std::string>>;

struct PubOptions {
  std::string topic;
  std::optional<std::string> message;  // Unset: one message per line of standard input.
  KeyValues headers;
  bool raw = false;
};

ExitCode Pub(const client::Endpoint& endpoint, const PubOptions& options);

struct SubOptions {
  std::vector<std::string> patterns;
  std::optional<uint32_t> last;
  std::optional<uint64_t> count;
  bool json = false;
};

ExitCode Sub(const client::Endpoint& endpoint, const SubOptions& options);

struct PerformOptions {
  std::string channel;
  std::string action;
  std::string data;
  KeyValues params;
};

ExitCode Perform(const client::Endpoint& endpoint, const PerformOptions& options);

}  // namespace hawser::cli

#endif  // HAWSER_CLIENT_CLI_COMMANDS_H_
