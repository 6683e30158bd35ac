#include "server/auth/token.h"

#include <jwt.h>
#include <openssl/pem.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "proto/topic.h"

namespace hawser {
namespace {

using Json = nlohmann::json;
using Jwt = std::unique_ptr<jwt_t, decltype(&jwt_free)>;
using Text = std::unique_ptr<char, decltype(&std::free)>;

// RFC 7518's minimums.
constexpr size_t kShortestSecret = 32;
constexpr int kFewestRsaBits = 2048;

const unsigned char* BytesOf(const std::string& key) {
  return reinterpret_cast<const unsigned char*>(key.data());
}

const char* AlgorithmOf(EVP_PKEY& key) {
  if (EVP_PKEY_is_a(&key, "RSA") == 1)
    return EVP_PKEY_get_bits(&key) >= kFewestRsaBits ? "RS256" : nullptr;
  std::array<char, 64> curve{};
  EVP_PKEY_get_group_name(&key, curve.data(), curve.size(), nullptr);
  return std::string_view(curve.data()) == "prime256v1" ? "ES256" : nullptr;
}

template <typename Value>
absl::Status Read(const Json& json, const char* claim, const char* expected, Value& value) {
  const auto found = json.find(claim);
  if (found == json.end() || found->is_null()) return absl::OkStatus();
  try {
    // A list of one may be written as that one, as the standard has it for `aud`.
    const bool lone = std::is_same_v<Value, std::vector<std::string>> && found->is_string();
    (lone ? Json::array({*found}) : *found).get_to(value);
    return absl::OkStatus();
  } catch (const Json::type_error&) {
    return Error(Code::kUnauthenticated, "the token's claim `{}` is not {}", claim, expected);
  }
}

absl::Status ReadPatterns(const Json& json, const char* claim, std::vector<std::string>& patterns) {
  HAWSER_RETURN_IF_ERROR(Read(json, claim, "a list of patterns", patterns));
  for (const std::string& pattern : patterns) {
    if (const absl::Status status = ValidatePattern(pattern); !status.ok()) {
      return Error(Code::kUnauthenticated, "in the token's claim `{}`: {}", claim,
                   MessageOf(status));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TokenKey> TokenKey::FromSecret(const TextFile& file) {
  std::string secret(absl::StripAsciiWhitespace(file.text));
  // Whoever knows a public key could sign with it, if it were taken for a secret.
  if (secret.contains("-----BEGIN")) {
    return Error(Code::kInvalidArgument, "{} holds a PEM key, not a shared secret", file.path);
  }
  if (secret.size() < kShortestSecret) {
    return Error(Code::kInvalidArgument,
                 "the secret in {} is shorter than {} bytes; make one with: openssl rand -hex 32",
                 file.path, kShortestSecret);
  }
  return TokenKey("HS256", std::move(secret));
}

absl::StatusOr<TokenKey> TokenKey::FromPublicKey(const TextFile& file) {
  return FromPem(file, false);
}

absl::StatusOr<TokenKey> TokenKey::FromPrivateKey(const TextFile& file) {
  return FromPem(file, true);
}

absl::StatusOr<TokenKey> TokenKey::FromPem(const TextFile& file, bool is_private) {
  const auto& [path, pem] = file;
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  std::string no_passphrase;
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      (is_private ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY)(input.get(), nullptr, nullptr,
                                                                   no_passphrase.data()),
      EVP_PKEY_free);
  if (key == nullptr) {
    return Error(Code::kInvalidArgument, "{} holds no {} in PEM form", path,
                 is_private ? "unencrypted private key" : "public key (BEGIN PUBLIC KEY)");
  }
  const char* algorithm = AlgorithmOf(*key);
  if (algorithm == nullptr) {
    return Error(Code::kInvalidArgument,
                 "the key in {} is neither P-256 nor RSA of {} bits or more", path, kFewestRsaBits);
  }
  return TokenKey(algorithm, pem);
}

absl::StatusOr<Claims> TokenKey::Decode(const std::string& token) const {
  jwt_t* decoded = nullptr;
  const int error =
      jwt_decode(&decoded, token.c_str(), BytesOf(key_), static_cast<int>(key_.size()));
  const Jwt jwt(decoded, jwt_free);
  // The library verifies by whichever algorithm the token names.
  if (error != 0 || jwt_get_alg(jwt.get()) != jwt_str_alg(algorithm_)) {
    return Error(Code::kUnauthenticated, "the token is not a JWT signed with this broker's {} key",
                 algorithm_);
  }
  const Text text(jwt_get_grants_json(jwt.get(), nullptr), std::free);
  const Json json = Json::parse(text == nullptr ? "" : text.get(), nullptr, false);
  Claims claims;
  HAWSER_RETURN_IF_ERROR(Read(json, "sub", "a string", claims.subject));
  HAWSER_RETURN_IF_ERROR(ReadPatterns(json, "publish", claims.publish));
  HAWSER_RETURN_IF_ERROR(ReadPatterns(json, "subscribe", claims.subscribe));
  HAWSER_RETURN_IF_ERROR(Read(json, "channels", "a list of names", claims.channels));
  HAWSER_RETURN_IF_ERROR(Read(json, "admin", "true or false", claims.admin));
  HAWSER_RETURN_IF_ERROR(Read(json, "exp", "a number", claims.expires));
  HAWSER_RETURN_IF_ERROR(Read(json, "nbf", "a number", claims.not_before));
  HAWSER_RETURN_IF_ERROR(Read(json, "iss", "a string", claims.issuer));
  HAWSER_RETURN_IF_ERROR(Read(json, "aud", "a list of names", claims.audiences));
  return claims;
}

absl::StatusOr<std::string> TokenKey::Sign(const Claims& claims) const {
  Json json = {{"exp", static_cast<int64_t>(claims.expires)}};
  const auto add = [&](const char* claim, const auto& value) {
    if (!value.empty()) json[claim] = value;
  };
  add("sub", claims.subject);
  add("publish", claims.publish);
  add("subscribe", claims.subscribe);
  add("channels", claims.channels);
  add("iss", claims.issuer);
  add("aud", claims.audiences);
  if (claims.admin) json["admin"] = true;

  jwt_t* created = nullptr;
  jwt_new(&created);
  const Jwt jwt(created, jwt_free);
  if (jwt_add_grants_json(created, json.dump().c_str()) == 0 &&
      jwt_set_alg(created, jwt_str_alg(algorithm_), BytesOf(key_), static_cast<int>(key_.size())) ==
          0) {
    if (const Text token(jwt_encode_str(created), std::free); token != nullptr) return token.get();
  }
  return absl::InternalError("the token could not be signed");
}

}  // namespace hawser
