#ifndef HAWSER_SERVER_CHANNEL_DEFINITION_H_
#define HAWSER_SERVER_CHANNEL_DEFINITION_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "server/channel/channel.h"

namespace hawser {

// An application channel as it was registered. Clients can reach only what is named here, which is
// also what keeps the metrics' labels bounded.
struct ChannelDefinition {
  using Handler = std::function<absl::StatusOr<std::string>(Channel&, std::string_view data)>;

  struct Action {
    std::string name;
    Handler handler;
  };
  struct Timer {
    std::string name;
    Duration period;
    Handler handler;
  };

  std::string name;
  std::function<std::unique_ptr<Channel>()> create;
  std::vector<Action> actions;
  std::vector<Timer> timers;
  int max_workers = 0;  // 0 is no cap.
  // Its handlers call another process, so they may all hang at once. It leaves some of the pool to
  // other channels, and a connection's other work does not wait for its ticks or its last Left.
  bool remote = false;
};

// Adds to the definition of channel class T.
//
// A handler is a method of T, or a function of a T&. It may take the action's data as a
// std::string_view. It returns nothing, an absl::Status, or the reply's data as a std::string or an
// absl::StatusOr<std::string>.
template <typename T>
class ChannelBuilder {
 public:
  explicit ChannelBuilder(ChannelDefinition& definition) : definition_(definition) {}

  template <typename Handler>
  ChannelBuilder& Action(std::string name, Handler handler) {
    definition_.actions.push_back({std::move(name), Adapt(handler)});
    return *this;
  }

  // Runs the handler periodically for each instance. If the pool falls behind, ticks are skipped:
  // at most one ever waits.
  template <typename Handler>
  ChannelBuilder& Every(Duration period, std::string name, Handler handler) {
    definition_.timers.push_back({std::move(name), period, Adapt(handler)});
    return *this;
  }

  // Keeps this channel from starving the others. --channel-workers overrides it.
  ChannelBuilder& MaxWorkers(int count) {
    definition_.max_workers = count;
    return *this;
  }

 private:
  template <typename Handler>
  static ChannelDefinition::Handler Adapt(Handler handler) {
    return [handler](Channel& channel, std::string_view data) -> absl::StatusOr<std::string> {
      const auto call = [&] {
        if constexpr (std::is_invocable_v<Handler, T&, std::string_view>) {
          return std::invoke(handler, static_cast<T&>(channel), data);
        } else {
          return std::invoke(handler, static_cast<T&>(channel));
        }
      };
      if constexpr (std::is_void_v<decltype(call())>) {
        call();
        return std::string();
      } else if constexpr (std::is_same_v<decltype(call()), absl::Status>) {
        if (absl::Status status = call(); !status.ok()) return status;
        return std::string();
      } else {
        return call();
      }
    };
  }

  ChannelDefinition& definition_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_DEFINITION_H_
