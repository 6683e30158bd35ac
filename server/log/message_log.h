#ifndef HAWSER_SERVER_LOG_MESSAGE_LOG_H_
#define HAWSER_SERVER_LOG_MESSAGE_LOG_H_

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "base/lease.h"
#include "base/string_map.h"
#include "metrics/snapshot.h"
#include "metrics/traffic_meter.h"
#include "proto/position.h"
#include "server/auth/bans.h"
#include "server/codec/past.h"
#include "server/codec/publication.h"

namespace hawser {

class Wakeups;

// Puts each topic's messages in one order, and feeds them to the hub of every broker that wants
// them. It does the same for the members of topics and the presence board. It knows no connections.
//
// Any thread may call it, and no call blocks. What takes time ends in a callback, which runs at
// once or later on the log's own thread, with no lock held. A LogWait is how to wait for those.
class MessageLog {
 public:
  // Consecutive publications on one valid topic. One that has a key is a group alone.
  struct Group {
    std::span<const Publication> publications;
    // Where the first landed. A group that comes with an error is passed over.
    absl::StatusOr<Position> result = Position();
    bool duplicate = false;  // It had landed there before.
  };
  // What it pushes with `wakeups` is written together with the messages.
  using Published = absl::AnyInvocable<void(std::span<const Group> groups, Wakeups& wakeups)>;
  using Done = absl::AnyInvocable<void(const absl::Status&)>;

  // Whose publications they are.
  struct Source {
    std::string_view sender;
    // Calls with the same flow finish in the order made, and flows take turns. A call with none
    // stands alone, and is published whole or not at all wherever the log can do that.
    uint64_t flow = 0;
    size_t held = 0;  // Memory that the caller keeps until it has the outcome.
    // If the publisher numbers its commands: what it says of them, and the first publication's.
    const Numbering* numbering = nullptr;
    uint64_t first_number = 0;
  };

  // How much memory the publishes that await their outcome take.
  enum class Pressure {
    kNone,
    kHigh,  // Bulk publishers should wait.
    kFull,  // Everyone should.
  };

  enum class InOutage { kWait, kFail };

  struct Answers {
    std::vector<std::string> answers;
    uint32_t silent_brokers = 0;  // They got the question, but did not answer in time.
  };
  using Answered = absl::AnyInvocable<void(absl::StatusOr<Answers>)>;
  using Answerer = std::function<std::string(std::string_view question)>;

  struct BusyTopic {
    Position head;
    Traffic traffic;
  };

  virtual ~MessageLog() = default;

  // True if every callback runs before its call returns.
  virtual bool immediate() const = 0;

  // Logs that know of each other's publishes have the same. It is never zero.
  virtual uint64_t id() const = 0;

  // It reads the publications only until it returns.
  virtual void Publish(std::vector<Group> groups, const Source& source, Published done) = 0;
  virtual Pressure pressure() const = 0;
  // Calls back once there is no pressure.
  virtual void AwaitRoom(Done done) = 0;

  // Feeds the hub with a topic or pattern for as long as the lease lives. `done` gets OK once the
  // hub has what was published before this call, as far back as `start` needs and history reaches.
  // That includes the flow's publishes that are still on their way. It is destroyed uncalled if the
  // lease ends first.
  virtual Lease Feed(std::string_view pattern, const Start& start, uint64_t flow,
                     InOutage in_outage, Done done) = 0;

  // REQUIRES: the pattern has been fed, with the start that the query is for.
  virtual std::unique_ptr<PastReader> ReadPast(PastReader::Query query) = 0;

  // Makes someone a member of a topic, for as long as the lease lives.
  virtual Lease AddMember(std::string_view topic, std::string_view member) = 0;
  // Feeds the presence board with a topic's members, for as long as the lease lives.
  virtual Lease FeedMembers(std::string_view topic) = 0;

  // Puts a question to the other brokers, and gives them a few seconds to answer. The log does not
  // look into either.
  virtual void AskOthers(std::string question, Answered done) = 0;
  // Answers their questions until the lease ends, which waits for an answer that is being made.
  // REQUIRES: there is no other such lease.
  virtual Lease AnswerOthers(Answerer answerer) = 0;

  // Keeps a ban beyond this broker's life, and takes it to the other brokers' Bans, ahead of any
  // later question. If that fails, it is done when the outage is over.
  virtual void StoreBan(Ban ban, Done done) = 0;

  // Leaves a report on this broker for the others, in place of the last. The log does not look into
  // it.
  virtual void Report(std::string report) = 0;
  // Those of the other brokers that are alive, a few seconds old at most.
  virtual std::vector<std::string> ReadReports() const = 0;

  // The topics that this broker publishes the most to, if its hub may not have them.
  virtual StringMap<BusyTopic> ReadBusyTopics() const = 0;

  // UNAVAILABLE, with the cause, during an outage that leaves no topic working.
  virtual absl::Status health() const = 0;
  virtual BackplaneStats Read() const = 0;
  virtual ReceiptStats ReadReceipts() const = 0;
};

// For publishers that cannot be made to wait: fails if the log is full or in an outage.
absl::Status CheckRoomIn(const MessageLog& log);

}  // namespace hawser

#endif  // HAWSER_SERVER_LOG_MESSAGE_LOG_H_
