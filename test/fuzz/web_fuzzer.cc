// All that the web listener reads: HTTP requests, WebSocket frames, JSON and origins.

#include "google/protobuf/stubs/logging.h"
#include "test/fuzz/fuzz.h"
#include "test/server/web_model.h"

namespace hawser {
namespace {

// The first byte chooses the reader, and the second how the rest is cut into pieces.
void Check(std::string_view input) {
  if (input.size() < 2) return;
  const google::protobuf::LogSilencer quiet;
  const size_t piece = 1 + static_cast<uint8_t>(input[1]) % 32;
  const std::string_view bytes = input.substr(2);
  switch (static_cast<uint8_t>(input[0]) % 4) {
    case 0:
      return CheckNoDifference(web::DifferenceOfRequestInPieces(bytes, piece));
    case 1:
      return CheckNoDifference(web::DifferenceOfMessagesInPieces(bytes, piece));
    case 2:
      return CheckNoDifference(web::DifferenceFromProtobufsJson(bytes));
    default:
      return CheckNoDifference(web::FaultOfOriginCheck(bytes));
  }
}

}  // namespace
}  // namespace hawser

HAWSER_FUZZ(hawser::Check)
