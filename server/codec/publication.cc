#include "server/codec/publication.h"

#include "base/status.h"
#include "base/text.h"
#include "hawser/v1/broker.pb.h"
#include "server/limits.h"

namespace hawser {

absl::Status SetHeaders(const std::map<std::string, std::string>& headers, std::string& storage,
                        Publication& publication) {
  v1::Publication only_headers;
  for (const auto& [name, value] : headers) {
    if (!IsUtf8(name) || !IsUtf8(value)) {
      return Error(Code::kInvalidArgument, "header {} is not UTF-8", Quoted(name));
    }
    publication.size += name.size() + value.size();
    (*only_headers.mutable_headers())[name] = value;
  }
  storage = only_headers.SerializeAsString();
  publication.headers = storage;
  publication.header_count = static_cast<uint32_t>(headers.size());
  return absl::OkStatus();
}

absl::Status CheckFit(const Publication& publication, const Options& limits) {
  if (Fits(publication, limits)) return absl::OkStatus();
  HAWSER_RETURN_IF_ERROR(CheckDataSize(publication.size, limits));
  return Limit("max-headers")
      .Exceeded("the message has {} headers; the limit is {}", publication.header_count,
                limits.max_headers);
}

absl::Status CheckDataSize(size_t size, const Options& limits) {
  if (size <= limits.max_message_size) return absl::OkStatus();
  return Limit("max-message-size")
      .Exceeded("the message has {} bytes; the limit is {}", size, limits.max_message_size);
}

}  // namespace hawser
