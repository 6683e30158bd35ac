#ifndef HAWSER_SERVER_CODEC_ENDING_H_
#define HAWSER_SERVER_CODEC_ENDING_H_

#include <array>
#include <string_view>

#include "absl/status/status.h"

namespace hawser {

enum class CloseReason {
  kClientClosed,  // Also a peer that vanished: gRPC does not tell the two apart.
  kShutdown,
  kSlowSubscriber,
  kBadFrame,
  kRejected,
  kKicked,
  kTokenExpired,
  kOverloaded,
};

// The values of hawser_disconnects_total's label and of Goodbye.cause, by CloseReason.
inline constexpr std::array<std::string_view, 8> kCloseReasonNames = {
    "client_closed", "shutdown", "slow_subscriber", "bad_frame",
    "rejected",      "kicked",   "token_expired",   "overloaded"};

// Why a connection ends. The client gets it as a Goodbye and as the stream's status.
struct Ending {
  CloseReason reason = CloseReason::kClientClosed;
  absl::Status status;
  bool reconnect = false;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_ENDING_H_
