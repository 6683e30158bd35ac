#include "server/auth/token_key.h"

#include <cjose/cjose.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/logging.h"
#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

using Signed = std::unique_ptr<cjose_jws_t, decltype(&cjose_jws_release)>;

// RFC 7518's minimums.
constexpr size_t kShortestSecret = 32;
constexpr size_t kFewestRsaBits = 2048;

const uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

// The library aborts the process on padding in the wrong place, so it gets no text that fails this.
bool IsBase64Url(absl::string_view text) {
  while (absl::ConsumeSuffix(&text, "=")) {
  }
  const auto is_digit = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  return text.size() % 4 != 1 && std::ranges::all_of(text, is_digit);
}

// The algorithms that go with a key of that type. The first is for a key that names none.
std::vector<std::string> AlgorithmsFor(const std::string& type, const std::string& curve) {
  if (type == "RSA") return {"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"};
  if (type == "EC" && curve == "P-256") return {"ES256"};
  if (type == "EC" && curve == "P-384") return {"ES384"};
  if (type == "EC" && curve == "P-521") return {"ES512"};
  return {};
}

// The library reads keys only in this form. It is empty for a key that is neither RSA nor P-256.
nlohmann::json JwkOf(const EVP_PKEY& key) {
  nlohmann::json jwk = nlohmann::json::object();
  const auto add = [&](const char* member, const char* parameter, int width = 0) {
    BIGNUM* number = nullptr;
    if (EVP_PKEY_get_bn_param(&key, parameter, &number) != 1) return;
    std::string bytes(std::max(BN_num_bytes(number), width), '\0');
    BN_bn2binpad(number, reinterpret_cast<uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
    BN_clear_free(number);
    jwk[member] = absl::WebSafeBase64Escape(bytes);
  };
  std::array<char, 64> curve{};
  EVP_PKEY_get_group_name(&key, curve.data(), curve.size(), nullptr);
  if (EVP_PKEY_is_a(&key, "RSA") == 1) {
    jwk["kty"] = "RSA";
    add("n", OSSL_PKEY_PARAM_RSA_N);
    add("e", OSSL_PKEY_PARAM_RSA_E);
    add("d", OSSL_PKEY_PARAM_RSA_D);
  } else if (std::string_view(curve.data()) == "prime256v1") {
    jwk = {{"kty", "EC"}, {"crv", "P-256"}};
    add("x", OSSL_PKEY_PARAM_EC_PUB_X, 32);
    add("y", OSSL_PKEY_PARAM_EC_PUB_Y, 32);
    add("d", OSSL_PKEY_PARAM_PRIV_KEY, 32);
  }
  return jwk;
}

}  // namespace

std::string TextOf(const nlohmann::json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

TokenKey::TokenKey(std::string algorithm, cjose_jwk_t* key)
    : algorithm_(std::move(algorithm)), key_(key, cjose_jwk_release) {}

absl::StatusOr<TokenKeys> TokenKey::FromSecrets(const TextFile& file) {
  const std::string whole(absl::StripAsciiWhitespace(file.text));
  // Whoever knows a public key could sign with it, if it were taken for a secret.
  if (whole.contains("-----BEGIN")) {
    return Error(Code::kInvalidArgument, "{} holds a PEM key, not a shared secret", file.path);
  }
  if (whole.size() < kShortestSecret) {
    return Error(Code::kInvalidArgument,
                 "the secret in {} is shorter than {} bytes; make one with: openssl rand -hex 32",
                 file.path, kShortestSecret);
  }
  std::vector<std::string> secrets =
      absl::StrSplit(whole, absl::ByAnyChar("\r\n"), absl::SkipWhitespace());
  for (std::string& line : secrets) absl::StripAsciiWhitespace(&line);
  // A comment or a sentence could be guessed, and so must not become a secret.
  std::erase_if(secrets, [](const std::string& line) { return line.starts_with('#'); });
  const auto is_secret = [](const std::string& line) {
    return line.size() >= kShortestSecret && std::ranges::all_of(line, absl::ascii_isgraph);
  };
  if (!std::ranges::all_of(secrets, is_secret)) secrets.clear();
  if (secrets.empty() && whole.contains('\n')) {
    Log(LogLevel::kWarning,
        "the lines of {} are taken as one secret, since not each is a word of {} bytes or more",
        file.path, kShortestSecret);
  }
  if (!std::ranges::contains(secrets, whole)) secrets.push_back(whole);
  TokenKeys keys;
  for (const std::string& secret : secrets) {
    keys.push_back({"HS256", cjose_jwk_create_oct_spec(BytesOf(secret), secret.size(), nullptr)});
  }
  return keys;
}

absl::StatusOr<TokenKeys> TokenKey::FromPublicKeys(const TextFile& file) {
  TokenKeys keys;
  for (const absl::string_view block : absl::StrSplit(file.text, "-----BEGIN ")) {
    const std::string pem = "-----BEGIN " + std::string(block);
    if (!pem.substr(0, pem.find('\n')).contains("PUBLIC KEY-----")) continue;
    absl::StatusOr<TokenKey> key = FromPem({file.path, pem}, /*is_private=*/false);
    HAWSER_RETURN_IF_ERROR(key.status());
    keys.push_back(*std::move(key));
  }
  if (!keys.empty()) return keys;
  return Error(Code::kInvalidArgument, "{} holds no public key (BEGIN PUBLIC KEY) in PEM form",
               file.path);
}

absl::StatusOr<TokenKey> TokenKey::FromPrivateKey(const TextFile& file) {
  return FromPem(file, /*is_private=*/true);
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
    return Error(Code::kInvalidArgument, "{} holds {}", path,
                 is_private ? "no unencrypted private key in PEM form" : "a damaged public key");
  }
  if (absl::StatusOr<TokenKey> fit = FromJwk(JwkOf(*key)); fit.ok()) return fit;
  return Error(Code::kInvalidArgument, "a key in {} is neither P-256 nor RSA of {} bits or more",
               path, kFewestRsaBits);
}

