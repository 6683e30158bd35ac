#ifndef HAWSER_SERVER_DISPATCHER_FRAME_H_
#define HAWSER_SERVER_DISPATCHER_FRAME_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "hawser/v1/broker.pb.h"
#include "server/hub/run.h"
#include "server/options.h"

namespace hawser {

// A ClientFrame or a PublishRequest, checked to be valid Protobuf and ready to run.
struct Frame {
  // One command, or if that is null, the next so many publications.
  struct Part {
    std::unique_ptr<v1::Command> command;
    uint32_t commands = 1;
    std::string_view traceparent;  // Not validated. A publication that has one is a part alone.
  };

  // Fail with INVALID_ARGUMENT, or RESOURCE_EXHAUSTED past a limit on frames.
  static absl::StatusOr<Frame> FromClientFrame(Bytes bytes, const Options& limits);
  static absl::StatusOr<Frame> FromPublishRequest(Bytes bytes, const Options& limits);

  // The memory that it holds, roughly.
  size_t footprint() const;
  bool only_publishes() const { return publications.size() == commands; }

  Bytes bytes;
  std::vector<Publication> publications;  // They point into `bytes`.
  std::vector<Part> parts;
  uint32_t commands = 0;
  size_t parsed_size = 0;  // Of the parts' commands.
  size_t entries = 0;      // The params and positions of its joins.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_FRAME_H_
