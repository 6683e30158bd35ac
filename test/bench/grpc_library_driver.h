#ifndef HAWSER_TEST_BENCH_GRPC_LIBRARY_DRIVER_H_
#define HAWSER_TEST_BENCH_GRPC_LIBRARY_DRIVER_H_

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "grpcpp/generic/generic_stub.h"
#include "test/bench/driver.h"
#include "test/bench/frames.h"

namespace hawser::bench {

// Carries the frames of Broker.Open through the gRPC library, as most clients do.
class GrpcLibraryDriver : public Driver {
 public:
  explicit GrpcLibraryDriver(PortOf port_of) : port_of_(std::move(port_of)) {}

  void Connect(size_t count) final;
  void Poll(Time deadline) final;

 protected:
  virtual void OnFrame(size_t connection, std::string_view frame) = 0;
  Frames& Outgoing(size_t connection);

 private:
  enum Operation { kStarted = 1, kRead, kWritten };

  struct Stream {
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call;
    grpc::ByteBuffer incoming;
    Frames outgoing;
    bool writing = true;  // Until it has started.
  };

  static void* Tag(size_t connection, Operation operation) {
    return reinterpret_cast<void*>(4 * connection + operation);
  }

  void Write(size_t connection);
  void Handle(size_t connection, Operation operation);

  const PortOf port_of_;
  grpc::CompletionQueue queue_;
  std::deque<Stream> streams_;
  std::vector<size_t> dirty_;
  std::vector<grpc::Slice> slices_;
  std::string frame_;
};

}  // namespace hawser::bench

#endif  // HAWSER_TEST_BENCH_GRPC_LIBRARY_DRIVER_H_