absl::StatusOr<TokenKey> TokenKey::FromJwk(const nlohmann::json& jwk) {
  if (const std::string use = TextOf(jwk, "use"); !use.empty() && use != "sig") {
    return absl::InvalidArgumentError("is not for signatures (`use`)");
  }
  // This also refuses a secret, which is none once it has been published.
  const std::string type = TextOf(jwk, "kty");
  const std::vector<std::string> algorithms = AlgorithmsFor(type, TextOf(jwk, "crv"));
  if (algorithms.empty()) {
    return absl::InvalidArgumentError("is neither RSA nor on the curve P-256, P-384 or P-521");
  }
  std::string algorithm = TextOf(jwk, "alg");
  if (algorithm.empty()) algorithm = algorithms.front();
  if (!std::ranges::contains(algorithms, algorithm)) {
    return Error(Code::kInvalidArgument, "is for the algorithm {}", Quoted(algorithm));
  }
  // The other members could be nested too deeply to be written out.
  nlohmann::json numbers = {{"kty", type}, {"crv", TextOf(jwk, "crv")}};
  for (const char* member : {"n", "e", "x", "y", "d"}) {
    const std::string number = TextOf(jwk, member);
    if (!IsBase64Url(number)) return absl::InvalidArgumentError("is damaged");
    if (!number.empty()) numbers[member] = number;
  }
  const std::string text = numbers.dump();
  TokenKey key(algorithm, cjose_jwk_import(text.data(), text.size(), nullptr));
  if (key.key_ == nullptr) return absl::InvalidArgumentError("is damaged");
  if (type == "RSA" && cjose_jwk_get_keysize(key.key_.get(), nullptr) < kFewestRsaBits) {
    return Error(Code::kInvalidArgument, "has fewer than {} bits", kFewestRsaBits);
  }
  return key;
}

bool TokenKey::HasSigned(std::string_view token) const {
  const std::vector<absl::string_view> encoded =
      absl::StrSplit(absl::string_view(token.data(), token.size()), absl::MaxSplits('.', 3));
  if (encoded.size() != 3 || !std::ranges::all_of(encoded, IsBase64Url)) return false;
  const Signed parts(cjose_jws_import(token.data(), token.size(), nullptr), cjose_jws_release);
  if (parts == nullptr) return false;
  // The library verifies by whichever algorithm the token names.
  const char* named = cjose_header_get(cjose_jws_get_protected(parts.get()), "alg", nullptr);
  if (named == nullptr || named != algorithm_) return false;
  if (cjose_jws_verify(parts.get(), key_.get(), nullptr)) return true;
  ERR_clear_error();  // This thread's next use of TLS would take the failure for its own.
  return false;
}

absl::StatusOr<std::string> TokenKey::Sign(std::string_view claims) const {
  const std::unique_ptr<cjose_header_t, decltype(&cjose_header_release)> header(
      cjose_header_new(nullptr), cjose_header_release);
  cjose_header_set(header.get(), "alg", algorithm_.c_str(), nullptr);
  cjose_header_set(header.get(), "typ", "JWT", nullptr);
  const Signed parts(
      cjose_jws_sign(key_.get(), header.get(), BytesOf(claims), claims.size(), nullptr),
      cjose_jws_release);
  const char* token = nullptr;
  if (parts != nullptr && cjose_jws_export(parts.get(), &token, nullptr)) return token;
  return absl::InternalError("the token could not be signed");
}

}  // namespace hawser
