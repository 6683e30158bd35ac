#ifndef HAWSER_SERVER_CHANNEL_RAILS_STREAMS_H_
#define HAWSER_SERVER_CHANNEL_RAILS_STREAMS_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/channel/rails/line.h"
#include "server/channel/rails/sequence.h"
#include "server/channel/rails/tap.h"

namespace hawser::rails {

// What one client's channels have started with `stream_from`. A plain stream goes from the hub to
// the client's outbox, and never enters Ruby. Any other goes to the tap. The client owns it, and
// only its sequence calls it.
class Streams {
 public:
  // It keeps its arguments.
  Streams(const SharedParts& shared, const OwnParts& own, std::shared_ptr<ReadyList> ready_list,
          Line& line, Sequence& sequence);

  // Holds the sequence until the stream is live.
  void Start(const v1::RailsEffect::Stream& spec);
  void Stop(uint64_t id);
  void StopAll();

  // These two go around a command that asks for history, which must outlive them. The plain
  // streams that it starts wait until Resume, so that their past follows the confirmation.
  void Expect(const commands::Cable& command) { resuming_ = &command; }
  void Resume();

 private:
  struct Stream {
    explicit Stream(std::shared_ptr<Budget::Account> account) : charge(std::move(account)) {}

    std::string topic;
    std::string identifier;                   // If it is plain.
    std::shared_ptr<Tap::Listener> listener;  // If it is not.
    Subscriber::Holdings holdings;            // Its topic, while that flows.
    Charge charge;
  };

  struct Opening {
    Stream* stream;
    hawser::Start start;
    Lease fed;
  };

  // Nothing if the client has said nothing that applies to this stream.
  std::optional<hawser::Start> PastOf(const Stream& stream) const;
  // Has the message log feed them, and then adds them. `then` learns if all have begun as asked.
  void Open(std::vector<Opening> openings, absl::AnyInvocable<void(bool as_asked)> then);
  // Returns false if it had to begin from now instead.
  bool Add(const Opening& opening);
  void Remove(Stream& stream);
  Subscriptions& SubscriptionsFor(const Stream& stream);

  const SharedParts& shared_;
  const OwnParts own_;
  const std::shared_ptr<ReadyList> ready_list_;
  Line& line_;
  Sequence& sequence_;
  Subscriptions plain_;
  std::map<uint64_t, Stream> by_id_;
  std::unique_ptr<Tap> tap_;  // Null until it is needed.
  const commands::Cable* resuming_ = nullptr;
  std::vector<uint64_t> started_;  // By that command.
};

}  // namespace hawser::rails

#endif  // HAWSER_SERVER_CHANNEL_RAILS_STREAMS_H_
