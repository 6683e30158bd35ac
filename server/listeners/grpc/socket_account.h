#ifndef HAWSER_SERVER_LISTENERS_GRPC_SOCKET_ACCOUNT_H_
#define HAWSER_SERVER_LISTENERS_GRPC_SOCKET_ACCOUNT_H_

#include <cstdint>

#include "base/clock.h"
#include "base/socket.h"
#include "metrics/instruments.h"

namespace hawser {

// An estimate of the memory that gRPC holds for one client's socket, which gRPC does not tell. The
// kernel knows how much gRPC has read, and the socket's calls say how much of that reached them;
// the rest is still in gRPC's buffers. The calls and the SocketGuard share it.
class SocketAccount {
 public:
  // The socket belongs to gRPC, which closes it without a word.
  explicit SocketAccount(const Descriptor& socket);

  // For the calls, on any thread. Each allows generously for what HTTP/2 and TLS add to it.

  void Called(size_t metadata_size) {
    called_.Set(true);
    Passed(metadata_size + 1024);
  }
  void Received(size_t size) { Passed(size + size / 64 + 64); }
  void Sent(size_t size) { Passed(size / 64 + 128); }  // The client answers with flow control.
  // By the kernel's count. It is only a hint, since the descriptor may be another's by now.
  uint64_t BytesArrived() const;
  Gauge writing;  // Bytes of the writes in flight that no other budget counts.
  Gauge health_watches;

  // For the guard's thread alone.

  // Returns the bytes held now, or a negative number once the socket is gone.
  int64_t Measure(Time now);
  // Makes gRPC drop the socket, and all that it holds for it.
  void Sever() const;

  // True if it came after `time`, and has not made a call yet.
  bool IsNewcomer(Time time) const { return accepted_ > time && !called_.Get(); }

 private:
  void Passed(size_t size) { passed_.Add(static_cast<int64_t>(size)); }

  const int descriptor_;
  const uint64_t cookie_;  // Tells this socket from a later one with the same descriptor.
  const Time accepted_ = Clock::now();
  Cell<bool> called_;
  Gauge passed_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_SOCKET_ACCOUNT_H_
