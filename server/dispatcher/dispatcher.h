#ifndef HAWSER_SERVER_DISPATCHER_DISPATCHER_H_
#define HAWSER_SERVER_DISPATCHER_DISPATCHER_H_

#include <memory>
#include <utility>

#include "server/channel/handshake.h"
#include "server/dispatcher/connection.h"
#include "server/dispatcher/shared_parts.h"
#include "server/dispatcher/unary_publisher.h"

namespace hawser {

// The way into the core for every listener. All that comes in here becomes jobs on the executor.
// Any thread may call it.
class Dispatcher {
 public:
  explicit Dispatcher(const SharedParts& parts) : parts_(parts), unary_(parts) {}

  // For a new stream, whose I/O thread has that list. A client that is refused gets a connection
  // too, which sends it the Goodbye.
  std::shared_ptr<Connection> Connect(Handshake handshake, std::shared_ptr<ReadyList> ready_list,
                                      TokenIn token_in = TokenIn::kMetadata) {
    auto connection = std::make_shared<Connection>(parts_, handshake.peer, std::move(ready_list));
    connection->Open(std::move(handshake), token_in);
    return connection;
  }

  // The same for a client that is an application's to admit and to serve.
  std::shared_ptr<Connection> Connect(std::string peer, std::shared_ptr<ReadyList> ready_list,
                                      Delegate::Make make_delegate) {
    auto connection = std::make_shared<Connection>(parts_, std::move(peer), std::move(ready_list));
    connection->Open(parts_, make_delegate);
    return connection;
  }

  // For a publish that comes without a stream.
  void Publish(Handshake handshake, UnaryPublisher::Parse parse, UnaryPublisher::Respond respond) {
    unary_.Publish(std::move(handshake), parse, std::move(respond));
  }

  // False once the broker is shutting down.
  bool accepting() const { return parts_.registry.accepting(); }

 private:
  const SharedParts parts_;
  UnaryPublisher unary_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_DISPATCHER_H_
