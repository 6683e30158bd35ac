#ifndef HAWSER_SERVER_AUTH_TOKEN_KEY_H_
#define HAWSER_SERVER_AUTH_TOKEN_KEY_H_

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/file.h"

using cjose_jwk_t = struct _cjose_jwk_int;

namespace hawser {

// A key, and the one algorithm that goes with it. It is parsed once, since that costs OpenSSL ten
// times as much as checking a signature. No error quotes a key. Any thread may call it.
class TokenKey {
 public:
  // HS256. The file holds at least 32 bytes of text, and white space around them is ignored. If
  // every line but comments is a word that long, each is a secret too. The one to sign with is
  // first.
  static absl::StatusOr<std::vector<TokenKey>> FromSecrets(const TextFile& file);
  // RS256 or ES256, as each key in the PEM file is RSA or P-256.
  static absl::StatusOr<std::vector<TokenKey>> FromPublicKeys(const TextFile& file);
  static absl::StatusOr<TokenKey> FromPrivateKey(const TextFile& file);
  // A provider's JSON Web Key. An error's message goes on from "the key".
  static absl::StatusOr<TokenKey> FromJwk(const nlohmann::json& jwk);

  const std::string& algorithm() const { return algorithm_; }

  // True if the token names this key's algorithm, and has its signature.
  bool HasSigned(std::string_view token) const;
  // Makes a token. REQUIRES: this is not a public key.
  absl::StatusOr<std::string> Sign(std::string_view claims) const;

 private:
  TokenKey(std::string algorithm, cjose_jwk_t* key);

  static absl::StatusOr<TokenKey> FromPem(const TextFile& file, bool is_private);

  std::string algorithm_;
  std::shared_ptr<cjose_jwk_t> key_;
};

using TokenKeys = std::vector<TokenKey>;

// The text of an object's member. It is empty if there is none, or if that is not a string.
std::string TextOf(const nlohmann::json& object, const char* name);

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_TOKEN_KEY_H_
