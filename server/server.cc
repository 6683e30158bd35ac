#include "server/server.h"

#include <semaphore.h>

#include <csignal>
#include <cstdlib>
#include <future>

#include "base/log.h"
#include "base/status.h"
#include "base/version.h"
#include "google/protobuf/stubs/logging.h"
#include "grpc/support/log.h"
#include "server/broker.h"
#include "server/config/command_line.h"

namespace hawser {
namespace {

// A handler, not a mask and sigwait: the application may have started threads already.
class StopSignal {
 public:
  StopSignal() {
    sem_init(&received_, 0, 0);
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { sem_post(&received_); };
    action.sa_flags = SA_RESTART | SA_RESETHAND;  // A second signal ends the process at once.
    sigaction(SIGTERM, &action, nullptr);
    sigaction(SIGINT, &action, nullptr);
  }

  static void Wait() {
    while (sem_wait(&received_) != 0) {
    }
  }

 private:
  static inline sem_t received_;
};

}  // namespace

Server::Server() = default;

Server::~Server() { Shutdown(); }

int Server::Main(int argc, char** argv) {
  Mutex::DisableDeadlockDetection();
  Options options;
  if (const std::optional<int> exit_code = ParseCommandLine(argc, argv, options)) return *exit_code;
  ConfigureLog(options.log_level, options.log_format);
  // Protobuf would log every client's bad UTF-8, which the client is told about.
  google::protobuf::SetLogHandler(nullptr);
  // gRPC would log every failed handshake, in a format of its own.
  gpr_set_log_function(
      [](gpr_log_func_args* line) { Log(LogLevel::kDebug, "gRPC: {}", line->message); });
  std::signal(SIGPIPE, SIG_IGN);
  const StopSignal stop;

  if (const absl::Status status = Start(options); !status.ok()) {
    WriteLog(LogLevel::kError, MessageOf(status));
    constexpr int kBadOptions = 2;  // As opposed to a failure that may pass, such as a port in use.
    return absl::IsUnavailable(status) ? EXIT_FAILURE : kBadOptions;
  }
  Log(LogLevel::kInfo, "Hawser {} is listening: grpc={} http={} admin={}", kVersion, address(),
      http_address(), admin_address());
  Log(LogLevel::kInfo, "status page: http://{}/", http_address());
  StopSignal::Wait();
  Log(LogLevel::kInfo, "shutting down");
  if (!Shutdown()) {
    Log(LogLevel::kError, "handlers or clients did not finish within --shutdown-timeout");
    std::_Exit(EXIT_FAILURE);
  }
  return EXIT_SUCCESS;
}

absl::Status Server::Start(const Options& options) {
  HAWSER_CHECK(broker_ == nullptr);
  absl::StatusOr<std::unique_ptr<Broker>> broker = Broker::Start(options, connect_hook_, channels_);
  HAWSER_RETURN_IF_ERROR(broker.status());
  broker_ = *std::move(broker);
  return absl::OkStatus();
}

bool Server::Shutdown() { return broker_ == nullptr || broker_->Drain(); }

std::string Server::address() const { return broker_->address(); }

std::string Server::http_address() const { return broker_->http_address(); }

std::string Server::admin_address() const { return broker_->admin_address(); }

absl::Status Server::Broadcast(std::string_view topic, std::string_view data,
                               const Headers& headers) {
  const auto outcome = std::make_shared<std::promise<absl::Status>>();
  HAWSER_RETURN_IF_ERROR(broker_->dispatcher().Broadcast(
      topic, data, headers, "",
      [outcome](const absl::Status& status) { outcome->set_value(status); }));
  return outcome->get_future().get();
}

}  // namespace hawser
