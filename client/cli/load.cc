#include <atomic>
#include <cstring>
#include <memory>
#include <thread>

#include "base/latencies.h"
#include "base/mutex.h"
#include "base/socket.h"
#include "base/status.h"
#include "client/cli/commands.h"
#include "client/cli/stop_latch.h"
#include "client/client.h"
#include "proto/topic.h"

namespace hawser::cli {
namespace {

using Clients = std::vector<std::unique_ptr<client::Client>>;

// The latencies of one kind of event, over the whole run and since the last progress line.
class Series {
 public:
  void Add(Time scheduled) ABSL_LOCKS_EXCLUDED(mu_) {
    const Duration latency = Clock::now() - scheduled;
    const MutexLock lock(mu_);
    all_.Add(latency);
    recent_.Add(latency);
  }

  uint64_t count() ABSL_LOCKS_EXCLUDED(mu_) {
    const MutexLock lock(mu_);
    return all_.count();
  }

  std::string TakeRecent() ABSL_LOCKS_EXCLUDED(mu_) {
    const MutexLock lock(mu_);
    const Latencies recent = std::exchange(recent_, {});
    return fmt::format("{:>7}/s  p50 {:>7}  p99 {:>7}", recent.count(),
                       FormatSeconds(recent.Quantile(0.5)), FormatSeconds(recent.Quantile(0.99)));
  }

  std::string Summary() ABSL_LOCKS_EXCLUDED(mu_) {
    const MutexLock lock(mu_);
    std::string text = std::to_string(all_.count());
    for (const auto& [name, fraction] :
         {std::pair("p50", 0.5), {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1.0}}) {
      text += fmt::format("  {} {}", name, FormatSeconds(all_.Quantile(fraction)));
    }
    return text;
  }

 private:
  Mutex mu_;
  Latencies all_ ABSL_GUARDED_BY(mu_);
  Latencies recent_ ABSL_GUARDED_BY(mu_);
};

// An open loop: each command has its time whatever became of those before it, and its latency
// counts from then. So a broker that holds the sender up is charged for that too.
class Generator {
 public:
  Generator(const client::Endpoint& endpoint, const LoadOptions& options, StopLatch& stop)
      : client_options_{.endpoint = endpoint, .close_timeout = Duration::zero()},
        options_(options),
        stop_(stop) {}

  absl::Status Connect() {
    for (uint32_t i = 0; i < options_.connections + options_.subscribers; ++i) {
      auto client = client::Client::Connect(client_options_);
      HAWSER_RETURN_IF_ERROR(client.status());
      const bool sender = i < options_.connections;
      HAWSER_RETURN_IF_ERROR(sender ? Join(**client) : Subscribe(**client));
      (sender ? senders_ : subscribers_).push_back(*std::move(client));
    }
    return absl::OkStatus();
  }

  // Returns when everything has been answered and delivered, or the latch has stopped it.
  absl::Status Run() {
    const Time start = Clock::now();
    std::thread sender([&] { Send(start); });
    std::optional<absl::Status> reason;
    for (int second = 1; !(reason = stop_.WaitUntil(start + std::chrono::seconds(second)));
         ++second) {
      Say(fmt::format("{:>3} s  answered {}  waiting {:>6}{}", second, answers_.TakeRecent(),
                      sent_ - answers_.count(),
                      subscribers_.empty() ? "" : "  delivered " + deliveries_.TakeRecent()));
    }
    stopping_ = true;
    for (const Clients* clients : {&senders_, &subscribers_}) {
      for (const auto& client : *clients) client->Close();
    }
    sender.join();
    return *reason;
  }

  std::string Summary() {
    return fmt::format(
        "sent       {}\nanswered   {}\n{}", sent_.load(), answers_.Summary(),
        subscribers_.empty() ? "" : fmt::format("delivered  {}\n", deliveries_.Summary()));
  }

 private:
  absl::Status Join(client::Client& client) const {
    if (options_.channel.empty()) return absl::OkStatus();
    return client.Join({options_.channel, {options_.params.begin(), options_.params.end()}}, {});
  }

  absl::Status Subscribe(client::Client& client) {
    const auto on_message = [this](const client::Message& message) {
      Time scheduled;
      if (message.data.size() < sizeof(scheduled)) return;
      std::memcpy(&scheduled, message.data.data(), sizeof(scheduled));
      deliveries_.Add(scheduled);
    };
    const auto on_gap = [this](const client::Gap&) {
      stop_.Stop(absl::DataLossError("a subscriber fell further behind than history reaches"));
    };
    return client.Subscribe(options_.topic, {.on_message = on_message, .on_gap = on_gap}).status();
  }

  void Send(Time start) {
    std::string data = options_.data.value_or(std::string(options_.size, 'x'));
    const auto total = static_cast<uint64_t>(ToSeconds(options_.duration) * options_.rate + 0.5);
    for (uint64_t i = 0; i < total && !stopping_; ++i) {
      const Time scheduled = start + FromSeconds(static_cast<double>(i) / options_.rate);
      std::this_thread::sleep_until(scheduled);
      const auto done = [this, scheduled](const auto& outcome) {
        outcome.ok() ? answers_.Add(scheduled) : stop_.Stop(outcome.status());
      };
      if (!subscribers_.empty()) std::memcpy(data.data(), &scheduled, sizeof(scheduled));
      client::Client& client = *senders_[i % senders_.size()];
      ++sent_;
      const absl::Status status =
          options_.channel.empty() ? client.Publish(options_.topic, data, {}, done)
                                   : client.Perform(options_.channel, options_.action, data, done);
      if (!status.ok()) return stop_.Stop(status);
    }
    while (!stopping_ &&
           (answers_.count() < total || deliveries_.count() < total * subscribers_.size())) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    stop_.Stop(absl::OkStatus());
  }

  const client::Options client_options_;
  const LoadOptions& options_;
  StopLatch& stop_;
  std::atomic<bool> stopping_ = false;
  std::atomic<uint64_t> sent_ = 0;
  Series answers_;
  Series deliveries_;
  Clients senders_;
  Clients subscribers_;
};

absl::Status Validate(const LoadOptions& options) {
  if (options.subscribers > 0 &&
      (!options.channel.empty() || options.data || options.size < sizeof(Time))) {
    return absl::InvalidArgumentError(
        "--subscribers needs publishes with a --size of at least 8, to carry their time");
  }
  return ValidateTopic(options.topic);
}

}  // namespace

ExitCode Load(const client::Endpoint& endpoint, const LoadOptions& options) {
  if (const absl::Status status = Validate(options); !status.ok())
    return Fail(status, ExitCode::kUsage);
  RaiseDescriptorLimit();
  StopLatch stop([] { std::_Exit(static_cast<int>(ExitCode::kFailure)); });
  const auto generator = std::make_unique<Generator>(endpoint, options, stop);
  if (const absl::Status status = generator->Connect(); !status.ok()) return Fail(status);
  const absl::Status outcome = generator->Run();
  const absl::Status written = WriteOutput(generator->Summary());
  return outcome.ok() ? ExitAfter(written) : Fail(outcome);
}

}  // namespace hawser::cli
