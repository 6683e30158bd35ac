#include "server/listeners/web/http_session.h"

#include <array>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "base/logging.h"
#include "base/text.h"
#include "server/auth/origin.h"
#include "server/codec/protobuf/json.h"
#include "server/dispatcher/dispatcher.h"
#include "server/listeners/web/publish_request.h"
#include "server/listeners/web/response.h"
#include "server/listeners/web/upgrades.h"
#include "server/listeners/web/web_loop.h"

namespace hawser::web {
namespace {

Response ResponseFor(const absl::Status& error) {
  return Response::For(error, protobuf::RenderErrorJson(error));
}

// A browser does not tell a page why its request failed, so the log has to.
void WarnOfStranger(const absl::Status& refusal) {
  static Throttle warnings;
  if (warnings.Allows()) Log(LogLevel::kWarning, "{}", MessageOf(refusal));
}

bool IsCablePath(std::string_view path) { return path == "/cable" || path == "/cable/"; }

class HttpSession final : public Protocol {
 public:
  HttpSession(Socket& socket, const WebParts& parts) : socket_(socket), parts_(parts) {
    AwaitRequest();
  }

  void Advance() override {
    if (stage_ == Stage::kResponse && socket_.flushed()) {
      AwaitRequest();
      resting_ = true;
    }
    std::array<char, 64 * kKiB> buffer;
    for (std::string_view fresh; stage_ <= Stage::kBody;) {
      unparsed_ = input_.empty() ? fresh : input_.append(fresh);
      Parse();
      if (unparsed_.size() != input_.size()) std::string(unparsed_).swap(input_);
      if (stage_ > Stage::kBody || (fresh = Receive(buffer)).empty()) break;
    }
    socket_.SetHeldForInput(input_.capacity() + reader_->footprint());
  }

  void Tick() override {
    if (socket_.loop().now() < deadline_) return;
    const bool begun = !input_.empty() || !request().method.empty();
    if (stage_ > Stage::kBody || !begun) return socket_.Close();
    Respond(ResponseFor(WithHttpStatus(
        408, Error(Code::kDeadlineExceeded, "the request did not come in time (--{})",
                   stage_ == Stage::kHead ? "auth-timeout" : "keepalive"))));
  }

  bool owes_answer() const override { return stage_ == Stage::kPublishing; }

 private:
  enum class Stage { kHead, kBody, kPublishing, kResponse, kOver };

  Request& request() { return reader_->request(); }

  void Enter(Stage stage, Duration patience) {
    stage_ = stage;
    deadline_ = socket_.loop().now() + patience;
  }

  void AwaitRequest() {
    reader_.emplace();
    origin_.clear();
    socket_.HoldForOutput(-std::exchange(unsent_, 0));
    Enter(Stage::kHead, parts_.options->auth_timeout);
  }

  std::string_view Receive(std::span<char> buffer) {
    const size_t size = socket_.Receive(buffer);
    if (socket_.ended()) socket_.Close();
    if (size > 0 && std::exchange(resting_, false)) Enter(stage_, parts_.options->auth_timeout);
    return {buffer.data(), size};
  }

  // As far as the input goes, or the request.
  void Parse() {
    while (stage_ <= Stage::kBody) {
      const absl::StatusOr<size_t> taken = reader_->Read(unparsed_);
      if (!taken.ok()) return Respond(ResponseFor(taken.status()));
      unparsed_.remove_prefix(*taken);
      if (reader_->has_head()) Route();
      if (*taken == 0) return;
    }
  }

  // Called with the head, and again after each piece of the body.
  void Route() {
    const bool first = stage_ == Stage::kHead;
    resting_ = false;
    if (first && !RouteHead()) return;
    if (const absl::Status status = CheckPublishSoFar(request(), *parts_.options); !status.ok()) {
      parts_.outcomes.CountLimitOf(status);
      return Respond(ResponseFor(status));
    }
    if (reader_->is_done()) return Publish();
    if (!first) return;
    Enter(Stage::kBody, parts_.options->keepalive);
    if (request().version > 10 &&
        absl::EqualsIgnoreCase(std::string(request().header("expect")), "100-continue")) {
      Send(Response{.status = 100}.Serialize(request().version, /*keep_alive=*/true));
    }
  }

