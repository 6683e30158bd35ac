#ifndef HAWSER_SERVER_CODEC_ACTION_CABLE_PARSE_H_
#define HAWSER_SERVER_CODEC_ACTION_CABLE_PARSE_H_

#include "base/bytes.h"
#include "server/codec/frame.h"

namespace hawser::action_cable {

// Adds a client's text to the frame as a commands::Cable, however malformed: Rails is the judge of
// that. Only with the `extended` protocol does it know of history, and drop a pong.
void ParseCommand(Bytes text, bool extended, Frame& frame);

}  // namespace hawser::action_cable

#endif  // HAWSER_SERVER_CODEC_ACTION_CABLE_PARSE_H_
