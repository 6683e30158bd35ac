#ifndef HAWSER_SERVER_AUTH_TOKEN_H_
#define HAWSER_SERVER_AUTH_TOKEN_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace hawser {

// What a JSON Web Token says. docs/security.md describes each claim.
struct Claims {
  std::string subject;
  std::vector<std::string> publish;
  std::vector<std::string> subscribe;
  std::vector<std::string> channels;
  bool admin = false;
  double expires = 0;  // In Unix time.
  double not_before = 0;
  std::string issuer;
  std::vector<std::string> audiences;
};

// A key, and the one algorithm that goes with it. No error quotes a key or a token. Any thread may
// call it.
class TokenKey {
 public:
  // HS256. The file holds at least 32 bytes of text; white space around them is ignored.
  static absl::StatusOr<TokenKey> FromSecret(const TextFile& file);
  // RS256 or ES256, as the PEM file's key is RSA or P-256.
  static absl::StatusOr<TokenKey> FromPublicKey(const TextFile& file);
  static absl::StatusOr<TokenKey> FromPrivateKey(const TextFile& file);

  // Checks the signature and the form of the claims, but not what they say. Fails as
  // UNAUTHENTICATED.
  absl::StatusOr<Claims> Decode(const std::string& token) const;

  // REQUIRES: this is not a public key, and the claims' text is UTF-8.
  absl::StatusOr<std::string> Sign(const Claims& claims) const;

 private:
  TokenKey(const char* algorithm, std::string key) : algorithm_(algorithm), key_(std::move(key)) {}

  static absl::StatusOr<TokenKey> FromPem(const TextFile& file, bool is_private);

  const char* algorithm_;
  std::string key_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_TOKEN_H_
