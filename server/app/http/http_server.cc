#include "server/app/http/http_server.h"

#include <utility>  // Boost 1.74's Asio needs it, and does not include it.
//
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <limits>
#include <list>
#include <thread>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/units.h"

namespace hawser {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

// For each stage: the request to arrive, a report to be made, and the response to be taken.
constexpr Duration kPatience = std::chrono::seconds(5);
// Half of the descriptors that the broker keeps back from its clients.
constexpr size_t kMostSockets = 32;
// Behind a proxy, the page gets all the cookies of its site.
constexpr uint32_t kLargestHead = 32 * kKiB;

}  // namespace

// One socket's request and response. Its pending operations own it.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  using List = std::list<Exchange*>;

  // It is in `open`, which has the oldest first, until it closes.
  Exchange(tcp::socket socket, const HttpServer::Pages& pages, asio::thread_pool& reporter,
           List& open)
      : socket_(std::move(socket)),
        pages_(pages),
        reporter_(reporter),
        open_(open),
        place_(open.insert(open.end(), this)) {}

  void Start() {
    parser_.header_limit(kLargestHead);
    parser_.body_limit(std::numeric_limits<uint64_t>::max());  // A body is never kept.
    SetDeadline();
    http::async_read_header(
        socket_, buffer_, parser_,
        [self = shared_from_this()](error_code error, size_t /*size*/) { self->OnRequest(error); });
  }

  void Close() {
    if (!socket_.is_open()) return;
    error_code ignored;
    socket_.close(ignored);
    deadline_.cancel();
    open_.erase(place_);
  }

 private:
  void SetDeadline() {
    if (!socket_.is_open()) return;
    deadline_.expires_after(kPatience);
    deadline_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (!cancelled) self->Close();
    });
  }

  void OnRequest(error_code error) {
    if (!error) return Answer(parser_.get());
    const bool malformed =
        error.category() == make_error_code(http::error::bad_method).category() &&
        error != http::error::end_of_stream && error != http::error::partial_message;
    if (!malformed) return Close();
    Send({.body = "bad request: " + error.message() + "\n",
          .status = error == http::error::header_limit ? 431 : 400});
  }

  void Answer(const http::request_header<>& request) {
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
      return Send({.body = "this port is read-only\n", .status = 405});
    }
    const std::string_view target(request.target().data(), request.target().size());
    const auto found = pages_.find(target.substr(0, target.find('?')));
    if (found == pages_.end()) return Send({.body = "no such page\n", .status = 404});
    const HttpServer::Page& page = found->second;
    if (!page.is_report) return Send(page.make());

    // Meanwhile only the deadline keeps this alive, so one that is closed gets no report made.
    SetDeadline();
    asio::post(reporter_, [&page, home = socket_.get_executor(), weak = weak_from_this()] {
      if (weak.expired()) return;
      asio::post(home, [weak, response = page.make()]() mutable {
        if (const auto self = weak.lock()) self->Send(std::move(response));
      });
    });
  }

  void Send(HttpServer::Response page) {
    response_.result(page.status);
    response_.keep_alive(false);
    response_.set(http::field::content_type, page.content_type);
    response_.set(http::field::cache_control, "no-store");
    response_.set("Content-Security-Policy",
                  "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.content_length(page.body.size());
    if (parser_.get().method() != http::verb::head) response_.body() = std::move(page.body);
    SetDeadline();
    http::async_write(socket_, response_,
                      [self = shared_from_this()](error_code error, size_t /*size*/) {
                        if (error || (self->parser_.is_done() && self->buffer_.size() == 0))
                          return self->Close();
                        self->socket_.shutdown(tcp::socket::shutdown_send, error);
                        self->DiscardInput();
                      });
  }

  // Closing a socket with unread input resets it, and the client could then lose the response.
  void DiscardInput() {
    socket_.async_read_some(buffer_.prepare(4 * kKiB),
                            [self = shared_from_this()](error_code error, size_t /*size*/) {
                              error ? self->Close() : self->DiscardInput();
                            });
  }

  tcp::socket socket_;
  const HttpServer::Pages& pages_;
  asio::thread_pool& reporter_;
  List& open_;
  const List::iterator place_;
  asio::steady_timer deadline_{socket_.get_executor()};
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::empty_body> parser_;
  http::response<http::string_body> response_;
};

class HttpServer::Loop {
 public:
  Loop(Descriptor listener, Pages pages) : pages_(std::move(pages)) {
    // The kernel keeps a socket to itself until it has sent something, or has been silent for this
    // long. So a probe's request is there when it is accepted, and newer sockets cannot push it
    // out.
    const auto seconds = static_cast<int>(ToSeconds(kPatience));
    setsockopt(listener.get(), IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof(seconds));
    // The protocol only labels the sockets: accepting is the same for IPv6.
    acceptor_.assign(tcp::v4(), listener.Release());
    asio::post(reporter_, [] { NameThisThread("hawser-reports"); });
    Accept();
    thread_ = std::thread([this] {
      NameThisThread("hawser-http");
      context_.run();
    });
  }

  ~Loop() {
    context_.stop();
    thread_.join();
  }

 private:
  void Accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      // A newcomer never waits for room: the socket that has had the longest to finish gives way.
      if (!open_.empty() && (error ? error == asio::error::no_descriptors && HasNewcomer()
                                   : open_.size() == kMostSockets)) {
        open_.front()->Close();
      }
      if (error) return AcceptLater();
      fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
      std::make_shared<Exchange>(std::move(socket), pages_, reporter_, open_)->Start();
      Accept();
    });
  }

  // With no descriptor free, accepting fails whether or not there is anyone to accept.
  bool HasNewcomer() {
    pollfd backlog{.fd = acceptor_.native_handle(), .events = POLLIN};
    return poll(&backlog, 1, 0) > 0;
  }

  // Out of descriptors or memory: the socket stays in the backlog until there are some again.
  void AcceptLater() {
    pause_.expires_after(std::chrono::milliseconds(20));
    pause_.async_wait([this](error_code /*cancelled*/) { Accept(); });
  }

  const Pages pages_;
  Exchange::List open_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  asio::steady_timer pause_{context_};
  asio::thread_pool reporter_{1};
  std::thread thread_;
};

HttpServer::HttpServer(Descriptor listener, Pages pages)
    : loop_(std::make_unique<Loop>(std::move(listener), std::move(pages))) {}

HttpServer::~HttpServer() = default;

}  // namespace hawser
