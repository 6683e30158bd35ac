#include "server/outbox/outbox.h"

#include <algorithm>
#include <utility>

#include "server/limits.h"

namespace hawser {

Outbox::Outbox(std::shared_ptr<ReadyList> ready_list, Backlog& backlog, size_t max_pending)
    : ready_list_(std::move(ready_list)), backlog_(backlog), max_pending_(max_pending) {
  backlog_.Add(*this);
}

Outbox::~Outbox() {
  backlog_.Remove(*this);
  Discard();
}

void Outbox::Push(const std::shared_ptr<const Parcel>& parcel, Wakeups& wakeups) {
  const MutexLock lock(mu_);
  if (cut_ || finished_) return;
  if (pending_.Get() > max_pending_) {
    EndLocked({CloseReason::kSlowSubscriber,
               Limit("max-pending")
                   .Exceeded("slow subscriber: more than {} is waiting to be sent; read faster, "
                             "and resume from the last position",
                             FormatSize(static_cast<double>(max_pending_))),
               true},
              wakeups);
    return;
  }
  Append(parcel);
  wakeups.ShedAfterwards(backlog_);
  if (!awake_) WakeLocked(wakeups);
}

void Outbox::Send(Event event, Wakeups& wakeups) {
  Push(std::make_shared<Parcel>(std::move(event), backlog_), wakeups);
}

void Outbox::Send(Event event) {
  Wakeups wakeups;
  Send(std::move(event), wakeups);
}

void Outbox::Wake(Wakeups& wakeups) {
  const MutexLock lock(mu_);
  WakeLocked(wakeups);
}

void Outbox::End(Ending ending) {
  Wakeups wakeups;
  const MutexLock lock(mu_);
  EndLocked(std::move(ending), wakeups);
}

void Outbox::SayGoodbye(uint64_t last_sequence) {
  Wakeups wakeups;
  const MutexLock lock(mu_);
  if (finished_) return;
  if (!detached_ && ending_->reason != CloseReason::kClientClosed) {
    Append(std::make_shared<Parcel>(events::Goodbye{*ending_, last_sequence}, backlog_,
                                    Parcel::kFree));
  }
  finished_ = true;
  WakeLocked(wakeups);
}

Ending Outbox::ending() const {
  const MutexLock lock(mu_);
  return ending_.value_or(Ending());
}

size_t Outbox::room(size_t frame_size) const {
  const MutexLock lock(mu_);
  return cut_ ? 0 : frame_size - std::min(queued_bytes_, frame_size);
}

void Outbox::Detach() {
  writer_ = nullptr;
  const MutexLock lock(mu_);
  detached_ = true;
  if (!ending_) ending_.emplace();
  Discard();
}

Outbox::State Outbox::state() const {
  const MutexLock lock(mu_);
  return StateLocked();
}

Outbox::State Outbox::Take(Parcels& frame, size_t frame_size) {
  const MutexLock lock(mu_);
  pending_.Set(pending_.Get() - std::exchange(in_flight_, 0));
  lent_.clear();
  size_t size = 0;
  while (!queue_.empty() && (size == 0 || size + queue_.front()->size() <= frame_size)) {
    size += queue_.front()->size();
    in_flight_ += queue_.front()->weight();
    if (queue_.front()->large()) lent_.push_back(queue_.front());
    if (frame.emplace_back(queue_.Pop())->interlude() != nullptr) break;
  }
  queued_bytes_ -= size;
  awake_ = size > 0;
  ChargeQueue();
  return StateLocked();
}

void Outbox::Append(std::shared_ptr<const Parcel> parcel) {
  queued_bytes_ += parcel->size();
  pending_.Set(pending_.Get() + parcel->weight());
  queue_.Push(std::move(parcel));
  ChargeQueue();
}

void Outbox::EndLocked(Ending ending, Wakeups& wakeups) {
  const bool slow = ending.reason == CloseReason::kSlowSubscriber;
  if (slow) Discard();
  if (!ending_ || ending_->reason == CloseReason::kClientClosed) ending_ = std::move(ending);
  WakeLocked(wakeups);
}

void Outbox::WakeLocked(Wakeups& wakeups) {
  if (detached_) return;
  awake_ = true;
  wakeups.Add(ready_list_, shared_from_this());
}

void Outbox::Discard() {
  cut_ = true;
  queue_.Clear();
  lent_.clear();
  queued_bytes_ = in_flight_ = 0;
  pending_.Set(0);
  ChargeQueue();
}

// With many small messages for many subscribers, the references outweigh the shared bytes. A short
// queue keeps its slots when it drains, and is part of what any connection costs.
void Outbox::ChargeQueue() {
  constexpr size_t kFreeSlots = 128;
  const size_t slots = queue_.capacity() > kFreeSlots ? queue_.capacity() : 0;
  if (slots == charged_slots_) return;
  backlog_.Charge(static_cast<int64_t>((slots - charged_slots_) * sizeof(queue_.front())));
  charged_slots_ = slots;
}

Outbox::State Outbox::StateLocked() const {
  return {.ending = ending_.has_value(),
          .cut = cut_,
          .empty = queue_.empty(),
          .finished = finished_ && queue_.empty()};
}

}  // namespace hawser
