#include "server/channel/remote/target.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"

namespace hawser {

absl::StatusOr<BackendTarget> BackendTarget::Parse(const std::string& text) {
  if (text.starts_with("unix:")) return BackendTarget{.unix_socket = text};
  absl::string_view rest = text;
  BackendTarget target{.tls = absl::ConsumePrefix(&rest, "tls://")};
  // As gRPC, and so the `hawser` command, writes a list.
  absl::ConsumePrefix(&rest, "ipv4:") || absl::ConsumePrefix(&rest, "ipv6:");
  for (const absl::string_view each : absl::StrSplit(rest, ',')) {
    const absl::StatusOr<Endpoint> host = Endpoint::Parse(std::string(each));
    if (!host.ok() ||
        (!host->is_numeric() && host->host.find_first_of(":/") != std::string::npos)) {
      return absl::InvalidArgumentError(
          "a backend's address is HOST:PORT, tls://HOST:PORT or unix:PATH");
    }
    target.hosts.push_back(*host);
  }
  return target;
}

bool BackendTarget::has_names() const { return !std::ranges::all_of(hosts, &Endpoint::is_numeric); }

absl::StatusOr<std::vector<BackendTarget::Address>> BackendTarget::Resolve() const {
  if (!unix_socket.empty()) return std::vector<Address>{{unix_socket, "localhost"}};
  std::vector<Address> addresses;
  absl::Status failure;
  for (const Endpoint& host : hosts) {
    const absl::StatusOr<std::vector<Endpoint>> all = host.ResolveAll();
    failure.Update(all.status());
    for (const Endpoint& each : all.value_or(std::vector<Endpoint>())) {
      addresses.push_back(
          {(each.is_ipv6() ? "ipv6:" : "ipv4:") + each.ToString(), host.ToString()});
    }
  }
  if (addresses.empty()) return failure;
  std::ranges::sort(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  return addresses;
}

absl::StatusOr<ChannelTarget> ChannelTarget::Parse(const std::string& setting) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(setting, absl::MaxSplits('=', 1));
  if (parts.second.empty()) {
    return Error(Code::kInvalidArgument, "{} is not NAME=ADDRESS, such as chat=127.0.0.1:50061",
                 Quoted(setting));
  }
  absl::StatusOr<BackendTarget> target = BackendTarget::Parse(parts.second);
  HAWSER_RETURN_IF_ERROR(Blame(Quoted(setting), target.status()));
  return ChannelTarget{parts.first, *std::move(target)};
}

}  // namespace hawser
