#include "server/log/redis/link.h"

#include <openssl/err.h>

#include <array>
#include <system_error>

#include "base/status.h"
#include "base/units.h"

namespace hawser::redis {
namespace {

// Words the failure of the last OpenSSL call.
absl::Status Failure() {
  const int system_error = errno;
  const unsigned long error = ERR_get_error();  // NOLINT(google-runtime-int)
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error))
    return absl::UnavailableError(std::generic_category().message(ERR_GET_REASON(error)));
  if (const char* reason = ERR_reason_error_string(error); error != 0 && reason != nullptr) {
    return absl::UnavailableError(ERR_GET_LIB(error) == ERR_LIB_BIO ? "its name cannot be resolved"
                                                                    : reason);
  }
  return absl::UnavailableError(system_error == 0 ? "it closed the connection"
                                                  : std::generic_category().message(system_error));
}

absl::Status Await(pollfd interest, Time deadline) {
  if (Clock::now() >= deadline) return absl::UnavailableError("it does not answer");
  poll(&interest, 1, static_cast<int>(ToMilliseconds(deadline - Clock::now())) + 1);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Link>> Link::Dial(const std::string& address, const Config& config) {
  std::unique_ptr<Link> link(new Link(config.timeout));
  link->stream_.reset(BIO_new_connect(address.c_str()));
  BIO_set_conn_mode(link->stream_.get(), BIO_SOCK_NONBLOCK | BIO_SOCK_NODELAY);
  if (config.tls) HAWSER_RETURN_IF_ERROR(link->Secure(address, config));
  BIO* stream = link->stream_.get();
  const Time deadline = Clock::now() + config.timeout;
  while (errno = 0, BIO_do_connect(stream) <= 0) {
    if (!BIO_should_retry(stream)) return Failure();
    pollfd interest = link->Interest();
    interest.events = BIO_should_read(stream) ? POLLIN : POLLOUT;
    HAWSER_RETURN_IF_ERROR(Await(interest, deadline));
  }
  link->reader_->maxbuf = kMiB;  // Or its buffer is freed and grown again for every large reply.
  return link;
}

absl::Status Link::Secure(const std::string& address, const Config& config) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()),
                                                                  SSL_CTX_free);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_mode(context.get(),
                   SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  if (const auto trusted = config.credentials.redis_tls.get()) {
    trusted->AddAuthoritiesTo(*SSL_CTX_get_cert_store(context.get()));
  } else if (SSL_CTX_set_default_verify_paths(context.get()) != 1) {
    return Failure();
  }
  const char* host = BIO_get_conn_hostname(stream_.get());
  stream_.reset(BIO_push(BIO_new_ssl(context.get(), /*client=*/1), stream_.release()));
  SSL* tls = nullptr;
  BIO_get_ssl(stream_.get(), &tls);
  if (host == nullptr || SSL_set1_host(tls, host) != 1)
    return Error(Code::kUnavailable, "{} names no host", address);
  SSL_set_tlsext_host_name(tls, host);
  return absl::OkStatus();
}

void Link::Send(const Command& command, OnReply on_reply, bool survives_full_memory) {
  std::vector<const char*> words;
  std::vector<size_t> sizes;
  for (const std::string_view word : command) {
    words.push_back(word.empty() ? "" : word.data());
    sizes.push_back(word.size());
  }
  char* formatted = nullptr;
  const int size = redisFormatCommandArgv(&formatted, static_cast<int>(words.size()), words.data(),
                                          sizes.data());
  output_.append(formatted, size);
  redisFreeCommand(formatted);
  if (awaited_.empty()) last_progress_ = Clock::now();
  awaited_.push_back({std::move(on_reply), survives_full_memory});
}

absl::Status Link::Pump() {
  // One buffer at a time, so that a flood of messages does not keep the caller from its other work.
  std::array<char, 256 * kKiB> input;
  int size = 0;
  int total = 0;
  while (total < std::ssize(input) &&
         (errno = 0, size = BIO_read(stream_.get(), &input[total],
                                     static_cast<int>(input.size()) - total)) > 0) {
    total += size;
  }
  more_to_read_ = size > 0;
  absl::Status status = size > 0 || BIO_should_retry(stream_.get()) ? absl::OkStatus() : Failure();
  redisReaderFeed(reader_.get(), input.data(), total);
  for (void* next = nullptr;;) {
    if (redisReaderGetReply(reader_.get(), &next) != REDIS_OK)
      return absl::UnavailableError("it does not speak Redis's protocol");
    if (next == nullptr) break;
    const std::unique_ptr<redisReply, decltype(&freeReplyObject)> reply(
        static_cast<redisReply*>(next), freeReplyObject);
    HAWSER_RETURN_IF_ERROR(Dispatch(*reply));
  }
  HAWSER_RETURN_IF_ERROR(status);

  while (written_ < output_.size()) {
    size = BIO_write(stream_.get(), &output_[written_],
                     static_cast<int>(std::min(output_.size() - written_, kMiB)));
    if (size <= 0 && !BIO_should_retry(stream_.get())) return Failure();
    if (size <= 0) break;
    written_ += size;
  }
  if (written_ >= output_.size() / 2) output_.erase(0, std::exchange(written_, 0));
  if (!awaited_.empty() && Clock::now() - last_progress_ > timeout_)
    return absl::UnavailableError("it does not answer");
  return absl::OkStatus();
}

absl::Status Link::Dispatch(const redisReply& reply) {
  if (on_message && reply.type == REDIS_REPLY_ARRAY && reply.elements >= 3 &&
      TextOf(*reply.element[0]).ends_with("message")) {
    on_message(TextOf(*reply.element[reply.elements - 2]),
               TextOf(*reply.element[reply.elements - 1]));
    return absl::OkStatus();
  }
  const bool is_error = reply.type == REDIS_REPLY_ERROR;
  if (awaited_.empty() || (is_error && !(awaited_.front().survives_full_memory &&
                                         TextOf(reply).find("OOM ") != std::string_view::npos))) {
    // An error may go on to repeat a password or a topic, and this is shown on the HTTP port.
    const std::string_view text = is_error ? TextOf(reply) : "something unasked";
    return Error(
        Code::kUnavailable, "it said: {}",
        text.substr(0, std::min({text.find(", with args"), text.find(":v1:"), size_t{200}})));
  }
  OnReply on_reply = std::move(awaited_.front().on_reply);
  awaited_.pop_front();
  last_progress_ = Clock::now();
  return on_reply == nullptr ? absl::OkStatus() : on_reply(reply);
}

pollfd Link::Interest() const {
  // TLS may hold input that poll cannot see; asking for POLLOUT then makes it return at once.
  const bool wants_out = more_to_read_ || written_ < output_.size();
  return {.fd = static_cast<int>(BIO_get_fd(stream_.get(), nullptr)),
          .events = static_cast<int16_t>(wants_out ? POLLIN | POLLOUT : POLLIN)};
}

absl::Status Link::PumpUntil(const std::function<bool()>& condition) {
  for (const Time deadline = Clock::now() + timeout_;;) {
    HAWSER_RETURN_IF_ERROR(Pump());
    if (condition()) return absl::OkStatus();
    HAWSER_RETURN_IF_ERROR(Await(Interest(), deadline));
  }
}

}  // namespace hawser::redis
