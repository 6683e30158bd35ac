#ifndef HAWSER_SERVER_CODEC_ACTION_CABLE_RECORDS_H_
#define HAWSER_SERVER_CODEC_ACTION_CABLE_RECORDS_H_

#include <string>
#include <string_view>

#include "server/codec/encoding.h"

namespace hawser::action_cable {

// An Action Cable frame names the subscription that it is for, so clients cannot share its bytes.
// What they share is a record: the event, checked and laid out so that a Transcriber has only to
// copy. A record is some of these Protobuf fields, in this order, and the first says what it is.
enum RecordField : uint8_t {
  kFrame = 1,  // Alone: a whole frame.
  // A run: its topic, its epoch and the offset of its first message. Then each one's payload, which
  // is empty if it is not JSON.
  kRunTopic,
  kEpoch,
  kFirstOffset,
  kPayload,
  // A subscription's identifier, in JSON. With the next, a stream has started or stopped.
  kIdentifier,
  kStarted,
  kStopped,
  kStartsAfter,
  kReplaysTo,
  kResumedAll,
  kGapTopic,
  kGapOffset,
};

// Renders each event as a record, or as nothing.
const Encoding& Records();

// A JSON string.
std::string Quote(std::string_view text);

}  // namespace hawser::action_cable

#endif  // HAWSER_SERVER_CODEC_ACTION_CABLE_RECORDS_H_
