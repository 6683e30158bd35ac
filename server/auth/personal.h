#ifndef HAWSER_SERVER_AUTH_PERSONAL_H_
#define HAWSER_SERVER_AUTH_PERSONAL_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

// A personal grant is a pattern in which a token `{sub}` stands for the client's identity.
namespace hawser {

inline constexpr std::string_view kIdentityToken = "{sub}";

inline bool IsPersonal(std::string_view grant) { return grant.contains(kIdentityToken); }

// A grant is a pattern, in which `{sub}` may only be a whole token. As a part of one, an identity
// could spell what belongs to another.
absl::Status ValidateGrant(std::string_view grant);

// Puts the identity in, with every character that could act as a dot or a wildcard percent-encoded.
// No two identities give the same token. Returns nothing if the grant is of no use to this client,
// because it is anonymous or the pattern would be too long.
// REQUIRES: the grant is valid, and the identity is UTF-8.
std::optional<std::string> Personalize(std::string_view grant, std::string_view identity);

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_PERSONAL_H_
