#ifndef HAWSER_SERVER_APP_LISTENERS_H_
#define HAWSER_SERVER_APP_LISTENERS_H_

#include <memory>
#include <utility>
#include <vector>

#include "server/dispatcher/registry.h"
#include "server/executor/executor.h"
#include "server/listeners/listener.h"

namespace hawser {

// All the listeners for clients, which start and stop together. The broker owns it.
class Listeners {
 public:
  Listeners(Registry& registry, Executor& executor) : registry_(registry), executor_(executor) {}

  // Ends the calls that are still open, and waits for the work that they started. The core does not
  // know whose that is, so every listener is disconnected before any goes.
  ~Listeners() {
    for (const auto& listener : all_) listener->Disconnect();
    registry_.AwaitEmpty(Time::max());
    executor_.AwaitIdle(Time::max());
  }

  // Before any other call.
  void Add(std::unique_ptr<Listener> listener) { all_.push_back(std::move(listener)); }

  void StopListening(Time deadline) {
    for (const auto& listener : all_) listener->StopListening(deadline);
  }

  // Any thread may call it.
  TransportStats Read() const {
    TransportStats stats;
    for (const auto& listener : all_) stats += listener->Read();
    return stats;
  }

 private:
  Registry& registry_;
  Executor& executor_;
  std::vector<std::unique_ptr<Listener>> all_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_LISTENERS_H_
