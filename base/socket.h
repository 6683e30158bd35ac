#ifndef HAWSER_BASE_SOCKET_H_
#define HAWSER_BASE_SOCKET_H_

#include <unistd.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace hawser {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.Release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

// A TCP address. Unless it comes straight from Parse, its host is a number.
struct Endpoint {
  // Reads HOST:PORT, with an IPv6 host in brackets. It looks nothing up.
  static absl::StatusOr<Endpoint> Parse(const std::string& address);
  // The same, and resolves the host. A name that has both kinds gives its IPv4 address.
  static absl::StatusOr<Endpoint> Resolve(const std::string& address);
  // The other end of a connected socket. An IPv4 peer is given as such, whatever the socket's kind.
  static Endpoint PeerOf(const Descriptor& socket);

  // Every address of the host. It may block, and fails as UNAVAILABLE, since that may pass.
  absl::StatusOr<std::vector<Endpoint>> ResolveAll() const;

  bool is_numeric() const;
  bool is_ipv6() const { return host.contains(':'); }
  bool is_loopback() const { return host.starts_with("127.") || host == "::1"; }
  std::string ToString() const;

  // Returns a non-blocking socket. If the port was 0, sets it to the one that was picked.
  absl::StatusOr<Descriptor> Listen();

  std::string host;
  int port = 0;
};

// Raises this process's limit on open files as far as it may, and returns it.
int RaiseDescriptorLimit();

}  // namespace hawser

#endif  // HAWSER_BASE_SOCKET_H_
