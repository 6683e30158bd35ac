#include "server/log/redis/net/event_loop.h"

#include <utility>  // Boost 1.74's Asio needs it, and does not include it.
//
#include <hiredis/hiredis.h>

// GCC misses that Boost 1.74's resolver checks an address's size before it copies the address.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#include <boost/asio/ip/tcp.hpp>
#pragma GCC diagnostic pop

#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <optional>

#include "base/units.h"
#include "server/log/redis/net/address.h"

namespace hawser::redis {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// Silence is counted in ticks of a timer. Time in which this thread did not run then counts for one
// tick at most, and is not blamed on the server.
constexpr int kTicksPerTimeout = 8;

absl::Status Describe(error_code error) {
  const bool closed = error == asio::error::eof || error == asio::ssl::error::stream_truncated;
  return absl::UnavailableError(closed ? "it closed the connection" : error.message());
}

// A link's state. Its pending operations share in owning it.
class Socket : public std::enable_shared_from_this<Socket> {
 public:
  Socket(asio::io_context& io, Duration timeout, Link::OnLoss on_loss)
      : resolver_(io), socket_(io), timer_(io), timeout_(timeout), on_loss_(std::move(on_loss)) {}

  // `tls` may be null.
  void Connect(const Address& address, asio::ssl::context* tls) {
    if (tls != nullptr) {
      tls_.emplace(socket_, *tls);
      SSL_set1_host(tls_->native_handle(), address.host.c_str());
      SSL_set_tlsext_host_name(tls_->native_handle(), address.host.c_str());
    }
    resolver_.async_resolve(
        address.host, address.port, tcp::resolver::numeric_service,
        [self = shared_from_this()](error_code error, const auto& found) {
          if (error) return self->Lose(absl::UnavailableError("its name cannot be resolved"));
          if (self->closed_) return;
          asio::async_connect(self->socket_, found, self->Then(&Socket::Secure));
        });
    Watch();
  }

  void Send(const Link::Command& command, Link::OnReply on_reply) {
    std::vector<const char*> words(command.size());
    std::vector<size_t> sizes(command.size());
    for (size_t i = 0; i < command.size(); ++i) {
      words[i] = command[i].empty() ? "" : command[i].data();
      sizes[i] = command[i].size();
    }
    char* formatted = nullptr;
    const int size = redisFormatCommandArgv(&formatted, static_cast<int>(words.size()),
                                            words.data(), sizes.data());
    queued_.append(formatted, size);
    redisFreeCommand(formatted);
    awaited_.push_back(std::move(on_reply));
    if (connected_ && unwritten_.empty()) Write(0);
  }

