#include "server/auth/key_set.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"

namespace hawser {

absl::StatusOr<KeySet> KeySet::Parse(std::string_view json) {
  // A token that names no key is tried against them all.
  constexpr size_t kMostKeys = 100;
  const auto answer = nlohmann::json::parse(json, nullptr, false);
  if (answer.contains("jwks_uri")) {
    return Error(Code::kUnavailable, "the answer describes the provider, whose keys are at {}",
                 Printable(TextOf(answer, "jwks_uri").substr(0, 300)));
  }
  const auto keys = answer.find("keys");
  if (keys == answer.end() || !keys->is_array()) {
    return absl::UnavailableError("the answer is not a JSON object with a list of `keys`");
  }
  if (keys->empty() || keys->size() > kMostKeys) {
    return Error(Code::kUnavailable, "the answer has {} keys, not 1 to {}", keys->size(),
                 kMostKeys);
  }
  KeySet set;
  for (const auto& jwk : *keys) {
    set.entries.push_back(
        {TextOf(jwk, "kid"), jwk.contains("d")
                                 ? absl::InvalidArgumentError("is published with its private half")
                                 : TokenKey::FromJwk(jwk)});
  }
  if (std::ranges::any_of(set.entries, [](const Entry& each) { return each.key.ok(); })) return set;
  return Error(Code::kUnavailable, "no key in the answer can be used: the first {}",
               MessageOf(set.entries.front().key.status()));
}

std::string KeySet::Describe() const {
  std::vector<std::string> ids;
  for (const auto& [id, key] : entries) {
    if (key.ok()) ids.push_back(Quoted(id));
  }
  std::ranges::sort(ids);
  return absl::StrJoin(ids, ", ");
}

}  // namespace hawser
