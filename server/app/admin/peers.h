#ifndef HAWSER_SERVER_APP_ADMIN_PEERS_H_
#define HAWSER_SERVER_APP_ADMIN_PEERS_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "base/lease.h"
#include "base/mutex.h"
#include "hawser/v1/admin.pb.h"
#include "server/log/message_log.h"

namespace hawser::admin {

// The other brokers that share the message log, as operators deal with them. Any thread may call
// it.
class Peers {
 public:
  // A question is this letter, and then the admin service's request.
  enum class Subject : char { kBan = 'b', kDisconnect = 'd', kResizePool = 'p' };

  explicit Peers(MessageLog& log);

  // Waits for their answers, a few seconds at most.
  absl::StatusOr<MessageLog::Answers> Ask(Subject subject,
                                          const google::protobuf::Message& request);
  // Answers their questions on that subject until the lease ends.
  Lease Answer(Subject subject, MessageLog::Answerer answerer) ABSL_LOCKS_EXCLUDED(mu_);

  // Shows the others this broker's state.
  void Report(const v1::BrokerInfo& own) { log_.Report(own.SerializeAsString()); }
  // Lists all of them, and this broker too.
  void List(const v1::BrokerInfo& own, v1::Stats& stats) const;

 private:
  std::string Route(std::string_view question) ABSL_LOCKS_EXCLUDED(mu_);

  MessageLog& log_;
  Mutex mu_;  // Held while an answerer runs.
  std::map<Subject, MessageLog::Answerer> answerers_ ABSL_GUARDED_BY(mu_);
  const Lease answering_;
};

}  // namespace hawser::admin

#endif  // HAWSER_SERVER_APP_ADMIN_PEERS_H_
