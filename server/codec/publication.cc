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

absl::Status Numbering::Validate() const {
  constexpr size_t kPublisherSize = 16;
  constexpr int64_t kLimit = int64_t{1} << 52;  // Redis's scripts count in doubles.
  if (publisher.size() == kPublisherSize && stream > 0 && first > 0 && first < kLimit &&
      unanswered <= first && first_sent >= 0 && first_sent < kLimit) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "a frame's numbering needs a publisher of 16 bytes, a stream from 1, a first number from 1 "
      "to "
      "2^52 that is not below unanswered, and no time before 1970");
}

absl::Status CheckKey(std::string_view key) {
  if (key.size() <= kMaxKeySize) return absl::OkStatus();
  return Error(Code::kInvalidArgument, "the idempotency key has {} bytes; the limit is {}",
               key.size(), kMaxKeySize);
}

absl::Status CheckFit(const Publication& publication, const Options& limits) {
  if (Fits(publication, limits)) return absl::OkStatus();
  HAWSER_RETURN_IF_ERROR(CheckKey(publication.key));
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
