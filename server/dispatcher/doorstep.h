#ifndef HAWSER_SERVER_DISPATCHER_DOORSTEP_H_
#define HAWSER_SERVER_DISPATCHER_DOORSTEP_H_

#include <memory>
#include <optional>
#include <utility>

#include "server/budget/budget.h"
#include "server/channel/handshake.h"
#include "server/codec/frame.h"

namespace hawser {

// Where a new client puts its token. A browser cannot set a WebSocket's headers.
enum class TokenIn { kMetadata, kMetadataOrFirstCommand };

// What a connection keeps if it is read before it is admitted, until it is. First the handshake
// waits here for a frame, and then the frame waits for the admission. Only the I/O thread touches
// it.
struct Doorstep {
  Doorstep(Handshake handshake, std::shared_ptr<Budget::Account> account)
      : handshake(std::move(handshake)), charge(std::move(account)) {}

  std::optional<Handshake> handshake;  // Until the admission starts.
  std::optional<Frame> frame;
  Charge charge;  // For the frame.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_DOORSTEP_H_
