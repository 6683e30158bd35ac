#ifndef HAWSER_TEST_SOAK_NODES_H_
#define HAWSER_TEST_SOAK_NODES_H_

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "test/client/broker_process.h"
#include "test/soak/deployment.h"

namespace hawser::soak {

// Three brokers that share a Redis.
class Nodes {
 public:
  explicit Nodes(std::vector<std::string> flags) : flags_(std::move(flags)) {
    flags_.insert(flags_.end(), {"--max-pending=1MiB", kWebListener});
    for (auto& node : nodes_) node = std::make_unique<client::BrokerProcess>(flags_);
  }

  std::vector<const client::BrokerProcess*> brokers() const {
    return {nodes_[0].get(), nodes_[1].get(), nodes_[2].get()};
  }

  // One is killed and replaced.
  Fault Killing() {
    return {.name = "broker killed", .weight = 2, .inject = [this](Random& random) {
              auto& node = nodes_[random() % nodes_.size()];
              if (!node->running()) return absl::InternalError("a broker had exited by itself");
              node = std::make_unique<client::BrokerProcess>(flags_);
              return absl::OkStatus();
            }};
  }

 private:
  std::vector<std::string> flags_;
  std::array<std::unique_ptr<client::BrokerProcess>, 3> nodes_;
};

}  // namespace hawser::soak

#endif  // HAWSER_TEST_SOAK_NODES_H_
