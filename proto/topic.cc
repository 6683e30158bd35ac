#include "proto/topic.h"

#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

absl::Status ValidateText(std::string_view topic) {
  if (topic.empty()) return absl::InvalidArgumentError("the topic is empty");
  if (topic.size() > kMaxTopicSize) {
    return Error(Code::kInvalidArgument, "topic {} has {} bytes; the limit is {}", Quoted(topic),
                 topic.size(), kMaxTopicSize);
  }
  if (!IsUtf8(topic)) return Error(Code::kInvalidArgument, "topic {} is not UTF-8", Quoted(topic));
  if (HasControlCharacter(topic)) {
    return Error(Code::kInvalidArgument, "topic {} has a control character", Quoted(topic));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateTopic(std::string_view topic) {
  HAWSER_RETURN_IF_ERROR(ValidateText(topic));
  if (HasWildcard(topic)) {
    return Error(Code::kInvalidArgument,
                 "topic {} has a wildcard token (* or >), which only a subscription may have",
                 Quoted(topic));
  }
  return absl::OkStatus();
}

absl::Status ValidatePattern(std::string_view pattern) {
  HAWSER_RETURN_IF_ERROR(ValidateText(pattern));
  for (Tokens tokens(pattern); !tokens.done();) {
    if (tokens.Next() == ">" && !tokens.done()) {
      return Error(Code::kInvalidArgument, "in pattern {}, the wildcard > must be the last token",
                   Quoted(pattern));
    }
  }
  return absl::OkStatus();
}

bool HasWildcard(std::string_view pattern) {
  const size_t size = pattern.size();
  for (size_t i = 0; i < size; ++i) {
    if ((pattern[i] == '*' || pattern[i] == '>') && (i == 0 || pattern[i - 1] == '.') &&
        (i + 1 == size || pattern[i + 1] == '.')) {
      return true;
    }
  }
  return false;
}

bool Covers(std::string_view outer, std::string_view inner) {
  Tokens wide(outer);
  Tokens narrow(inner);
  while (!wide.done() && !narrow.done()) {
    const std::string_view allowed = wide.Next();
    const std::string_view wanted = narrow.Next();
    if (allowed == ">") return true;
    if (wanted == ">" || (allowed != "*" && allowed != wanted)) return false;
  }
  return wide.done() && narrow.done();
}

}  // namespace hawser
