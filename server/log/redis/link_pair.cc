#include "server/log/redis/link_pair.h"

#include "base/status.h"

namespace hawser::redis {
namespace {

absl::Status Settle(Link& link) {
  return link.PumpUntil([&] { return link.idle(); });
}

absl::StatusOr<std::unique_ptr<Link>> LogIn(const std::string& address, const Config& config,
                                            const std::string& user, const std::string& password) {
  absl::StatusOr<std::unique_ptr<Link>> link = Link::Dial(address, config);
  if (link.ok() && !password.empty()) {
    (*link)->Send(user.empty() ? Link::Command{"AUTH", password}
                               : Link::Command{"AUTH", user, password});
  }
  return link;
}

}  // namespace

absl::StatusOr<std::unique_ptr<LinkPair>> LinkPair::Open(const Config& config, const Names& names) {
  std::unique_ptr<LinkPair> links(new LinkPair(config));
  links->address = config.host + ":" + config.port;
  if (!config.sentinels.empty()) HAWSER_RETURN_IF_ERROR(links->FindPrimary());
  HAWSER_RETURN_IF_ERROR(Blame("Redis at " + links->address, links->Connect(names)));
  return links;
}

absl::Status LinkPair::FindPrimary() {
  absl::Status status;
  // Starting anywhere, so that one that is out of date is not asked for ever.
  const size_t count = config_.sentinels.size();
  for (size_t i = absl::Uniform<size_t>(random_, 0, count), end = i + count; i < end; ++i) {
    const std::string& candidate = config_.sentinels[i % count];
    auto link = LogIn(candidate, config_, "", config_.sentinel_password());
    if ((status = link.status()).ok()) {
      sentinel_ = *std::move(link);
      AskSentinel([this](std::string primary) {
        address = std::move(primary);
        return absl::OkStatus();
      });
      if ((status = Settle(*sentinel_)).ok()) return status;
    }
    status = Blame("no sentinel names the primary; the one at " + candidate, status);
  }
  return status;
}

void LinkPair::AskSentinel(std::function<absl::Status(std::string primary)> answer) {
  sentinel_->Send({"SENTINEL", "get-master-addr-by-name", config_.host},
                  [this, answer = std::move(answer)](const redisReply& reply) {
                    if (reply.elements != 2)
                      return Error(Code::kUnavailable, "it knows no primary called {}",
                                   config_.host);
                    const std::string_view host = TextOf(*reply.element[0]);
                    const bool is_ipv6 = host.find(':') != std::string_view::npos;
                    return answer(fmt::format("{}{}{}:{}", is_ipv6 ? "[" : "", host,
                                              is_ipv6 ? "]" : "", TextOf(*reply.element[1])));
                  });
}

absl::Status LinkPair::Connect(const Names& names) {
  for (std::unique_ptr<Link>* link : {&commands, &messages}) {
    auto dialled = LogIn(address, config_, config_.user, config_.password());
    HAWSER_RETURN_IF_ERROR(dialled.status());
    *link = *std::move(dialled);
  }
  history_ttl = std::to_string(ToMilliseconds(config_.history_ttl));
  state_ttl = std::to_string(ToMilliseconds(StateTtl(config_)));
  id = Fresh();
  private_channel = names.Channel(Names::kPrivate, id);

  messages->Send({"SUBSCRIBE", private_channel});
  messages->Send({"SUBSCRIBE", names.Channel(Names::kQuestion, "")});
  bool heard = false;
  messages->on_message = [&](std::string_view channel, std::string_view /*payload*/) {
    heard |= channel == private_channel;
  };
  HAWSER_RETURN_IF_ERROR(Settle(*messages));

  if (config_.database != "0") commands->Send({"SELECT", config_.database});
  commands->Send({"INFO", "replication"}, [](const redisReply& reply) {
    const bool is_primary = TextOf(reply).find("role:master") != std::string_view::npos;
    return is_primary ? absl::OkStatus() : absl::UnavailableError("it is a replica");
  });
  const auto load = [&](std::string_view prelude, std::string_view script, std::string& hash) {
    commands->Send({"SCRIPT", "LOAD", std::string(prelude).append(script)},
                   [&hash](const redisReply& reply) {
                     hash = TextOf(reply);
                     return absl::OkStatus();
                   });
  };
  load(kPrelude, kPublishScript, publish_script);
  load(kPrelude, kReadScript, read_script);
  load("", kPresenceScript, presence_script);
  commands->Send({"PUBLISH", private_channel, "probe"});
  HAWSER_RETURN_IF_ERROR(Settle(*commands));
  if (!messages->PumpUntil([&] { return heard; }).ok())
    return absl::UnavailableError("it delivers no messages");
  HeardProbe();
  return absl::OkStatus();
}

absl::Status LinkPair::Check() {
  if (Clock::now() - last_probe_ > config_.timeout + std::chrono::seconds(1)) {
    return absl::UnavailableError("it delivers no messages");
  }
  commands->Send({"PUBLISH", private_channel, "probe"});
  probes_.push_back(Clock::now());
  if (sentinel_ != nullptr && sentinel_->idle()) {
    AskSentinel([this](const std::string& primary) {
      return primary == address ? absl::OkStatus()
                                : absl::AbortedError("it is no longer the primary");
    });
  }
  return absl::OkStatus();
}

void LinkPair::HeardProbe() {
  last_probe_ = Clock::now();
  if (probes_.empty()) return;
  last_probe_delay_ = last_probe_ - probes_.front();
  probes_.pop_front();
}

Duration LinkPair::ProbeDelay(Time now) const {
  return std::max(last_probe_delay_, probes_.empty() ? Duration::zero() : now - probes_.front());
}

absl::Status LinkPair::Pump() {
  if (absl::Status status = sentinel_ == nullptr ? absl::OkStatus() : sentinel_->Pump();
      !status.ok()) {
    if (absl::IsAborted(status)) return status;
    // Losing the sentinel is no outage: the sentinels disconnect us when they demote this server.
    sentinel_ = nullptr;
  }
  HAWSER_RETURN_IF_ERROR(messages->Pump());
  return commands->Pump();
}

void LinkPair::AddInterests(std::vector<pollfd>& interests) const {
  for (const Link* link : {commands.get(), messages.get(), sentinel_.get()}) {
    if (link != nullptr) interests.push_back(link->Interest());
  }
}

}  // namespace hawser::redis
