#include "server/log/redis/link_pair.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "base/status.h"
#include "server/log/redis/net/address.h"

namespace hawser::redis {
namespace {

// How long a read of the log waits. Its end shows that the link is alive.
constexpr Duration kLongestBlock = std::chrono::milliseconds(800);

bool SaysAny(const Reply& reply, std::initializer_list<std::string_view> codes) {
  return std::ranges::any_of(codes, [&](std::string_view code) { return reply.Says(code); });
}

std::string FieldOf(std::string_view info, std::string_view name) {
  std::string value;
  RE2::PartialMatch(std::string(info), fmt::format(R"(\n{}:(\w+))", name), &value);
  return value;
}

}  // namespace

LinkPair::LinkPair(const Config& config, Dialler& dialler, Target target, size_t partition,
                   size_t partitions, const Tail& tail,
                   const std::function<void(const absl::Status&)>& on_loss)
    : config_(config),
      target_(std::move(target)),
      partitions_(partitions),
      keys_(KeysOf(config.prefix, partition, partitions)),
      tail_(tail),
      commands_(dialler.Dial(target_.address, config.timeout, on_loss)),
      reader_(dialler.Dial(target_.address, config.timeout + kLongestBlock, on_loss)) {
  for (Link* link : {commands_.get(), reader_.get()}) {
    LogIn(*link, config.user, config.password());
    if (config.database != "0") link->Send({"SELECT", config.database}, nullptr);
  }
}

void LinkPair::LoadScripts() {
  for (size_t i = 0; i < kScripts; ++i) {
    commands_->Send({"SCRIPT", "LOAD", SourceOf(static_cast<Script>(i))},
                    [this, i](const Reply& hash) {
                      hashes_[i] = hash.text();
                      loading_.Update(hash.status());
                    });
  }
}

void LinkPair::Inspect(absl::AnyInvocable<void(absl::StatusOr<Facts>)> done) {
  commands_->Send({"INFO", "memory"}, [this](const Reply& info) { FitBudget(info.text()); });
  // Every broker of version 1 listens on this channel. None ran on a Redis Cluster.
  const auto listeners = std::make_shared<Reply>();
  if (!on_cluster()) {
    commands_->Send(
        {"PUBSUB", "NUMSUB", fmt::format("{}:v1:{}:x:", config_.prefix, config_.database)},
        [listeners](const Reply& reply) { *listeners = reply; });
  }
  commands_->Send({"INFO", "replication"}, [this, listeners,
                                            done = std::move(done)](const Reply& info) mutable {
    absl::Status status = loading_;
    status.Update(info.status());
    status.Update(listeners->status());
    // A cluster's replica redirects its clients instead.
    if (!on_cluster() && FieldOf(info.text(), "role") != "master") {
      status.Update(absl::UnavailableError("it is a replica"));
    }
    if (!status.ok()) return done(status);
    done(Facts{FieldOf(info.text(), "master_replid"), (*listeners)[1].integer() > 0});
  });
}

void LinkPair::FitBudget(std::string_view memory_info) {
  constexpr size_t kLeastToFit = 16 * kMiB;
  const auto wanted =
      static_cast<double>(config_.max_size + config_.dedupe_size + config_.retain_size);
  double scale = 1;
  if (size_t most = 0; absl::SimpleAtoi(FieldOf(memory_info, "maxmemory"), &most) && most > 0) {
    scale = std::min(scale, static_cast<double>(std::max(most / 2, kLeastToFit)) / wanted);
  }
  // The smallest cluster has three primaries.
  if (on_cluster()) scale *= 3.0 / kClusterPartitions;
  const auto fit = [&](size_t size) {
    return static_cast<size_t>(scale * static_cast<double>(size));
  };
  budgets_ = {fit(config_.max_size), fit(config_.dedupe_size), fit(config_.retain_size)};
}

void LinkPair::Run(Script script, const Link::Command& arguments, OnAnswer done,
                   std::span<const std::string> more_keys) {
  // JavaScript's numbers are exact below 2^53.
  const std::string terms =
      Terms{tail_.timeline(),     tail_.seen(),          Fresh(53),
            config_.history_ttl,  config_.lifetime(),    budgets_,
            config_.history_size, config_.dedupe_window, config_.keys_lifetime(),
            UnixMilliseconds()}
          .Pack();
  const std::string key_count = std::to_string(keys_.size() + more_keys.size());
  Link::Command command = {"EVALSHA", hashes_[std::to_underlying(script)], key_count};
  command.insert(command.end(), keys_.begin(), keys_.end());
  command.insert(command.end(), more_keys.begin(), more_keys.end());
  command.push_back(terms);
  command.insert(command.end(), arguments.begin(), arguments.end());
  if (target_.asking) commands_->Send({"ASKING"}, nullptr);
  commands_->Send(command, [this, done = std::move(done)](const Reply& reply) mutable {
    if (absl::Status status = Judge(reply); !status.ok()) return done(std::move(status));
    if (reply[0].integer() <= 0) return done(absl::UnknownError("its answer makes no sense"));
    done(Answer{static_cast<uint64_t>(reply[0].integer()), reply[1]});
  });
}

void LinkPair::ReadLog(bool wait, absl::AnyInvocable<void(absl::StatusOr<Reply>)> done) {
  const std::string after = tail_.NextAfter();
  const std::string block = std::to_string(ToMilliseconds(kLongestBlock));
  // No entry is much larger than a piece, so a reply has a few MiB at most.
  Link::Command command = {"XREAD", "COUNT", on_cluster() ? "32" : "128"};
  if (wait) command.insert(command.end(), {"BLOCK", block});
  command.insert(command.end(), {"STREAMS", keys_[kLogKey], after});
  if (target_.asking) reader_->Send({"ASKING"}, nullptr);
  reader_->Send(command, [this, done = std::move(done)](const Reply& streams) mutable {
    if (absl::Status status = Judge(streams); !status.ok()) return done(std::move(status));
    done(streams[0][1]);
  });
}

absl::Status LinkPair::Judge(const Reply& reply) {
  const absl::Status error = reply.status();
  if (error.ok()) return absl::OkStatus();
  if (SaysAny(reply, {"MOVED", "ASK"})) {
    const std::string_view address = reply.text().substr(reply.text().rfind(' ') + 1);
    redirect_ = {Address::Parse(address).AsToldBy(target_.address).ToString(), reply.Says("ASK")};
  }
  Code code = Code::kUnknown;
  if (SaysAny(reply, {"MOVED", "ASK", "TRYAGAIN", "NOSCRIPT", "STALE", "UNBLOCKED", "READONLY"})) {
    code = Code::kAborted;
  } else if (reply.Says("OOM")) {
    code = Code::kResourceExhausted;
  } else if (SaysAny(reply, {"NOREPLICAS", "MISCONF", "LOADING", "BUSY", "CLUSTERDOWN",
                             "MASTERDOWN", "NOPERM", "NOAUTH"})) {
    code = Code::kUnavailable;
  }
  return {code, error.message()};
}

}  // namespace hawser::redis
