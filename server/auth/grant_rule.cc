#include "server/auth/grant_rule.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "server/auth/personal.h"

namespace hawser {
namespace {

// What is before the first separator and what is after it, without spaces around either.
std::array<std::string_view, 2> Cut(std::string_view text, std::string_view separator) {
  const size_t at = std::min(text.find(separator), text.size());
  std::array parts = {text.substr(0, at),
                      text.substr(std::min(at + separator.size(), text.size()))};
  for (std::string_view& part : parts) {
    while (part.starts_with(' ')) part.remove_prefix(1);
    while (part.ends_with(' ')) part.remove_suffix(1);
  }
  return parts;
}

struct Rule {
  static Rule Of(std::string_view text) {
    const auto [grant, condition] = Cut(text, " if ");
    const auto [verb, target] = Cut(grant, " ");
    const auto [claim, value] = Cut(condition, "=");
    return {verb, target, claim, value};
  }

  std::string_view verb;
  std::string_view target;
  std::string_view claim;  // Empty if the rule is for every token.
  std::string_view value;
};

// True of a list of scopes, and of `x and other=y`. A value that has `=` from its first word on is
// let through, because that is how a directory names a group.
bool HasSeveralConditions(std::string_view claim, std::string_view value) {
  const auto [first_word, rest] = Cut(value, " ");
  if (claim == "scope" || claim == "scp") return !rest.empty();
  return (value.contains(" and ") || value.contains(" or ")) && rest.contains('=') &&
         !first_word.contains('=');
}

}  // namespace

absl::Status ValidateGrantRule(std::string_view rule) {
  const auto [verb, target, claim, value] = Rule::Of(rule);
  const auto mistake = [&](const char* what) {
    return Error(Code::kInvalidArgument,
                 "{} {}; write one like \"subscribe news.> if scope=read:news\"", Quoted(rule),
                 what);
  };
  if (rule.contains(" if ") && (claim.empty() || value.empty())) {
    return mistake("has no CLAIM=VALUE after `if`");
  }
  // None of these could ever match.
  if (HasSeveralConditions(claim, value)) return mistake("has more than one condition");
  if (value.starts_with('"') || value.starts_with('\''))
    return mistake("has quotes around its value");
  if (verb == "channel" && IsPersonal(target)) return mistake("has {sub} in a channel's name");
  if (verb == "admin" || verb == "worker") {
    if (target.empty() && !claim.empty()) return absl::OkStatus();
    return mistake(verb == "admin" ? "is not `admin if CLAIM=VALUE`"
                                   : "is not `worker if CLAIM=VALUE`");
  }
  if (verb != "publish" && verb != "subscribe" && verb != "channel") {
    return mistake("does not start with publish, subscribe, channel, admin or worker");
  }
  // A topic may have spaces. But here one is far more likely to be a misspelt condition.
  if (target.empty() || target.contains(' '))
    return mistake("does not name one pattern or channel");
  return verb == "channel" ? absl::OkStatus() : ValidateGrant(target);
}

void ApplyGrantRules(std::span<const std::string> rules, const Token& token, bool from_provider,
                     Claims& claims) {
  // A provider may well say `worker` of a person, and that must not show them everyone's cookies.
  if (from_provider) claims.worker = false;
  bool names_operators = false;
  bool is_operator = false;
  StringMap<StringSet, std::string_view> values;  // By claim.
  for (const std::string& rule : rules) {
    const auto [verb, target, claim, value] = Rule::Of(rule);
    names_operators |= verb == "admin";
    if (!claim.empty()) {
      const auto [found, is_new] = values.try_emplace(claim);
      if (is_new) found->second = token.ValuesOf(claim);
      if (!found->second.contains(value)) continue;
    }
    if (verb == "publish") claims.publish.emplace_back(target);
    if (verb == "subscribe") claims.subscribe.emplace_back(target);
    if (verb == "channel") claims.channels.emplace_back(target);
    if (verb == "admin") is_operator = true;
    if (verb == "worker") claims.worker = true;
  }
  if (is_operator || (names_operators && from_provider)) claims.admin = is_operator;
}

}  // namespace hawser
