#include "base/socket.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <climits>
#include <functional>
#include <memory>
#include <system_error>
#include <tuple>

#include "absl/strings/numbers.h"
#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

absl::StatusOr<AddressList> LookUp(const std::string& host, int port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    return Error(Code::kUnavailable, "cannot resolve {}: {}", Quoted(host), gai_strerror(error));
  }
  return AddressList(found, freeaddrinfo);
}

Endpoint Describe(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), std::stoi(port.data())};
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::Parse(const std::string& address) {
  const size_t colon = address.rfind(':');
  int port = -1;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return Error(Code::kInvalidArgument, "{} is not HOST:PORT, such as 127.0.0.1:50051",
                 Quoted(address));
  }
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return Endpoint{std::move(host), port};
}

absl::StatusOr<Endpoint> Endpoint::Resolve(const std::string& address) {
  const absl::StatusOr<Endpoint> parsed = Parse(address);
  HAWSER_RETURN_IF_ERROR(parsed.status());
  const absl::StatusOr<std::vector<Endpoint>> all = parsed->ResolveAll();
  HAWSER_RETURN_IF_ERROR(all.status());
  const auto ipv4 = std::find_if_not(all->begin(), all->end(), std::mem_fn(&Endpoint::is_ipv6));
  return ipv4 == all->end() ? all->back() : *ipv4;
}

Endpoint Endpoint::PeerOf(const Descriptor& socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  if (getpeername(socket.get(), address, &size) != 0) return {};
  Endpoint peer = Describe(address, size);
  constexpr std::string_view kMapped = "::ffff:";
  if (peer.host.starts_with(kMapped)) peer.host.erase(0, kMapped.size());
  return peer;
}

absl::StatusOr<std::vector<Endpoint>> Endpoint::ResolveAll() const {
  const absl::StatusOr<AddressList> list = LookUp(host, port);
  HAWSER_RETURN_IF_ERROR(list.status());
  std::vector<Endpoint> all;
  for (const addrinfo* next = list->get(); next != nullptr; next = next->ai_next) {
    all.push_back(Describe(next->ai_addr, next->ai_addrlen));
  }
  return all;
}

bool Endpoint::is_numeric() const {
  in6_addr either{};
  return inet_pton(is_ipv6() ? AF_INET6 : AF_INET, host.c_str(), &either) == 1;
}

std::string Endpoint::ToString() const {
  return is_ipv6() ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

absl::StatusOr<Descriptor> Endpoint::Listen() {
  const absl::StatusOr<AddressList> list = LookUp(host, port);
  HAWSER_RETURN_IF_ERROR(list.status());
  const addrinfo& address = **list;
  Descriptor listener(socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int on = 1;
  sockaddr_storage storage{};
  auto* bound = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  // The kernel lowers the backlog to its own maximum.
  if (listener.get() < 0 ||
      setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
      bind(listener.get(), address.ai_addr, address.ai_addrlen) != 0 ||
      listen(listener.get(), INT_MAX) != 0 || getsockname(listener.get(), bound, &size) != 0) {
    const std::string cause = std::generic_category().message(errno);
    return Error(Code::kUnavailable, "cannot listen on {}: {}", ToString(), cause);
  }
  port = Describe(bound, size).port;
  return listener;
}

int RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return static_cast<int>(std::min<rlim_t>(limit.rlim_cur, INT_MAX));
}

}  // namespace hawser
