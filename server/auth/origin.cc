#include "server/auth/origin.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "base/socket.h"
#include "base/status.h"
#include "base/text.h"
#include "re2/re2.h"

namespace hawser {
namespace {

struct Origin {
  static std::optional<Origin> Parse(std::string_view text) {
    static constexpr LazyRE2 kForm = {
        R"(([a-z][a-z0-9+.-]*)://(?:([a-z0-9._-]+)|\[([0-9a-f:.]+)\])(?::([0-9]{1,5}))?/?)"};
    Origin origin;
    std::string ipv6;
    if (!RE2::FullMatch(absl::AsciiStrToLower({text.data(), text.size()}), *kForm, &origin.scheme,
                        &origin.host, &ipv6, &origin.port)) {
      return std::nullopt;
    }
    origin.host += ipv6;
    if (origin.port == (origin.scheme == "https" ? "443" : "80")) origin.port.clear();
    return origin;
  }

  // The owner of any other name can point it at this machine, once a browser has loaded a page.
  bool cannot_be_rebound() const { return host == "localhost" || Endpoint{host}.is_numeric(); }
  bool operator==(const Origin&) const = default;

  std::string scheme;
  std::string host;
  std::string port;  // Empty if it is the scheme's own.
};

}  // namespace

absl::Status ValidateOrigin(std::string_view text) {
  if (Origin::Parse(text)) return absl::OkStatus();
  return Error(Code::kInvalidArgument,
               "{} is not an origin such as https://app.example.com or http://localhost:3000; it "
               "has no path and no wildcard",
               Quoted(text));
}

absl::Status CheckProvenance(const Provenance& request, std::span<const std::string> allowed) {
  const bool check_host = request.unguarded && !request.over_tls && !request.host.empty();
  if (request.origin.empty() && !check_host) return absl::OkStatus();
  const std::optional<Origin> own =
      Origin::Parse(fmt::format("{}://{}", request.over_tls ? "https" : "http", request.host));
  // Over TLS, the browser has held the name against the broker's certificate.
  const bool own_is_true = own && (request.over_tls || own->cannot_be_rebound());

  if (request.origin.empty()) {
    const auto has_that_host = [&](const std::string& each) {
      return Origin::Parse(each)->host == own->host;
    };
    if (own_is_true || (own && std::ranges::any_of(allowed, has_that_host))) {
      return absl::OkStatus();
    }
    return Error(Code::kPermissionDenied,
                 "a broker without authentication answers only to its address, localhost and the "
                 "hosts of --allow-origin, and not to {}",
                 Quoted(request.host));
  }
  const std::optional<Origin> page = Origin::Parse(request.origin);
  if (page &&
      ((own_is_true && page == own) || std::ranges::contains(allowed, page, Origin::Parse))) {
    return absl::OkStatus();
  }
  return Error(Code::kPermissionDenied, "a page from {} may not use this broker (--allow-origin)",
               Quoted(request.origin));
}

}  // namespace hawser
