#include "server/listeners/acceptor.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <limits>

#include "gtest/gtest.h"

namespace hawser {
namespace {

TEST(AcceptorTest, ARefusalIsCountedBeforeTheClientCanSeeIt) {
  Endpoint endpoint{"127.0.0.1"};
  Acceptor acceptor(endpoint.Listen().value(), std::numeric_limits<int>::max(),
                    [](const Descriptor& /*socket*/) { return false; });
  acceptor.Start();
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(endpoint.port),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  for (uint64_t refusals = 1; refusals <= 1000; ++refusals) {
    const Descriptor client(socket(AF_INET, SOCK_STREAM, 0));
    ASSERT_EQ(connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    char byte = 0;
    ASSERT_EQ(recv(client.get(), &byte, 1, 0), 0);
    ASSERT_EQ(acceptor.refused(), refusals);
  }
}

}  // namespace
}  // namespace hawser
