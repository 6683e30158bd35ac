#ifndef HAWSER_SERVER_LOG_REDIS_LINK_PAIR_H_
#define HAWSER_SERVER_LOG_REDIS_LINK_PAIR_H_

#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "absl/random/random.h"
#include "absl/status/statusor.h"
#include "server/log/redis/config.h"
#include "server/log/redis/layout.h"
#include "server/log/redis/link.h"

namespace hawser::redis {

// A working pair of links to the primary. If either fails, both are dropped. Not
// synchronized.
class LinkPair {
 public:
  // Blocks until a message has made it through both, or something has failed.
  static absl::StatusOr<std::unique_ptr<LinkPair>> Open(const Config& config, const Names& names);

  // Once a second: sends a probe, and asks a sentinel who the primary is. Fails if no probe has
  // come back for too long, since a connection can answer PING and yet deliver nothing.
  absl::Status Check();
  void HeardProbe();
  // How long the last probe took to come back, or the oldest has been out, whichever is more.
  Duration ProbeDelay(Time now) const;

  absl::Status Pump();
  void AddInterests(std::vector<pollfd>& interests) const;

  // A number that was never used before, below 2^53: an epoch, or a version.
  std::string Fresh() {
    return std::to_string(absl::Uniform<uint64_t>(random_, 1, uint64_t{1} << 53));
  }

  std::string address;
  std::unique_ptr<Link> commands;
  std::unique_ptr<Link> messages;
  std::string id;  // The name of its private channel, without the prefix.
  std::string private_channel;
  // The scripts' hashes, and the TTLs in the form that the publish and read scripts take.
  std::string publish_script;
  std::string read_script;
  std::string presence_script;
  std::string history_ttl;
  std::string state_ttl;

 private:
  explicit LinkPair(const Config& config) : config_(config) {}

  absl::Status FindPrimary();
  void AskSentinel(std::function<absl::Status(std::string primary)> answer);
  absl::Status Connect(const Names& names);

  const Config& config_;
  std::unique_ptr<Link> sentinel_;
  std::deque<Time> probes_;  // When each that is still out was sent.
  Time last_probe_;
  Duration last_probe_delay_{};
  absl::BitGen random_;
};

// How long a topic's state outlives its last use. A broker that listens renews it well before.
inline Duration StateTtl(const Config& config) {
  return std::max<Duration>(config.history_ttl, std::chrono::seconds(30));
}

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_LINK_PAIR_H_
