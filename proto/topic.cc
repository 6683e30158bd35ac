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

bool Overlap(std::string_view one, std::string_view other) {
  Tokens left(one);
  Tokens right(other);
  while (!left.done() && !right.done()) {
    const std::string_view a = left.Next();
    const std::string_view b = right.Next();
    if (a == ">" || b == ">") return true;
    if (a != b && a != "*" && b != "*") return false;
  }
  return left.done() && right.done();
}

std::string_view LiteralPrefix(std::string_view pattern) {
  for (Tokens tokens(pattern); !tokens.done();) {
    const std::string_view token = tokens.Next();
    if (token == "*" || token == ">") return {pattern.data(), token.data()};
  }
  return pattern;
}

std::optional<std::string> NextCandidate(std::string_view pattern, std::string_view name) {
  // Goes past all names that begin as this one does, up to and including a dot.
  const auto past = [&](size_t size) {
    return size == 0 ? std::nullopt
                     : std::optional(std::string(name.substr(0, size - 1)) + char{'.' + 1});
  };
  Tokens wanted(pattern);
  size_t start = 0;  // Of the token in hand.
  for (Tokens tokens(name); !tokens.done();) {
    if (wanted.done()) return past(start);
    const std::string_view want = wanted.Next();
    const std::string_view token = tokens.Next();
    if (want == ">") break;
    if (want != "*" && (token != want || tokens.done() != wanted.done())) {
      std::string target =
          fmt::format("{}{}{}", name.substr(0, start), want, wanted.done() ? "" : ".");
      return name < target ? std::optional(std::move(target)) : past(start);
    }
    start += token.size() + 1;
  }
  return std::string(name) + '\0';
}

}  // namespace hawser
