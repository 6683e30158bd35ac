#ifndef HAWSER_SERVER_AUTH_GRANT_RULE_H_
#define HAWSER_SERVER_AUTH_GRANT_RULE_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "server/auth/token.h"

// The values of --grant, which let a provider's own claims stand for Hawser's:
//
//   publish PATTERN | subscribe PATTERN | channel NAME   [if CLAIM=VALUE]
//   admin if CLAIM=VALUE
namespace hawser {

absl::Status ValidateGrantRule(std::string_view rule);

// Adds to `claims` what the rules give that token. A provider may use the claim `admin` for an
// application of its own, so where a rule says who the operators are, a provider's claim is void.
// REQUIRES: the rules are valid.
void ApplyGrantRules(std::span<const std::string> rules, const Token& token, bool from_provider,
                     Claims& claims);

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_GRANT_RULE_H_
