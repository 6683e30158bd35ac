#ifndef HAWSER_TEST_SOAK_WEB_BRIDGE_H_
#define HAWSER_TEST_SOAK_WEB_BRIDGE_H_

#include <optional>
#include <string>

#include "client/dial.h"
#include "fmt/core.h"
#include "test/soak/process.h"

namespace hawser::soak {

// Runs web_bridge.py, which carries a client's streams to that address as WebSockets.
class WebBridge {
 public:
  WebBridge(const std::string& target, const std::optional<client::Tls>& tls)
      : process_(fmt::format("/usr/bin/python3 -B test/soak/web_bridge.py {} {}{}", port_, target,
                             tls ? " " + tls->ca_file : "")) {}

  void AwaitStart() const {
    const auto deadline = std::chrono::system_clock::now() + std::chrono::seconds(30);
    HAWSER_CHECK(client::Dial(endpoint())->channel->WaitForConnected(deadline));
  }

  client::Endpoint endpoint() const { return {fmt::format("127.0.0.1:{}", port_)}; }

 private:
  const int port_ = FreePort();
  Process process_;
};

}  // namespace hawser::soak

#endif  // HAWSER_TEST_SOAK_WEB_BRIDGE_H_
