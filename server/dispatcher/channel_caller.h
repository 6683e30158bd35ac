#ifndef HAWSER_SERVER_DISPATCHER_CHANNEL_CALLER_H_
#define HAWSER_SERVER_DISPATCHER_CHANNEL_CALLER_H_

#include <memory>
#include <utility>

#include "server/channel/caller.h"
#include "server/dispatcher/own_parts.h"
#include "server/dispatcher/shared_parts.h"
#include "server/dispatcher/subscriptions.h"

namespace hawser {

// A connection as its channel instances see it. The session owns it.
class ChannelCaller final : public Caller {
 public:
  ChannelCaller(const SharedParts& shared, const OwnParts& own, Subscriptions& subscriptions);

  uint64_t id() const override { return admission_.id(); }
  const std::string& identity() const override { return admission_.identity(); }
  std::shared_ptr<Caller> Share() override { return agenda_.Share<Caller>(*this); }
  Charge NewCharge() override { return Charge(account_); }

  void Send(Event event) override { outbox_.Send(std::move(event)); }
  absl::StatusOr<Lease> PrepareStream(const StringSet& streams, const Stream& stream,
                                      LogWait::Ticket ticket) override;
  absl::Status StartStream(StringSet& streams, const Stream& stream, Lease prepared) override;
  bool StopStream(StringSet& streams, std::string_view topic) override {
    return subscriber_.Remove(streams, topic);
  }

  LogWait::Ticket NewTicket(size_t bytes) override { return agenda_.NewTicket(bytes); }
  void Post(StepKind& kind, absl::AnyInvocable<void()> run) override;
  void PostAside(Job::Step step, absl::AnyInvocable<void()> run) override {
    agenda_.PostAside(step, std::move(run));
  }

  void Expel(Ending ending) override { life_.End(Phase::kExpelled, std::move(ending)); }
  bool wants_ticks() const override {
    return life_.phase() < Phase::kAbandoned && registry_.accepting();
  }
  bool AwaitAbandonment(Duration patience) const override {
    return life_.AwaitAbandonment(patience);
  }

 private:
  const Registry& registry_;
  Outcomes& outcomes_;
  Outbox& outbox_;
  const std::shared_ptr<Budget::Account> account_;
  const Admission& admission_;
  Agenda& agenda_;
  Subscriber& subscriber_;
  Life& life_;
  Subscriptions& subscriptions_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_CHANNEL_CALLER_H_
