// The hawser command.

#include <csignal>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "base/file.h"
#include "base/mutex.h"
#include "base/status.h"
#include "base/text.h"
#include "base/version.h"
#include "client/cli/arguments.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/dial.h"
#include "fmt/core.h"
#include "grpc/support/log.h"

namespace hawser::cli {
namespace {

// How to get in, the same for every subcommand. A token is never an argument, which `ps` would
// show.
struct Credentials {
  explicit Credentials(CLI::App& app) {
    app.add_option("--token-file", token_file,
                   "Read for each connection and renewal; else the token is $HAWSER_TOKEN")
        ->envname("HAWSER_TOKEN_FILE");
    app.add_flag("--tls", use_tls, "Use TLS, as any of the next options also does");
    app.add_option("--tls-ca", tls.ca_file, "Trust these authorities, not the system's")
        ->envname("HAWSER_TLS_CA");
    app.add_option("--tls-cert", tls.cert_file, "A client certificate");
    app.add_option("--tls-key", tls.key_file, "Its private key");
    app.add_option("--tls-server-name", tls.server_name, "What the broker's certificate must name");
  }

  void ApplyTo(client::Endpoint& endpoint) const {
    if (use_tls || !(tls.ca_file + tls.cert_file + tls.key_file + tls.server_name).empty())
      endpoint.tls = tls;
    if (!token_file.empty()) {
      endpoint.token = [path = token_file] { return ReadTextFile(path); };
    } else if (const char* token = std::getenv("HAWSER_TOKEN");
               token != nullptr && *token != '\0') {
      endpoint.token = [token] { return std::string(token); };
    }
  }

  std::string token_file;
  bool use_tls = false;
  client::Tls tls;
};

// Which of the broker's listeners a subcommand talks to, unless --server says otherwise.
struct Listener {
  const char* group;
  const char* variable;
  const char* address;
};
constexpr Listener kClients = {"Subcommands", "HAWSER_SERVER", "127.0.0.1:50051"};
constexpr Listener kAdmin = {"Subcommands for operators", "HAWSER_ADMIN", "127.0.0.1:50052"};

struct Subcommand {
  template <typename Options>
  Subcommand(CLI::App& app, const Listener& listener, CLI::App& (*add)(CLI::App&, Options&),
             ExitCode (*function)(const client::Endpoint&, const Options&))
      : listener(listener) {
    const auto options = std::make_shared<Options>();
    parser = add(app, *options).group(listener.group);
    run = [=](const client::Endpoint& endpoint) { return function(endpoint, *options); };
  }

  const Listener& listener;
  const CLI::App* parser;
  std::function<ExitCode(const client::Endpoint&)> run;
};

ExitCode Run(int argc, char** argv) {
  CLI::App app("Use, watch and steer a Hawser broker.", "hawser");
  app.set_version_flag("--version", fmt::format("hawser {}", kVersion));
  app.formatter(std::make_shared<HelpFormatter>());
  app.footer(kExitCodes)->fallthrough()->require_subcommand(0, 1);

  client::Endpoint endpoint;
  const CLI::Option* server =
      app.add_option(
             "--server,--admin", endpoint.address,
             fmt::format("The broker's address: ${} or {}; for operators, ${} or {}",
                         kClients.variable, kClients.address, kAdmin.variable, kAdmin.address))
          ->type_name("HOST:PORT")
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  AddPairs(app, "--metadata", endpoint.metadata, "gRPC metadata for the broker's connect hook");
  Credentials credentials(app);

  const std::vector<Subcommand> subcommands = {
      {app, kClients, AddPub, Pub},
      {app, kClients, AddSub, Sub},
      {app, kClients, AddPerform, Perform},
      {app, kClients, AddPresence, ShowPresence},
      {app, kClients, AddLoad, Load},
      {app, kClients, AddToken, MakeToken},
      {app, kAdmin, AddStats, Stats},
      {app, kAdmin, AddConnections, Connections},
      {app, kAdmin, AddTopics, Topics},
      {app, kAdmin, AddSlow, Slow},
      {app, kAdmin, AddDisconnect, Disconnect},
      {app, kAdmin, AddBan, Ban},
      {app, kAdmin, AddPool, Pool},
  };

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return ExitCode::kSuccess;
  } catch (const CLI::ParseError& error) {
    Say(fmt::format("{} (see hawser --help)", error.what()));
    return ExitCode::kUsage;
  }

  for (const auto& [listener, parser, run] : subcommands) {
    if (!parser->parsed()) continue;
    if (server->empty()) {
      const char* variable = std::getenv(listener.variable);
      endpoint.address = variable != nullptr && *variable != '\0' ? variable : listener.address;
    }
    credentials.ApplyTo(endpoint);
    const absl::Status valid = client::ValidateEndpoint(endpoint);
    return valid.ok() ? run(endpoint) : Fail(valid, ExitCode::kUsage);
  }
  std::cerr << app.help();
  return ExitCode::kUsage;
}

}  // namespace
}  // namespace hawser::cli

int main(int argc, char** argv) {
  hawser::Mutex::DisableDeadlockDetection();
  gpr_set_log_function([](gpr_log_func_args* /*repeats what the error will say*/) {});
  std::signal(SIGPIPE, SIG_IGN);
  return static_cast<int>(hawser::cli::Run(argc, argv));
}
