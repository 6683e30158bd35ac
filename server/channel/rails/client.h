#ifndef HAWSER_SERVER_CHANNEL_RAILS_CLIENT_H_
#define HAWSER_SERVER_CHANNEL_RAILS_CLIENT_H_

#include <memory>
#include <string>

#include "server/channel/rails/line.h"
#include "server/channel/rails/sequence.h"
#include "server/channel/rails/streams.h"
#include "server/channel/rails/ticks.h"
#include "server/dispatcher/delegate.h"

namespace hawser::rails {

// One Action Cable client, whose Connection and Channel objects live in a Rails process. It makes a
// call of each thing that happens to the connection, and carries out what Rails does for it.
class Client final : public Delegate {
 public:
  Client(const SharedParts& shared, const OwnParts& own, std::shared_ptr<ReadyList> ready_list,
         std::shared_ptr<Process> process, v1::RailsCall::Open open);

  // Charges for itself, and for the handshake while that waits. It is called first.
  absl::Status Reserve() { return charge_.Resize(sizeof(Client) + open_->SpaceUsedLong()); }

  Job::Step StepOfAdmission() const override;
  absl::StatusOr<std::string> Admit() override;
  Job::Step StepOf(std::span<const Frame::Part> parts) const override;
  void Run(std::span<const Frame::Part> parts, const Attempt& attempt) override;
  void Close() override;

  // For its process, on any thread. The caller must keep the connection alive.
  void Take(v1::RailsEffect effect);
  Line& line() { return line_; }

 private:
  Line::Answer Ask(std::span<const Frame::Part> parts);
  // For a command that asks for history.
  Line::Answer AskAndResume(std::span<const Frame::Part> parts);
  void Apply(v1::RailsEffect& effect);
  void Transmit(std::string frame);
  void Broadcast(const v1::RailsEffect::Broadcast& broadcast);

  Outbox& outbox_;
  Broadcaster& broadcaster_;
  Line line_;
  std::unique_ptr<v1::RailsCall::Open> open_;  // Until Rails has been sent it.
  Charge charge_;
  // Of the last step, and how long that took for each command.
  const StepKind* last_kind_ = nullptr;
  Duration last_pace_{};
  Sequence sequence_;
  Streams streams_;
  Ticks ticks_;
};

}  // namespace hawser::rails

#endif  // HAWSER_SERVER_CHANNEL_RAILS_CLIENT_H_
