#include "server/app/http/http_server.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <atomic>

#include "base/logging.h"
#include "fmt/core.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/server/support.h"

namespace hawser {
namespace {

using testing::EndsWith;

class HttpServerTest : public testing::Test {
 protected:
  void TearDown() override { released_ = true; }

  Descriptor Request(const char* path) {
    Descriptor client(socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{AF_INET, htons(endpoint_.port), {htonl(INADDR_LOOPBACK)}};
    HAWSER_CHECK(
        connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0);
    const std::string request = fmt::format("GET {} HTTP/1.1\r\n\r\n", path);
    HAWSER_CHECK(write(client.get(), request.data(), request.size()) == std::ssize(request));
    return client;
  }
  static std::string Response(const Descriptor& client) {
    std::array<char, 4096> text{};
    return {text.data(), static_cast<size_t>(std::max<ssize_t>(
                             0, recv(client.get(), text.data(), text.size(), MSG_WAITALL)))};
  }

  std::atomic<int> reports_ = 0;
  std::atomic<bool> released_ = false;
  Endpoint endpoint_{"127.0.0.1"};
  HttpServer server_{*endpoint_.Listen(),
                     {{"/probe", {[] { return HttpServer::Response{"ok"}; }}},
                      {"/report",
                       {[this] {
                          ++reports_;
                          Eventually([this] { return released_.load(); });
                          return HttpServer::Response{"report"};
                        },
                        true}}}};
};

TEST_F(HttpServerTest, AProbeDoesNotWaitForAReport) {
  const Descriptor scraper = Request("/report");
  ASSERT_TRUE(Eventually([&] { return reports_ == 1; }));
  EXPECT_THAT(Response(Request("/probe")), EndsWith("ok"));
  released_ = true;
  EXPECT_THAT(Response(scraper), EndsWith("report"));
}

TEST_F(HttpServerTest, NoReportIsMadeForASocketThatHadToGiveWay) {
  std::vector<Descriptor> scrapers(200);
  for (Descriptor& scraper : scrapers) scraper = Request("/report");
  EXPECT_THAT(Response(Request("/probe")), EndsWith("ok"));
  released_ = true;
  EXPECT_THAT(Response(scrapers.back()), EndsWith("report"));
  EXPECT_LE(reports_, 40);
}

}  // namespace
}  // namespace hawser
