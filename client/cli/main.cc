// The hawser command. This is the only file that includes CLI11, which is slow to compile.

#include <charconv>
#include <iostream>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "base/mutex.h"
#include "base/text.h"
#include "base/version.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/dial.h"
#include "fmt/core.h"

namespace hawser::cli {
namespace {

constexpr const char* kExitCodes =
    "Exit codes: 0 success, 1 failure, 2 wrong usage, 3 messages may have been missed.";

// Adds an option that takes one KEY=VALUE each time it is given.
void AddPairs(CLI::App& app, const std::string& name, KeyValues& pairs, const std::string& help) {
  const CLI::callback_t add = [name, &pairs](const CLI::results_t& texts) {
    for (const std::string& text : texts) {
      const size_t equals = text.find('=');
      if (equals == 0 || equals == std::string::npos) {
        throw CLI::ValidationError(name, fmt::format("{} is not KEY=VALUE", Quoted(text)));
      }
      pairs.emplace_back(text.substr(0, equals), text.substr(equals + 1));
    }
    return true;
  };
  app.add_option(name, add, help + "; may be repeated")->type_name("KEY=VALUE")->take_all();
}

// Adds an option that takes a decimal number. CLI11 itself would read 010 as 8.
template <typename Number>
void AddNumber(CLI::App& app, const std::string& name, std::optional<Number>& number, Number min,
               const std::string& help) {
  const auto set = [name, min, &number](const std::string& text) {
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, number.emplace());
    if (error != std::errc() || stop != end || *number < min) {
      throw CLI::ValidationError(
          name, fmt::format("{} is not a whole number from {} to {}", Quoted(text), min,
                            std::numeric_limits<Number>::max()));
    }
  };
  app.add_option_function<std::string>(name, set, help)->type_name("N");
}

// The options of `hawser` itself work after a subcommand too, but its help would not say so.
CLI::App& AddCommand(CLI::App& app, const std::string& name, const std::string& help) {
  return *app.add_subcommand(name, help)
              ->footer(fmt::format("Also takes --server and --metadata; see hawser --help.\n{}",
                                   kExitCodes));
}

CLI::App& AddPub(CLI::App& app, PubOptions& options) {
  CLI::App& pub = AddCommand(app, "pub", "Publish a message, or each line of standard input");
  pub.add_option("TOPIC", options.topic, "Where to publish")->required();
  pub.add_option_function<std::string>(
      "MESSAGE", [&](const std::string& message) { options.message = message; },
      "The message; without it, one per line of standard input");
  AddPairs(pub, "-H,--header", options.headers, "A header for every message");
  pub.add_flag("--raw", options.raw, "Keep byte order marks and carriage returns in the input");
  return pub;
}

CLI::App& AddSub(CLI::App& app, SubOptions& options) {
  CLI::App& sub = AddCommand(app, "sub", "Print the messages of topics, one per line");
  const CLI::callback_t set_patterns = [&](const CLI::results_t& patterns) {
    options.patterns = patterns;
    return true;
  };
  // With an open-ended option, CLI11 would split "[a,b]", a valid topic, as a list. So this one
  // expects more values than can be given, and take_all() settles for fewer.
  constexpr int kCountless = 1 << 24;
  sub.add_option("PATTERN", set_patterns, "A topic; * matches one token, and a final > the rest")
      ->required()
      ->expected(kCountless, -1)
      ->take_all();
  AddNumber(sub, "--last", options.last, uint32_t{0}, "Start with each topic's newest N messages");
  AddNumber(sub, "--count", options.count, uint64_t{1}, "Exit after N messages");
  sub.add_flag("--json", options.json, "Print JSON objects, with topic, position and headers");
  return sub;
}

CLI::App& AddPerform(CLI::App& app, PerformOptions& options) {
  CLI::App& perform = AddCommand(app, "perform", "Join a channel and call one of its actions");
  perform.add_option("CHANNEL", options.channel, "The channel to join")->required();
  perform.add_option("ACTION", options.action, "The action to call")->required();
  perform.add_option("DATA", options.data, "What to pass to the action");
  AddPairs(perform, "--param", options.params, "A parameter of the join");
  return perform;
}

ExitCode Run(int argc, char** argv) {
  CLI::App app("Publish to, subscribe to and call a Hawser broker.", "hawser");
  app.set_version_flag("--version", fmt::format("hawser {}", kVersion));
  app.footer(kExitCodes)->fallthrough()->require_subcommand(0, 1);

  client::Endpoint endpoint;
  app.add_option("--server", endpoint.address, "The broker's address")
      ->type_name("HOST:PORT")
      ->envname("HAWSER_SERVER")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
      ->capture_default_str();
  AddPairs(app, "--metadata", endpoint.metadata, "gRPC metadata for the broker's connect hook");

  PubOptions pub_options;
  SubOptions sub_options;
  PerformOptions perform_options;
  const CLI::App& pub = AddPub(app, pub_options);
  const CLI::App& sub = AddSub(app, sub_options);
  const CLI::App& perform = AddPerform(app, perform_options);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return ExitCode::kSuccess;
  } catch (const CLI::ParseError& error) {
    Say(fmt::format("{} (see hawser --help)", error.what()));
    return ExitCode::kUsage;
  }
  if (const absl::Status status = client::ValidateEndpoint(endpoint); !status.ok()) {
    return Fail(status, ExitCode::kUsage);
  }

  if (pub) return Pub(endpoint, pub_options);
  if (sub) return Sub(endpoint, sub_options);
  if (perform) return Perform(endpoint, perform_options);
  std::cerr << app.help();
  return ExitCode::kUsage;
}

}  // namespace
}  // namespace hawser::cli

int main(int argc, char** argv) {
  hawser::Mutex::DisableDeadlockDetection();
  hawser::cli::PrepareConsole();
  return static_cast<int>(hawser::cli::Run(argc, argv));
}
