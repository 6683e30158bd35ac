#include "client/cli/admin/call.h"
#include "test/client/broker_process.h"
#include "test/soak/deployment.h"

namespace hawser::soak {
namespace {

using client::BrokerProcess;

std::unique_ptr<BrokerProcess> StartBroker() {
  // A stalled reader soon passes this limit, and history still has what it missed.
  // As many I/O threads as a larger machine would have.
  return std::make_unique<BrokerProcess>(
      std::vector<std::string>{"--max-pending=1MiB", "--io-threads=3", kWebListener});
}

absl::Status ResizePool(const BrokerProcess& broker, Random& random) {
  v1::ResizePoolRequest request;
  request.set_min_workers(1 + random() % 4);
  request.set_max_workers(request.min_workers() + random() % 4);
  return cli::CallAdmin({broker.admin_address()}, &v1::Admin::Stub::ResizePool, request).status();
}

class SingleBroker : public Deployment {
 public:
  std::vector<const BrokerProcess*> brokers() const override { return {broker_.get()}; }

  std::vector<Fault> faults() override {
    return {{.name = "pool resized",
             .weight = 3,
             .inject = [this](Random& random) { return ResizePool(*broker_, random); }},
            {.name = "broker killed", .history_losses = 1, .inject = [this](Random&) {
               return Replace();
             }}};
  }

 private:
  absl::Status Replace() {
    if (!broker_->running()) return absl::InternalError("the broker had exited by itself");
    broker_ = StartBroker();
    return absl::OkStatus();
  }

  std::unique_ptr<BrokerProcess> broker_ = StartBroker();
};

}  // namespace

std::unique_ptr<Deployment> StartSingleBroker() { return std::make_unique<SingleBroker>(); }

}  // namespace hawser::soak