  void Close() {
    closed_ = true;
    awaited_.clear();
    resolver_.cancel();
    timer_.cancel();
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  // An operation's handler, which goes on with a method unless the link has ended.
  template <typename... Results>
  struct Step {
    template <typename... Given>
    void operator()(error_code error, [[maybe_unused]] const Given&... given) {
      if (error) self->Lose(Describe(error));
      if (self->closed_) return;
      if constexpr (sizeof...(Results) == 0) {
        (*self.*method)();
      } else {
        (*self.*method)(given...);
      }
    }

    std::shared_ptr<Socket> self;
    void (Socket::*method)(Results...);
  };

  template <typename... Results>
  Step<Results...> Then(void (Socket::*method)(Results...)) {
    return {shared_from_this(), method};
  }

  void Secure() {
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    tls_ ? tls_->async_handshake(asio::ssl::stream_base::client, Then(&Socket::Begin)) : Begin();
  }

  void Begin() {
    connected_ = true;
    Write(0);
    Read();
  }

  void Write(size_t written) {
    unwritten_.remove_prefix(written);
    if (unwritten_.empty()) {
      unwritten_ = writing_ = std::exchange(queued_, {});
      if (unwritten_.empty()) return writing_.shrink_to_fit();
    } else {
      silent_ticks_ = 0;  // The server is taking in a large command.
    }
    const auto bytes = asio::buffer(unwritten_.data(), unwritten_.size());
    tls_ ? tls_->async_write_some(bytes, Then(&Socket::Write))
         : socket_.async_write_some(bytes, Then(&Socket::Write));
  }

  void Read() {
    tls_ ? tls_->async_read_some(asio::buffer(input_), Then(&Socket::Parse))
         : socket_.async_read_some(asio::buffer(input_), Then(&Socket::Parse));
  }

  void Parse(size_t size) {
    silent_ticks_ = 0;
    parser_.Feed({input_.data(), size});
    while (!closed_) {
      const absl::StatusOr<std::optional<Reply>> next = parser_.Next();
      if (!next.ok()) return Lose(next.status());
      const std::optional<Reply>& reply = *next;
      if (!reply) return Read();
      Dispatch(*reply);
    }
  }

  void Dispatch(const Reply& reply) {
    if (awaited_.empty()) {
      return Lose(reply.status().ok() ? absl::UnavailableError("it said something unasked")
                                      : reply.status());
    }
    Link::OnReply on_reply = std::move(awaited_.front());
    awaited_.pop_front();
    if (on_reply != nullptr) return on_reply(reply);
    if (!reply.status().ok()) Lose(reply.status());
  }

  void Watch() {
    silent_ticks_ = awaited_.empty() ? 0 : silent_ticks_ + 1;
    if (silent_ticks_ > kTicksPerTimeout) return Lose(absl::UnavailableError("it does not answer"));
    timer_.expires_after(timeout_ / kTicksPerTimeout);
    timer_.async_wait(Then(&Socket::Watch));
  }

  void Lose(const absl::Status& cause) {
    if (closed_) return;
    Close();
    on_loss_(cause);
  }

  tcp::resolver resolver_;
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  asio::steady_timer timer_;
  const Duration timeout_;
  Link::OnLoss on_loss_;
  bool connected_ = false;
  bool closed_ = false;
  int silent_ticks_ = 0;

  std::string queued_;
  std::string writing_;
  std::string_view unwritten_;  // The rest of `writing_`.
  std::deque<Link::OnReply> awaited_;
  ReplyParser parser_;
  std::array<char, 128 * kKiB> input_;
};

class SocketLink final : public Link {
 public:
  explicit SocketLink(std::shared_ptr<Socket> socket) : socket_(std::move(socket)) {}
  ~SocketLink() override { socket_->Close(); }

  void Send(const Command& command, OnReply on_reply) override {
    socket_->Send(command, std::move(on_reply));
  }

 private:
  const std::shared_ptr<Socket> socket_;
};

class AsioLoop final : public EventLoop {
 public:
  explicit AsioLoop(const Config& config) : config_(config) {}

  std::unique_ptr<Link> Dial(const std::string& host_and_port, Duration patience,
                             Link::OnLoss on_loss) override {
    auto socket = std::make_shared<Socket>(io_, patience, std::move(on_loss));
    socket->Connect(Address::Parse(host_and_port), config_.tls ? &Tls() : nullptr);
    return std::make_unique<SocketLink>(std::move(socket));
  }

  void Turn(Duration patience) override {
    // All that is ready goes into one turn, so that what the callbacks cause can be sent together.
    constexpr int kMostCallbacks = 64;
    if (io_.run_one_for(patience) == 0) return;
    for (int i = 1; i < kMostCallbacks && io_.poll_one() > 0;) ++i;
  }

  void Wake() override {
    asio::post(io_, [] {});
  }

 private:
  // As the files have it now. Reading the system's authorities is too slow to do for each link.
  asio::ssl::context& Tls() {
    const std::shared_ptr<const TlsSet> files = config_.credentials.redis_tls.get();
    if (tls_ != nullptr && files == tls_files_) return *tls_;
    tls_files_ = files;
    tls_ = std::make_unique<asio::ssl::context>(asio::ssl::context::tls_client);
    tls_->set_verify_mode(asio::ssl::verify_peer);
    if (files != nullptr && !files->authority.empty()) {
      files->AddAuthoritiesTo(*SSL_CTX_get_cert_store(tls_->native_handle()));
    } else {
      tls_->set_default_verify_paths();
    }
    if (files != nullptr) files->PresentWith(*tls_->native_handle());
    return *tls_;
  }

  const Config& config_;
  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> never_idle_{io_.get_executor()};
  std::shared_ptr<const TlsSet> tls_files_;
  std::unique_ptr<asio::ssl::context> tls_;
};

}  // namespace

std::unique_ptr<EventLoop> EventLoop::Make(const Config& config) {
  return std::make_unique<AsioLoop>(config);
}

}  // namespace hawser::redis
