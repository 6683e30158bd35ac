#include "server/auth/personal.h"

#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/topic.h"

namespace hawser {

absl::Status ValidateGrant(std::string_view grant) {
  HAWSER_RETURN_IF_ERROR(ValidatePattern(grant));
  for (Tokens tokens(grant); !tokens.done();) {
    if (const std::string_view token = tokens.Next();
        IsPersonal(token) && token != kIdentityToken) {
      return Error(Code::kInvalidArgument, "in {}, {{sub}} must stand alone between dots",
                   Quoted(grant));
    }
  }
  return absl::OkStatus();
}

std::optional<std::string> Personalize(std::string_view grant, std::string_view identity) {
  if (!IsPersonal(grant)) return std::string(grant);
  const std::string token = absl::StrReplaceAll(
      std::string(identity), {{"%", "%25"}, {".", "%2E"}, {"*", "%2A"}, {">", "%3E"}});
  std::string pattern =
      absl::StrReplaceAll(std::string(grant), {{std::string(kIdentityToken), token}});
  if (identity.empty() || !ValidatePattern(pattern).ok()) return std::nullopt;
  return pattern;
}

}  // namespace hawser
