#ifndef HAWSER_SERVER_LOG_REDIS_NET_ADDRESS_H_
#define HAWSER_SERVER_LOG_REDIS_NET_ADDRESS_H_

#include <string>
#include <string_view>

#include "fmt/core.h"

namespace hawser::redis {

struct Address {
  // Takes HOST:PORT. Redis writes an IPv6 host without brackets, and people write it with them.
  static Address Parse(std::string_view text) {
    const size_t colon = text.rfind(':');
    std::string_view host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    return {std::string(host), std::string(text.substr(colon + 1))};
  }

  // A node of a cluster leaves out a host that is the one it was reached at.
  Address AsToldBy(std::string_view node) const {
    return {host.empty() ? Parse(node).host : host, port};
  }

  std::string ToString() const {
    return host.contains(':') ? fmt::format("[{}]:{}", host, port)
                              : fmt::format("{}:{}", host, port);
  }

  std::string host;
  std::string port;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_NET_ADDRESS_H_
