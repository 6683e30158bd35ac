#include "server/server.h"

#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "base/logging.h"
#include "base/status.h"
#include "base/version.h"
#include "google/protobuf/stubs/logging.h"
#include "grpc/support/log.h"
#include "server/app/broker.h"
#include "server/app/check.h"
#include "server/app/config/command_line.h"
#include "server/app/signals.h"

namespace hawser {
namespace {

// Prints every mistake, the options' own and those that `read` found, and returns the exit code.
int Check(const absl::Status& read, const Options& options, const Application& application) {
  Errors errors;
  errors.Add(read);
  errors.Add(CheckOptionsAndFiles(options, application));
  if (errors.status().ok()) {
    fmt::print("the options and their files are good\n");
    return EXIT_SUCCESS;
  }
  fmt::print(stderr, "{}\n", MessageOf(errors.status()));
  return CommandLine::kUsageError;
}

absl::StatusOr<Options> ReadAgain(const CommandLine& command_line) {
  // A pipe would now read as empty, which would put every option back to its default.
  if (std::error_code ignored; std::filesystem::is_fifo(command_line.config_file(), ignored)) {
    return absl::FailedPreconditionError("--config is a pipe, which can be read only once");
  }
  Options options;
  HAWSER_RETURN_IF_ERROR(command_line.Read(options));
  return options;
}

}  // namespace

Server::Server() = default;

Server::~Server() { Shutdown(); }

int Server::Main(int argc, char** argv) {
  Mutex::DisableDeadlockDetection();
  Signals signals;
  CommandLine command_line;
  if (const std::optional<int> exit_code = command_line.Parse(argc, argv)) return *exit_code;
  Options options;
  if (const absl::Status read = command_line.Read(options); !read.ok() || command_line.check()) {
    return Check(read, options, application_);
  }
  ConfigureLog(options.log_level, options.log_format);
  // Protobuf would log every client's bad UTF-8, which the client is told about.
  google::protobuf::SetLogHandler(nullptr);
  // gRPC would log every failed handshake, in a format of its own.
  gpr_set_log_function(
      [](gpr_log_func_args* line) { Log(LogLevel::kDebug, "gRPC: {}", line->message); });

  if (const absl::Status status = Start(options); !status.ok()) {
    for (const absl::string_view line : absl::StrSplit(status.message(), '\n')) {
      WriteLog(LogLevel::kError, std::string(line));
    }
    // A port in use, or a name that does not resolve, may pass.
    return absl::IsUnavailable(status) ? EXIT_FAILURE : CommandLine::kUsageError;
  }
  Log(LogLevel::kInfo, "Hawser {} is listening: grpc={} http={} admin={}{}", kVersion, address(),
      http_address(), admin_address(), web_address().empty() ? "" : " web=" + web_address());
  Log(LogLevel::kInfo, "status page: http://{}/", http_address());
  while (signals.Wait() == Signals::Order::kReload) {
    broker_->Reload(ReadAgain(command_line)).IgnoreError();  // It is in the log.
  }
  Log(LogLevel::kInfo, "shutting down");
  if (!Shutdown()) {
    Log(LogLevel::kError, "handlers or clients did not finish within --shutdown-timeout");
    std::_Exit(EXIT_FAILURE);
  }
  return EXIT_SUCCESS;
}

absl::Status Server::Start(const Options& options) {
  HAWSER_CHECK(broker_ == nullptr);
  absl::StatusOr<std::unique_ptr<Broker>> broker = Broker::Start(options, application_);
  HAWSER_RETURN_IF_ERROR(broker.status());
  broker_ = *std::move(broker);
  return absl::OkStatus();
}

absl::Status Server::Reload(const Options& options) { return broker_->Reload(options); }

bool Server::Shutdown() { return broker_ == nullptr || broker_->Drain(); }

std::string Server::address() const { return broker_->address(); }

std::string Server::http_address() const { return broker_->http_address(); }

std::string Server::admin_address() const { return broker_->admin_address(); }

std::string Server::web_address() const { return broker_->web_address(); }

absl::Status Server::Broadcast(std::string_view topic, std::string_view data,
                               const Headers& headers) {
  return broker_->Broadcast(topic, data, headers);
}

}  // namespace hawser
