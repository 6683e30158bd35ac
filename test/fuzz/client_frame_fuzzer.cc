// The broker's scanner of ClientFrames and PublishRequests, against Protobuf's own parser.

#include "google/protobuf/stubs/logging.h"
#include "test/fuzz/fuzz.h"
#include "test/server/frame_model.h"

namespace hawser {
namespace {

void Check(std::string_view input) {
  const google::protobuf::LogSilencer quiet;
  const std::string bytes(input);
  CheckNoDifference(DifferenceFromProtobuf<v1::ClientFrame>(bytes));
  CheckNoDifference(DifferenceFromProtobuf<v1::PublishRequest>(bytes));
}

}  // namespace
}  // namespace hawser

HAWSER_FUZZ(hawser::Check)
