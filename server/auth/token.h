#ifndef HAWSER_SERVER_AUTH_TOKEN_H_
#define HAWSER_SERVER_AUTH_TOKEN_H_

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/string_map.h"
#include "base/units.h"
#include "server/auth/token_key.h"

namespace hawser {

// Three times what a token with 200 groups takes.
inline constexpr size_t kMaxTokenSize = 32 * kKiB;
absl::Status TokenTooLarge(size_t size);

// What a JSON Web Token says. docs/security.md describes each claim.
struct Claims {
  // Makes a token. REQUIRES: the text is UTF-8, and the key is not a public one.
  absl::StatusOr<std::string> SignWith(const TokenKey& key) const;

  std::string subject;
  std::vector<std::string> publish;
  std::vector<std::string> subscribe;
  std::vector<std::string> channels;
  bool admin = false;
  bool worker = false;
  double expires = 0;  // In Unix time.
  double not_before = 0;
  std::string issuer;
  std::vector<std::string> audiences;
};

// A JSON Web Token, taken apart but not yet trusted. Its errors are UNAUTHENTICATED, and never
// quote its text.
class Token {
 public:
  static absl::StatusOr<Token> Parse(std::string_view text);

  // From its header.
  const std::string& algorithm() const { return algorithm_; }
  const std::string& key_id() const { return key_id_; }

  std::string issuer() const { return TextOf(*claims_, "iss"); }
  // Checks the form of the claims, but not what they say.
  absl::StatusOr<Claims> ReadClaims() const;
  // Any claim's value, or each value if it is a list. If no claim has that very name, dots in it
  // lead into objects. "scope" gives the words of `scope` and of `scp`.
  StringSet ValuesOf(std::string_view claim) const;

 private:
  Token() = default;

  std::string algorithm_;
  std::string key_id_;
  std::shared_ptr<const nlohmann::json> claims_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_TOKEN_H_
