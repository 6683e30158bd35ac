#ifndef HAWSER_SERVER_LISTENERS_GRPC_HARDENING_H_
#define HAWSER_SERVER_LISTENERS_GRPC_HARDENING_H_

#include "base/socket.h"
#include "grpcpp/server_builder.h"
#include "server/options.h"

namespace hawser {

// Sets what every listener needs against peers that are dead, idle or greedy. `memory` is for
// its sockets and their buffers.
void Harden(grpc::ServerBuilder& builder, const Descriptor& listener, const Options& options,
            size_t memory, int extra_threads = 0);

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_HARDENING_H_
