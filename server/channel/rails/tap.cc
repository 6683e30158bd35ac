#include "server/channel/rails/tap.h"

#include <utility>

namespace hawser::rails {

// It is its own writer, because the ready list may keep it for longer than the tap lives.
class Tap::Inbox final : public Outbox, private Outbox::Writer {
 public:
  Inbox(std::shared_ptr<ReadyList> ready_list, const SharedParts& shared, std::weak_ptr<Tap> tap)
      : Outbox(std::move(ready_list), shared.backlog, shared.options->max_pending),
        tap_(std::move(tap)) {
    Attach(*this);
  }

 private:
  void OnWake() override {
    if (const std::shared_ptr<Tap> tap = tap_.lock()) tap->OnWake();
  }

  const std::weak_ptr<Tap> tap_;
};

// A run, with a step for each of its messages and listeners.
class Tap::DeliveryJob final : public Job {
 public:
  // The backlog is charged for the parcel, however many clients share it.
  DeliveryJob(std::shared_ptr<Tap> tap, std::shared_ptr<const Parcel> parcel,
              std::vector<std::string_view> messages,
              std::vector<std::weak_ptr<Listener>> listeners)
      : Job(messages.size() * listeners.size(),
            sizeof(DeliveryJob) + sizeof(std::string_view) * messages.capacity() +
                sizeof(std::weak_ptr<Listener>) * listeners.capacity()),
        tap_(std::move(tap)),
        parcel_(std::move(parcel)),
        messages_(std::move(messages)),
        listeners_(std::move(listeners)) {
    tap_->queued_ += parcel_->size();
  }

  ~DeliveryJob() override {
    Wakeups wakeups;
    if ((tap_->queued_ -= parcel_->size()) == 0) tap_->inbox_->Wake(wakeups);
  }

  Step Next() override {
    listener_ = tap_->line_.open() ? listeners_[next_ / messages_.size()].lock() : nullptr;
    return listener_ != nullptr ? tap_->line_.StepOf(listener_->kind)
                                : Step{&tap_->skip_, left_for_listener()};
  }

  bool Run(Time /*now*/) override {
    if (listener_ == nullptr) return (next_ += left_for_listener()) == commands();
    v1::RailsCall call;
    call.mutable_delivery()->set_stream(listener_->id);
    call.mutable_delivery()->set_data(std::string(messages_[next_ % messages_.size()]));
    tap_->line_.CallAndRecord(std::move(call), std::exchange(listener_, nullptr)->kind, arrived_);
    return ++next_ == commands();
  }

 private:
  uint32_t left_for_listener() const { return messages_.size() - next_ % messages_.size(); }

  const std::shared_ptr<Tap> tap_;
  const std::shared_ptr<const Parcel> parcel_;
  const std::vector<std::string_view> messages_;
  const std::vector<std::weak_ptr<Listener>> listeners_;
  const Time arrived_ = Clock::now();
  uint32_t next_ = 0;
  std::shared_ptr<Listener> listener_;  // Of the next step, unless that is skipped.
};

Tap::Tap(const SharedParts& shared, const OwnParts& own, std::shared_ptr<ReadyList> ready_list,
         Line& line)
    : line_(line),
      skip_(shared.built_ins.close),
      inbox_(std::make_shared<Inbox>(std::move(ready_list), shared, own.agenda.Share(*this))),
      subscriber_(shared.hub, *inbox_),
      subscriptions_(shared, own.admission, *inbox_, subscriber_, own.account) {}

void Tap::Listen(std::string_view topic, const std::shared_ptr<Listener>& listener,
                 Position after) {
  const MutexLock lock(mu_);
  routes_[topic].push_back({listener, after});
}

void Tap::Prune(std::string_view topic) {
  const MutexLock lock(mu_);
  std::vector<Route>& routes = routes_[topic];
  std::erase_if(routes, [](const Route& route) { return route.listener.expired(); });
  if (routes.empty()) routes_.erase(topic);
  Shrink(routes_);
}

// Messages that do not fit in the queue wait in the inbox, up to --max-pending. The last job that
// ends then wakes it.
void Tap::OnWake() {
  constexpr size_t kMostQueued = 256 * kKiB;
  Parcels parcels;
  do {
    parcels.clear();
    if (inbox_->state().cut) return line_.Expel(inbox_->ending());
    if (queued_ >= (line_.agenda().queue().paused() ? 1 : kMostQueued)) return;
    inbox_->Take(parcels, kMostQueued / 4);
    for (const auto& parcel : parcels) {
      if (!line_.open()) break;
      parcel->run() != nullptr ? Deliver(parcel) : line_.Expel(MissedEnding());
    }
  } while (!parcels.empty());
}

void Tap::Deliver(const std::shared_ptr<const Parcel>& parcel) {
  std::vector<std::string_view> messages;
  Position last;
  parcel->run()->ForEach([&](const Run::Message& message) {
    messages.push_back(message.data);
    last = message.position;
  });
  std::vector<std::weak_ptr<Listener>> listeners;
  {
    const MutexLock lock(mu_);
    const auto found = routes_.find(parcel->topic());
    if (found == routes_.end()) return;
    for (const auto& [listener, after] : found->second) {
      if (last.epoch != after.epoch || last.offset > after.offset) listeners.push_back(listener);
    }
  }
  if (listeners.empty()) return;
  Agenda& agenda = line_.agenda();
  agenda.Submit(std::make_unique<DeliveryJob>(agenda.Share(*this), parcel, std::move(messages),
                                              std::move(listeners)));
}

}  // namespace hawser::rails
