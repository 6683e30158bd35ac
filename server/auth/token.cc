#include "server/auth/token.h"

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "server/auth/personal.h"

namespace hawser {
namespace {

using Json = nlohmann::json;

// It is no object if the part is damaged.
Json Decode(absl::string_view part) {
  std::string text;
  return absl::WebSafeBase64Unescape(part, &text) ? Json::parse(text, nullptr, false) : Json();
}

absl::Status CheckHeader(const Json& header) {
  if (header.contains("crit")) {
    return absl::UnauthenticatedError(
        "the token's header demands an extension (`crit`), and this broker knows none");
  }
  // A provider signs other things with the same key, such as notices that a user has logged out.
  const std::string type = absl::AsciiStrToLower(TextOf(header, "typ"));
  const absl::string_view kind = absl::StripPrefix(type, "application/");
  if (type.empty() || kind == "jwt" || kind == "at+jwt") return absl::OkStatus();
  return Error(Code::kUnauthenticated, "the token's type (`typ`) is {}, not JWT or at+jwt",
               Quoted(type));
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
    if (const absl::Status status = ValidateGrant(pattern); !status.ok()) {
      return Error(Code::kUnauthenticated, "in the token's claim `{}`: {}", claim,
                   MessageOf(status));
    }
  }
  return absl::OkStatus();
}

// Null if there is no such claim. A name may have dots of its own, as a URL does.
const Json* Find(const Json& object, std::string_view name) {
  if (const auto found = object.find(std::string(name)); found != object.end()) return &*found;
  for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
    const auto inner = object.find(std::string(name.substr(0, dot)));
    if (inner != object.end() && inner->is_object()) return Find(*inner, name.substr(dot + 1));
  }
  return nullptr;
}

void AddValues(const Json* claim, StringSet& values) {
  if (claim == nullptr || claim->is_object()) return;
  for (const Json& item : *claim) {  // What is not a list is its own only item.
    if (item.is_primitive())
      values.insert(item.is_string() ? item.get<std::string>() : item.dump());
  }
}

}  // namespace

absl::Status TokenTooLarge(size_t size) {
  return Error(Code::kUnauthenticated, "the token has {} bytes; the limit is {}", size,
               kMaxTokenSize);
}

absl::StatusOr<Token> Token::Parse(std::string_view text) {
  if (text.size() > kMaxTokenSize) return TokenTooLarge(text.size());
  const std::vector<absl::string_view> parts =
      absl::StrSplit(absl::string_view(text.data(), text.size()), absl::MaxSplits('.', 3));
  if (parts.size() != 3) {
    return absl::UnauthenticatedError(
        "the token is not a signed JWT, which has three parts; some providers give an opaque token "
        "unless the client asks for an audience");
  }
  const Json header = Decode(parts[0]);
  Token token;
  token.claims_ = std::make_shared<const Json>(Decode(parts[1]));
  if (!header.is_object() || !token.claims_->is_object()) {
    return Error(Code::kUnauthenticated, "the token's {} is not a JSON object in base64url",
                 header.is_object() ? "payload" : "header");
  }
  HAWSER_RETURN_IF_ERROR(CheckHeader(header));
  token.algorithm_ = TextOf(header, "alg");
  token.key_id_ = TextOf(header, "kid");
  return token;
}

absl::StatusOr<Claims> Token::ReadClaims() const {
  const Json& json = *claims_;
  Claims claims;
  HAWSER_RETURN_IF_ERROR(Read(json, "sub", "a string", claims.subject));
  HAWSER_RETURN_IF_ERROR(ReadPatterns(json, "publish", claims.publish));
  HAWSER_RETURN_IF_ERROR(ReadPatterns(json, "subscribe", claims.subscribe));
  HAWSER_RETURN_IF_ERROR(Read(json, "channels", "a list of names", claims.channels));
  HAWSER_RETURN_IF_ERROR(Read(json, "admin", "true or false", claims.admin));
  claims.worker = json.value("worker", Json()) == true;  // Others may mean something else by it.
  HAWSER_RETURN_IF_ERROR(Read(json, "exp", "a number", claims.expires));
  HAWSER_RETURN_IF_ERROR(Read(json, "nbf", "a number", claims.not_before));
  HAWSER_RETURN_IF_ERROR(Read(json, "iss", "a string", claims.issuer));
  HAWSER_RETURN_IF_ERROR(Read(json, "aud", "a list of names", claims.audiences));
  return claims;
}

StringSet Token::ValuesOf(std::string_view claim) const {
  StringSet values;
  AddValues(Find(*claims_, claim), values);
  if (claim != "scope" && claim != "scp") return values;
  AddValues(Find(*claims_, claim == "scope" ? "scp" : "scope"), values);
  StringSet words;
  for (const std::string& value : values) {
    for (const absl::string_view word : absl::StrSplit(value, ' '))
      words.emplace(std::string(word));
  }
  return words;
}

absl::StatusOr<std::string> Claims::SignWith(const TokenKey& key) const {
  Json json = {{"exp", static_cast<int64_t>(expires)}};
  const auto add = [&](const char* claim, const auto& value) {
    if (!value.empty()) json[claim] = value;
  };
  add("sub", subject);
  add("publish", publish);
  add("subscribe", subscribe);
  add("channels", channels);
  add("iss", issuer);
  add("aud", audiences);
  if (admin) json["admin"] = true;
  if (worker) json["worker"] = true;
  return key.Sign(json.dump());
}

}  // namespace hawser
