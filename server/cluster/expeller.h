#ifndef HAWSER_SERVER_CLUSTER_EXPELLER_H_
#define HAWSER_SERVER_CLUSTER_EXPELLER_H_

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "server/backplane/backplane.h"
#include "server/cluster/line.h"

namespace hawser::cluster {

// Asks every broker to end an identity's connections and adds up their answers, and does what the
// others ask. It belongs to the backplane's thread.
//
// Redis says how many brokers got a request. Each answers on the asker's private channel, with
// "expelled NUMBER COUNT".
class Expeller {
 public:
  // Ends the connections on this broker, and returns how many there were.
  using ExpelHere = std::function<int(std::string_view identity, const Ending&)>;
  using Outcome = std::promise<absl::StatusOr<Backplane::Expelled>>;

  static constexpr std::string_view kAnswer = "expelled ";

  Expeller(const Names& names, ExpelHere expel_here)
      : names_(names), expel_here_(std::move(expel_here)) {}

  // Null during an outage.
  void Use(Line* line);

  void Ask(std::string_view identity, const Ending& ending, Outcome outcome);
  void OnRequest(std::string_view payload);
  void OnAnswer(std::string_view payload);
  // Settles the requests that have all their answers, or have waited long enough.
  void Settle();

 private:
  struct Request {
    Outcome outcome;
    Time deadline;
    std::optional<int64_t> brokers;  // Other than this one.
    int64_t answers = 0;
    uint32_t connections = 0;
  };

  const Names& names_;
  const ExpelHere expel_here_;
  Line* line_ = nullptr;
  uint64_t last_number_ = 0;
  std::map<uint64_t, Request> requests_;
};

}  // namespace hawser::cluster

#endif  // HAWSER_SERVER_CLUSTER_EXPELLER_H_
