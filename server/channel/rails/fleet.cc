#include "server/channel/rails/fleet.h"

#include <algorithm>
#include <utility>

#include "server/channel/rails/client.h"

namespace hawser::rails {

Fleet::Fleet(Executor& executor, const Catalog& catalog, const Gatekeeper& gatekeeper,
             Timers& timers)
    : executor_(executor), names_(executor, catalog), parts_{gatekeeper, names_, timers} {
  timers.Every(std::chrono::seconds(1),
               [this] { std::ranges::for_each(List(), &Process::Review); });
}

absl::StatusOr<std::shared_ptr<Process>> Fleet::Attach(v1::FromRails& first, Handshake admitted,
                                                       Process::Stream stream) {
  const uint32_t threads = first.hello().threads();
  if (threads < 1 || threads > kMostWorkers) {
    return Error(Code::kInvalidArgument, "worker_pool_size is {}; it must be from 1 to {}", threads,
                 kMostWorkers);
  }
  if (List().size() >= kMostProcesses) {
    return Error(Code::kResourceExhausted, "this broker already has {} Rails processes",
                 kMostProcesses);
  }
  auto process = std::make_shared<Process>(parts_, ++last_id_, first.hello(), std::move(admitted),
                                           LendLane(static_cast<int>(threads)), std::move(stream));
  process->Receive(first);
  const MutexLock lock(mu_);
  processes_.push_back(process);
  return process;
}

void Fleet::Detach(const std::shared_ptr<Process>& process) {
  process->Detach();
  const MutexLock lock(mu_);
  std::erase(processes_, process);
}

std::shared_ptr<Lane> Fleet::LendLane(int threads) {
  Lane* lane = nullptr;
  {
    const MutexLock lock(mu_);
    if (!spare_lanes_.empty()) {
      lane = spare_lanes_.back();
      spare_lanes_.pop_back();
    }
  }
  if (lane == nullptr) lane = &executor_.AddLane(threads);
  executor_.SetCap(*lane, threads);
  return {lane, [this](Lane* returned) {
            const MutexLock lock(mu_);
            spare_lanes_.push_back(returned);
          }};
}

absl::StatusOr<std::unique_ptr<Delegate>> Fleet::MakeClient(
    const SharedParts& shared, const OwnParts& own, const std::shared_ptr<ReadyList>& ready_list,
    v1::RailsCall::Open open) {
  arrived_.Add();
  if (const auto processes = List(); !processes.empty()) {
    const std::shared_ptr<Process> process = std::ranges::min(processes, {}, &Process::load);
    auto client = std::make_unique<Client>(shared, own, ready_list, process, std::move(open));
    HAWSER_RETURN_IF_ERROR(client->Reserve());
    if (process->Add(own.admission.id(), own.agenda.Share(*client))) return client;
  }
  turned_away_.Add();
  return absl::UnavailableError("no Rails process is attached; start hawser-rails");
}

std::vector<std::shared_ptr<Process>> Fleet::List() const {
  const MutexLock lock(mu_);
  return processes_;
}

RailsStats Fleet::Read() const {
  RailsStats stats{.turned_away = turned_away_.Get()};
  stats.arrived = arrived_.Get();
  for (const std::shared_ptr<Process>& process : List()) stats.processes.push_back(process->Read());
  return stats;
}

}  // namespace hawser::rails
