#ifndef HAWSER_SERVER_TRANSPORT_STREAM_H_
#define HAWSER_SERVER_TRANSPORT_STREAM_H_

#include <memory>

#include "server/outbox/outbox.h"
#include "server/transport/io_loop.h"
#include "server/transport/services.h"

namespace hawser {

class Connection;

// One Broker.Open call: it reads frames into a Connection and writes out that connection's outbox,
// with at most one read and one write in flight. It runs no handler and never blocks.
class Stream final : public Call, private Outbox::Writer {
 public:
  Stream(Services& services, IoLoop& loop) : services_(services), loop_(loop) {}

  void Await() override;
  void Tick(Time now) override;

 private:
  void OnStarted(bool ok);
  void OnRead(bool ok);
  void OnTurn();
  void OnWritten(bool ok);

  // Starts whatever can be started now.
  void Attend() override;
  void WriteNext();
  void Write(const grpc::ByteBuffer& frame);
  // Counts that much more of the write in flight against the socket.
  void Hold(size_t bytes);
  // Lets go of the connection, which nothing more can be sent to.
  void Release();

  Services& services_;
  IoLoop& loop_;
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
  std::shared_ptr<Connection> connection_;  // Null before the call starts, and once released.
  std::shared_ptr<SocketAccount> socket_;

  grpc::ByteBuffer incoming_;
  bool reading_ = false;
  bool writing_ = false;
  bool awaiting_turn_ = false;
  bool ending_ = false;
  // Of the write in flight.
  uint64_t messages_ = 0;
  Time oldest_message_;
  size_t held_ = 0;      // What Hold has counted.
  size_t copied_ = 0;    // Small parcels.
  size_t lent_ = 0;      // Large parcels, which their outbox keeps charged unless it is cut.
  size_t replayed_ = 0;  // Large parcels that are history's, unless it has moved on.

  Operation started_{this, [this](bool ok) { OnStarted(ok); }};
  Operation read_{this, [this](bool ok) { OnRead(ok); }};
  Operation turn_{this, [this](bool /*ok*/) { OnTurn(); }};
  Operation written_{this, [this](bool ok) { OnWritten(ok); }};
  Operation over_{this, [this](bool /*ok*/) { Release(); }};
  Operation finished_{this, [this](bool /*ok*/) { Release(); }};
};

}  // namespace hawser

#endif  // HAWSER_SERVER_TRANSPORT_STREAM_H_
