#ifndef HAWSER_SERVER_CODEC_PUBLISH_OUTCOME_H_
#define HAWSER_SERVER_CODEC_PUBLISH_OUTCOME_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "proto/position.h"

namespace hawser {

// The answer to a publish without a stream.
struct PublishOutcome {
  struct Failure {
    absl::Status cause;
    std::vector<uint32_t> indexes;
  };

  std::vector<Position> positions;  // One for each publication, and empty for one that failed.
  std::vector<Failure> failures;
  std::vector<uint32_t> duplicates;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_PUBLISH_OUTCOME_H_
