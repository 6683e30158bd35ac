#include "server/channel/rails/process.h"

#include <algorithm>
#include <cmath>
#include <thread>
#include <utility>

#include "base/logging.h"
#include "base/text.h"
#include "server/channel/rails/client.h"

namespace hawser::rails {

Process::Process(const Parts& parts, uint64_t id, const v1::FromRails::Hello& hello,
                 Handshake admitted, std::shared_ptr<Lane> lane, Stream stream)
    : parts_(parts),
      id_(id),
      name_(Quoted(hello.name())),
      identity_(std::move(admitted.identity)),
      threads_(static_cast<int>(hello.threads())),
      lane_(std::move(lane)),
      stream_(std::move(stream)),
      grants_(std::move(admitted.grants)),
      expires_(admitted.expires) {
  Log(LogLevel::kInfo, "Rails process {} has attached from {}, with {} threads", name_,
      admitted.peer, threads_);
}

void Process::Receive(v1::FromRails& frame) {
  cpu_.Raise(frame.cpu_seconds());
  for (const v1::FromRails::Channel& channel : frame.channels()) {
    parts_.names.Learn(channel.name(), {channel.actions().begin(), channel.actions().end()});
  }
  for (v1::RailsEffect& effect : *frame.mutable_effects()) {
    if (const std::shared_ptr<Client> client = Find(effect.client())) {
      client->Take(std::move(effect));
    }
  }
  if (!frame.authorization().empty()) Renew(frame.authorization());
  if (frame.has_drain()) Drain(FromSeconds(std::fmin(std::fmax(frame.drain().seconds(), 0), 3600)));
}

void Process::Renew(const std::string& authorization) {
  Handshake handshake{.metadata = {{"authorization", authorization}}};
  absl::Status status = parts_.gatekeeper.AdmitWorker(handshake);
  if (status.ok() && handshake.identity != identity_) {
    status = Error(Code::kPermissionDenied, "it is for {}", Quoted(handshake.identity));
  }
  if (!status.ok()) {
    return Log(LogLevel::kWarning, "the new token of Rails process {} is refused: {}", name_,
               MessageOf(status));
  }
  const MutexLock lock(mu_);
  grants_ = std::move(handshake.grants);
  expires_ = handshake.expires;
}

void Process::Review() {
  absl::Status status = parts_.gatekeeper.bans().Check(identity_);
  {
    const MutexLock lock(mu_);
    if (Clock::now() >= expires_) status = absl::UnauthenticatedError("its token has expired");
    if (status.ok() || detached_) return;
    draining_ = true;
    stream_.cancel();
  }
  Log(LogLevel::kWarning, "Rails process {} must go: {}", name_, MessageOf(status));
}

void Process::Drain(Duration period) {
  {
    const MutexLock lock(mu_);
    if (std::exchange(draining_, true)) return;
    EndIfDrained();
  }
  const std::vector<std::shared_ptr<Client>> clients = ListClients();
  Log(LogLevel::kInfo, "Rails process {} is draining; clients: {}", name_, clients.size());
  // Spread out, since each of them will cost another process a call for each subscription.
  const Duration spacing = std::min<Duration>(period / std::max<int64_t>(std::ssize(clients), 1),
                                              std::chrono::milliseconds(100));
  Time next = Clock::now();
  for (const std::shared_ptr<Client>& client : clients) {
    parts_.timers.At(std::exchange(next, next + spacing), [weak = std::weak_ptr(client)] {
      if (const auto alive = weak.lock()) alive->line().SendAway(Phase::kDraining);
    });
  }
  parts_.timers.At(Clock::now() + 2 * period, [weak = weak_from_this()] {
    const std::shared_ptr<Process> process = weak.lock();
    if (process == nullptr) return;
    for (const auto& client : process->ListClients()) client->line().SendAway(Phase::kExpelled);
  });
}

void Process::EndIfDrained() {
  if (draining_ && !detached_ && clients_.empty()) stream_.cancel();
}

void Process::Detach() {
  {
    const MutexLock lock(mu_);
    stream_.cancel();
    detached_ = draining_ = true;
    while (writing_) written_.Wait(mu_);
  }
  const std::vector<std::shared_ptr<Client>> clients = ListClients();
  for (const std::shared_ptr<Client>& client : clients) client->line().Lose();
  if (clients.empty()) return Log(LogLevel::kInfo, "Rails process {} has left", name_);
  Log(LogLevel::kWarning, "Rails process {} is gone; clients that are told to reconnect: {}", name_,
      clients.size());
}

bool Process::Add(uint64_t id, std::weak_ptr<Client> client) {
  const MutexLock lock(mu_);
  if (!draining_) clients_.emplace(id, std::move(client));
  return !draining_;
}

void Process::Remove(uint64_t id) {
  const MutexLock lock(mu_);
  clients_.erase(id);
  Shrink(clients_);
  EndIfDrained();
}

std::tuple<bool, bool, double> Process::load() const {
  const MutexLock lock(mu_);
  const bool stuck = running_ == threads_ && Clock::now() - counted_ > std::chrono::seconds(1);
  return {draining_, stuck, static_cast<double>(clients_.size()) / threads_};
}

std::shared_ptr<Client> Process::Find(uint64_t id) const {
  const MutexLock lock(mu_);
  const auto found = clients_.find(id);
  return found == clients_.end() ? nullptr : found->second.lock();
}

std::vector<std::shared_ptr<Client>> Process::ListClients() const {
  std::vector<std::shared_ptr<Client>> clients;
  const MutexLock lock(mu_);
  for (const auto& [id, weak] : clients_) {
    if (std::shared_ptr<Client> client = weak.lock()) clients.push_back(std::move(client));
  }
  return clients;
}

void Process::Send(v1::RailsCall call) {
  const MutexLock lock(mu_);
  if (detached_) return;
  *unsent_.add_calls() = std::move(call);
  if (std::exchange(writing_, true)) return;
  // Calls that were answered together have woken their workers together. A moment for those to add
  // their next saves each of them a write, and Ruby a read.
  if (running_ > 1) {
    mu_.Unlock();
    std::this_thread::yield();
    mu_.Lock();
  }
  for (v1::ToRails frame; unsent_.calls_size() > 0 && !detached_; frame.Clear()) {
    frame.Swap(&unsent_);
    mu_.Unlock();
    stream_.write(frame);
    mu_.Lock();
  }
  writing_ = false;
  written_.Signal();
}

void Process::CountCall(int change) {
  const MutexLock lock(mu_);
  const Time now = Clock::now();
  busy_ = BusyAt(now);
  counted_ = now;
  running_ += change;
  if (change > 0) ++calls_;
}

absl::Status Process::CheckPublish(std::string_view topic) const {
  const MutexLock lock(mu_);
  return parts_.gatekeeper.CheckPublish(topic, grants_, identity_);
}

absl::Status Process::CheckSubscribe(std::string_view topic) const {
  HAWSER_RETURN_IF_ERROR(ValidateTopic(topic));
  const MutexLock lock(mu_);
  return parts_.gatekeeper.CheckSubscribe(topic, grants_, identity_);
}

RailsProcessStats Process::Read() const {
  RailsProcessStats stats{.id = id_, .threads = threads_, .cpu = cpu_.Get()};
  const Time now = Clock::now();
  for (const std::shared_ptr<Client>& client : ListClients()) {
    const SerialQueue& queue = client->line().agenda().queue();
    const int64_t length = queue.length();
    stats.queue_length += length;
    if (length == 0 || client->line().calling()) continue;
    ++stats.waiting_clients;
    stats.oldest_wait = std::max(stats.oldest_wait, ToSeconds(now - queue.front_arrival()));
  }
  const MutexLock lock(mu_);
  stats.draining = draining_;
  stats.running = running_;
  stats.calls = calls_;
  stats.busy = ToSeconds(BusyAt(Clock::now()));
  return stats;
}

}  // namespace hawser::rails