  // Returns true for a publish, and deals with any other request.
  bool RouteHead() {
    const Request& head = request();
    const bool publishes = IsPublishPath(head.path());
    // The origin of such a page is for Rails to judge.
    if (IsCablePath(head.path()) && head.method == "GET" && reader_->is_done()) {
      Upgraded(OpenCable(socket_, parts_, head, std::string(unparsed_)));
      return false;
    }
    if (const absl::Status status = CheckProvenance({head.header("origin"), head.header("host"),
                                                     socket_.tls() != nullptr, parts_.unguarded},
                                                    parts_.options->allow_origins);
        !status.ok()) {
      WarnOfStranger(status);
      Respond(ResponseFor(status));
      return false;
    }
    origin_ = head.header("origin");
    if (publishes && head.method == "POST") return true;
    if (!publishes && head.path() != "/connect" && !IsCablePath(head.path())) {
      Respond(
          ResponseFor(absl::NotFoundError("this port has POST /publish/TOPIC, POST /publish, and "
                                          "WebSockets at /connect and /cable")));
    } else if (publishes && head.method == "OPTIONS") {
      Respond({.status = 204,
               .headers = {{"Access-Control-Allow-Methods", "POST"},
                           {"Access-Control-Allow-Headers",
                            std::string(head.header("access-control-request-headers"))},
                           {"Access-Control-Max-Age", "600"}}});
    } else if (!publishes && head.method == "GET" && reader_->is_done()) {
      Upgraded(
          OpenConnect(socket_, parts_, head, HandshakeWith(head.headers), std::string(unparsed_)));
    } else {
      const char* wanted = publishes ? "POST" : "GET";
      Response response = ResponseFor(
          WithHttpStatus(405, Error(Code::kUnimplemented, "this path takes only {}", wanted)));
      response.headers.emplace_back("Allow", wanted);
      Respond(std::move(response));
    }
    return false;
  }

  Handshake HandshakeWith(decltype(Request::headers) headers) {
    if (peer_.empty()) {
      peer_ = socket_.peer();
      if (socket_.tls() != nullptr) identity_ = socket_.tls()->PeerName();
    }
    return {.metadata = std::move(headers), .peer = peer_, .identity = identity_};
  }

  void Upgraded(const absl::Status& status) {
    stage_ = Stage::kOver;
    if (status.ok()) return;
    Response response = ResponseFor(status);
    response.headers = {{"Upgrade", "websocket"}, {"Sec-WebSocket-Version", "13"}};
    Respond(std::move(response));
  }

  void Publish() {
    stage_ = Stage::kPublishing;
    deadline_ = Time::max();
    const std::string key(request().header("idempotency-key"));
    parts_.dispatcher.Publish(
        HandshakeWith(std::exchange(request().headers, {})),
        [&] { return ParsePublish(request(), key, *parts_.options); },
        [mailbox = socket_.loop().mailbox(),
         weak = std::weak_ptr(self_)](const absl::StatusOr<PublishOutcome>& outcome) {
          Response response = outcome.ok() ? Response{.json = protobuf::RenderPublishJson(*outcome)}
                                           : ResponseFor(outcome.status());
          mailbox->Post([weak, response = std::move(response)]() mutable {
            if (const auto self = weak.lock()) (*self)->Respond(std::move(response));
          });
        });
    std::string().swap(request().body);
  }

  void Respond(Response response) {
    if (!origin_.empty()) {
      response.headers.insert(response.headers.end(), {{"Access-Control-Allow-Origin", origin_},
                                                       {"Access-Control-Allow-Credentials", "true"},
                                                       {"Vary", "Origin"}});
    }
    // The rest of a request that was refused early is never read.
    const bool stays = reader_->is_done() && request().keep_alive && request().method != "HEAD" &&
                       parts_.dispatcher.accepting();
    Enter(stays ? Stage::kResponse : Stage::kOver, parts_.options->keepalive);
    Send(response.Serialize(request().version, stays));
    stays ? socket_.Wake() : socket_.CloseGently();
  }

  void Send(std::string_view bytes) {
    socket_.Queue(Bytes::Copy(bytes));
    socket_.Flush();
    if (socket_.flushed()) return;
    unsent_ += std::ssize(bytes);
    socket_.HoldForOutput(std::ssize(bytes));
  }

  Socket& socket_;
  const WebParts& parts_;
  Stage stage_ = Stage::kHead;
  Time deadline_;
  bool resting_ = false;       // Between requests. The next one's time starts with its first byte.
  std::string input_;          // What has come, and could not be parsed yet.
  std::string_view unparsed_;  // Only within Advance: the end of that, or of what has just come.
  std::optional<RequestReader> reader_;
  std::string origin_;  // Of this request, if a page sent it and may.
  int64_t unsent_ = 0;  // Of the response, if the socket did not take it at once.
  std::string peer_;
  std::string identity_;  // By the client's certificate.
  // How the outcome of a publish finds out whether this is still here.
  const std::shared_ptr<HttpSession*> self_ = std::make_shared<HttpSession*>(this);
};

}  // namespace

std::unique_ptr<Protocol> MakeHttpSession(Socket& socket, const WebParts& parts) {
  return std::make_unique<HttpSession>(socket, parts);
}

}  // namespace hawser::web
