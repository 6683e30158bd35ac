#ifndef HAWSER_SERVER_LOG_REDIS_LINK_PAIR_H_
#define HAWSER_SERVER_LOG_REDIS_LINK_PAIR_H_

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/random/random.h"
#include "server/log/redis/config.h"
#include "server/log/redis/layout/keys.h"
#include "server/log/redis/layout/scripts.h"
#include "server/log/redis/net/link.h"
#include "server/log/redis/tail.h"

namespace hawser::redis {

// What a script has returned.
struct Answer {
  uint64_t batch;  // The log's newest at the time.
  Reply result;
};

// Two links to the server that has a partition: one for scripts, and one that waits on the log. It
// belongs to the Redis thread, and may be destroyed from within a callback.
//
// An error from it has one of these codes:
//
//   ABORTED             Nothing was done. The partition must be opened again, perhaps elsewhere.
//   RESOURCE_EXHAUSTED  Nothing was done, because Redis is full.
//   UNAVAILABLE         Nothing was done, for another reason.
//   UNKNOWN             Anything may have been done.
class LinkPair {
 public:
  struct Target {
    std::string address;
    bool asking = false;  // The server is importing the partition's slot, and does not own it yet.
  };

  // What a script cannot find out by itself.
  struct Facts {
    std::string replication_id;
    bool has_old_broker = false;  // One that uses version 1 of the layout.
  };

  using OnAnswer = absl::AnyInvocable<void(absl::StatusOr<Answer>)>;

  // It keeps `config` and `tail`, which says where the scripts expect the log to be.
  LinkPair(const Config& config, Dialler& dialler, Target target, size_t partition,
           size_t partitions, const Tail& tail,
           const std::function<void(const absl::Status&)>& on_loss);

  void LoadScripts();
  // Fails if the server is no primary, or has refused the scripts. It also fits the budget to the
  // server's maxmemory.
  void Inspect(absl::AnyInvocable<void(absl::StatusOr<Facts>)> done);
  // REQUIRES: LoadScripts was called, and then Inspect has succeeded.
  void Run(Script script, const Link::Command& arguments, OnAnswer done,
           std::span<const std::string> more_keys = {});
  // Gets the log's entries after the tail, waiting for some if told to. There may be none.
  void ReadLog(bool wait, absl::AnyInvocable<void(absl::StatusOr<Reply>)> done);
  // For a command that has no key.
  void Send(const Link::Command& command, Link::OnReply on_reply) {
    commands_->Send(command, std::move(on_reply));
  }

  const std::string& address() const { return target_.address; }
  bool on_cluster() const { return partitions_ > 1; }
  // Where the server has said that the partition is now.
  const std::optional<Target>& redirect() const { return redirect_; }
  // A number that was never used before, and is below 2^bits.
  uint64_t Fresh(int bits) { return absl::Uniform<uint64_t>(random_, 1, uint64_t{1} << bits); }

 private:
  void FitBudget(std::string_view memory_info);
  absl::Status Judge(const Reply& reply);

  const Config& config_;
  const Target target_;
  const size_t partitions_;
  const Keys keys_;
  const Tail& tail_;
  const std::unique_ptr<Link> commands_;
  const std::unique_ptr<Link> reader_;
  std::array<std::string, kScripts> hashes_;
  absl::Status loading_;
  Budgets budgets_;
  std::optional<Target> redirect_;
  absl::BitGen random_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_LINK_PAIR_H_
