#include "test/server/web_model.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "base/logging.h"
#include "base/status.h"
#include "base/text.h"
#include "google/protobuf/util/json_util.h"
#include "google/protobuf/util/message_differencer.h"
#include "server/auth/origin.h"
#include "server/codec/protobuf/json_request.h"
#include "server/listeners/web/message_reader.h"

namespace hawser::web {
namespace {

struct Trickle final : MessageReader::Wire {
  size_t Receive(std::span<char> buffer) override {
    const size_t size = left.copy(buffer.data(), std::min(buffer.size(), allowed));
    left.remove_prefix(size);
    allowed -= size;
    return size;
  }
  void Answer(std::string_view /*bytes*/) override {}

  std::string_view left;
  size_t allowed = 0;
};

}  // namespace

absl::StatusOr<Request> ReadRequest(std::string_view bytes, size_t piece) {
  RequestReader reader;
  for (std::string input; !reader.is_done();) {
    const absl::StatusOr<size_t> taken = reader.Read(input);
    HAWSER_RETURN_IF_ERROR(taken.status());
    input.erase(0, *taken);
    if (*taken > 0 || reader.is_done()) continue;
    if (bytes.empty()) return absl::OutOfRangeError("the request is not whole");
    input += bytes.substr(0, piece);
    bytes.remove_prefix(std::min(piece, bytes.size()));
  }
  return reader.request();
}

std::vector<std::string> ReadMessages(std::string_view bytes, size_t piece) {
  Trickle wire;
  wire.left = bytes;
  MessageReader reader(wire, kMiB);
  const Request upgrade{.headers = {{"host", "localhost"},
                                    {"connection", "upgrade"},
                                    {"upgrade", "websocket"},
                                    {"sec-websocket-version", "13"},
                                    {"sec-websocket-protocol", "test"},
                                    {"sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA=="}}};
  HAWSER_CHECK(reader.Accept(upgrade, "test").ok());
  for (std::vector<std::string> all;; reader.Tick()) {
    const MessageReader::Result result = reader.Read();
    if (const auto* message = std::get_if<Bytes>(&result)) {
      all.emplace_back(message->view());
    } else if (std::holds_alternative<MessageReader::Pending>(result) && !wire.left.empty()) {
      wire.allowed = piece;
    } else {
      const auto* fault = std::get_if<MessageReader::Fault>(&result);
      const bool closed = std::holds_alternative<MessageReader::Closed>(result);
      all.push_back(fault ? std::to_string(fault->close_code) : closed ? "closed" : "pending");
      return all;
    }
  }
}

std::string DifferenceOfRequestInPieces(std::string_view bytes, size_t piece) {
  const absl::StatusOr<Request> whole = ReadRequest(bytes, bytes.size());
  const absl::StatusOr<Request> pieces = ReadRequest(bytes, piece);
  if (whole.ok() == pieces.ok() && (!whole.ok() || *whole == *pieces)) return "";
  return fmt::format("at once: {}; in pieces of {}: {}; {}", whole.status().ToString(), piece,
                     pieces.status().ToString(), Printable(bytes));
}

std::string DifferenceOfMessagesInPieces(std::string_view bytes, size_t piece) {
  std::vector<std::string> whole = ReadMessages(bytes, bytes.size());
  std::vector<std::string> pieces = ReadMessages(bytes, piece);
  for (std::vector<std::string>* each : {&whole, &pieces}) {
    if (each->back() == "1007") each->back() = "1003";  // Text is refused by its first piece.
  }
  if (whole == pieces) return "";
  return fmt::format("{} messages and {} at once; {} and {} in pieces of {}", whole.size() - 1,
                     whole.back(), pieces.size() - 1, pieces.back(), piece);
}

std::string DifferenceFromProtobufsJson(std::string_view json) {
  namespace util = google::protobuf::util;
  const absl::StatusOr<v1::PublishRequest> ours = protobuf::ReadPublishRequest(json, Options());
  v1::PublishRequest theirs;
  if (!ours.ok() || !util::JsonStringToMessage(std::string(json), &theirs).ok() ||
      util::MessageDifferencer::Equals(*ours, theirs)) {
    return "";
  }
  return fmt::format("{} is not {}", ours->ShortDebugString(), theirs.ShortDebugString());
}

std::string FaultOfOriginCheck(std::string_view origin) {
  const std::string host(origin.substr(std::min(origin.size(), sizeof("http://") - 1)));
  if (origin.empty() || !CheckProvenance({origin, host}, {}).ok()) return "";
  const bool is_address =
      host.starts_with('[') || host.find_first_not_of("0123456789.:/") == host.npos;
  const std::string name = host.substr(0, host.find_first_of(":/"));
  return is_address || absl::EqualsIgnoreCase(name, "localhost") ? ""
                                                                 : Printable(origin) + " got in";
}

}  // namespace hawser::web
