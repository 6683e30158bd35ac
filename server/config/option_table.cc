#include "server/config/option_table.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/topic.h"

namespace hawser {
namespace {

using std::chrono::hours;
using std::chrono::milliseconds;

// What an option's type contributes to its OptionSpec.
struct Value {
  std::string type;
  std::string shown;
  std::function<absl::Status(const std::string&)> set;
  bool repeatable = false;
};

template <typename T, typename Parse, typename Show>
Value Ranged(std::string type, T& field, T least, T most, Parse parse, Show show) {
  return {std::move(type), show(field), [=, &field](const std::string& text) {
            const absl::StatusOr<T> value = parse(text);
            HAWSER_RETURN_IF_ERROR(value.status());
            if (*value < least || *value > most) {
              return Error(Code::kInvalidArgument, "{} is not between {} and {}", Quoted(text),
                           show(least), show(most));
            }
            field = *value;
            return absl::OkStatus();
          }};
}

Value Count(int& field, int least, int most = 1'000'000'000) {
  const auto parse = [](const std::string& text) -> absl::StatusOr<int> {
    if (int number = 0; absl::SimpleAtoi(text, &number)) return number;
    return Error(Code::kInvalidArgument, "{} is not a whole number", Quoted(text));
  };
  return Ranged("N", field, least, most, parse, [](int number) { return std::to_string(number); });
}

Value Size(size_t& field, size_t least, size_t most = kMiB * kMiB) {
  return Ranged("SIZE", field, least, most, ParseSize, [](size_t size) {
    return absl::StrReplaceAll(FormatSize(static_cast<double>(size)), {{" ", ""}});
  });
}

Value Period(Duration& field, Duration least, Duration most = hours(24 * 20)) {
  return Ranged("TIME", field, least, most, ParseDuration,
                [](Duration time) { return absl::FormatDuration(absl::FromChrono(time)); });
}

Value Text(std::string type, std::string& field) {
  return {std::move(type), field, [&field](const std::string& text) {
            field = text;
            return absl::OkStatus();
          }};
}

Value Switch(bool& field) {
  return {"", "off", [&field](const std::string& text) {
            if (absl::SimpleAtob(text, &field)) return absl::OkStatus();
            return Error(Code::kInvalidArgument, "{} is neither true nor false", Quoted(text));
          }};
}

// `names` are in the order of the enumerators.
template <typename Enum>
Value Choice(Enum& field, const std::vector<std::string>& names) {
  return {"NAME", names[static_cast<size_t>(field)], [names, &field](const std::string& text) {
            const auto found = std::find(names.begin(), names.end(), absl::AsciiStrToLower(text));
            if (found == names.end()) {
              return Error(Code::kInvalidArgument, "{} is not one of {}", Quoted(text),
                           absl::StrJoin(names, ", "));
            }
            field = static_cast<Enum>(found - names.begin());
            return absl::OkStatus();
          }};
}

Value List(std::string type, std::vector<std::string>& field,
           absl::Status (*validate)(std::string_view) = nullptr) {
  return {std::move(type), "",
          [validate, &field](const std::string& text) {
            field.push_back(text);
            return validate == nullptr ? absl::OkStatus() : validate(text);
          },
          true};
}

}  // namespace

std::string OptionSpec::variable() const {
  return "HAWSER_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
}

std::vector<OptionSpec> OptionTable(Options& options) {
  std::vector<OptionSpec> table;
  const auto add = [&](const char* name, Value value, const char* help) {
    table.push_back({name, help, value.type, value.shown, value.repeatable, std::move(value.set)});
  };
  Options& o = options;

  add("listen", Text("HOST:PORT", o.listen), "Where clients connect. Port 0 picks a free one.");
  add("http-listen", Text("HOST:PORT", o.http_listen),
      "Where the status page, metrics and health are served.");
  add("admin-listen", Text("HOST:PORT", o.admin_listen), "Where the admin service is served.");

  add("tls-cert", Text("FILE", o.tls_cert),
      "The PEM certificate chain of both gRPC listeners. It is reloaded when it changes.");
  add("tls-key", Text("FILE", o.tls_key), "Its private key.");
  add("tls-client-ca", Text("FILE", o.tls_client_ca),
      "Requires client certificates from these authorities.");
  add("jwt-secret-file", Text("FILE", o.jwt_secret_file),
      "Requires tokens signed with this secret (HS256).");
  add("jwt-public-key-file", Text("FILE", o.jwt_public_key_file),
      "Requires tokens that this PEM key verifies (RS256 or ES256).");
  add("jwt-issuer", Text("NAME", o.jwt_issuer), "What a token's iss must be.");
  add("jwt-audience", Text("NAME", o.jwt_audience), "What a token's aud must hold.");
  add("allow-anonymous", Switch(o.allow_anonymous),
      "Lets --listen leave loopback without authentication.");
  add("allow-plaintext", Switch(o.allow_plaintext),
      "Lets a gRPC listener leave loopback without TLS.");

  add("min-workers", Count(o.min_workers, 1, 4096),
      "Threads that the pool always has. Equal to the maximum, it fixes the size.");
  add("max-workers", Count(o.max_workers, 1, 4096),
      "Threads that the pool may grow to. Set alone, it lowers the minimum too.");
  add("io-threads", Count(o.io_threads, 0, 256),
      "Threads that read and write sockets. 0 is one for every two cores.");
  add("channel-workers", List("NAME=N", o.channel_workers),
      "The most workers that a channel may occupy. Repeatable.");
  add("handler-timeout", Period(o.handler_timeout, milliseconds(1)),
      "When a handler is told to give up.");

  add("max-queue", Count(o.max_queue, 1),
      "Commands that may wait before reading pauses. One connection may hold an eighth.");
  add("max-queue-size", Size(o.max_queue_size, 1), "The same bound, in bytes.");
  add("max-message-size", Size(o.max_message_size, 1, 256 * kMiB),
      "A message's data and headers. Near 4MiB and above, clients must raise gRPC's own limit.");
  add("max-frame-size", Size(o.max_frame_size, 1, 512 * kMiB),
      "A client's frame or unary request; always 64KiB more than a message at least.");
  add("max-frame-commands", Count(o.max_frame_commands, 1),
      "Commands in one frame, or publications in one request.");
  add("max-headers", Count(o.max_headers, 0), "Headers of one message.");
  add("max-params", Count(o.max_params, 0), "Params of one join.");
  add("max-params-size", Size(o.max_params_size, 0), "Their names and values together.");
  add("max-command-rate", Count(o.max_command_rate, 0),
      "Commands a second on one connection, with a second's worth of burst. 0 is no limit.");
  add("max-transport-memory", Size(o.max_transport_memory, 16 * kMiB),
      "Memory for gRPC's own buffers. Past it, gRPC cancels calls.");
  add("max-pending", Size(o.max_pending, 1),
      "Unsent bytes past which a connection is cut as a slow subscriber.");
  add("max-pending-total", Size(o.max_pending_total, 1),
      "Memory for all unsent messages. Past it, those furthest behind are cut.");
  add("max-connections", Count(o.max_connections, 0),
      "Open streams. 0 is as many as the descriptor limit allows sockets.");
  add("max-streams-per-socket", Count(o.max_streams_per_socket, 1),
      "Open streams that share one TCP connection.");
  add("auth-timeout", Period(o.auth_timeout, milliseconds(100)),
      "How long a stream may take to be admitted, or a socket may have no call.");
  add("max-subscriptions", Count(o.max_subscriptions, 1),
      "Topics and patterns of one connection, its channels' streams included.");
  add("max-channels", Count(o.max_channels, 1), "Channel instances of one connection.");

  add("history-size", Size(o.history_size, 0),
      "Memory for history and topic bookkeeping, taken from the largest topics first.");
  add("history-ttl", Period(o.history_ttl, Duration::zero()),
      "How long a message is kept, and the position of a topic that is not in use.");

  add("redis", Text("URL", o.redis),
      "Joins the brokers on this Redis: redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE].");
  add("redis-password", Text("TEXT", o.redis_password),
      "Its password. Set it as a variable: ps shows flags.");
  add("redis-password-file", Text("FILE", o.redis_password_file), "Its password, from a file.");
  add("redis-tls-ca", Text("FILE", o.redis_tls_ca),
      "Whom to trust for rediss://, instead of the system's authorities.");
  add("redis-sentinel", List("HOST:PORT", o.redis_sentinels),
      "A sentinel to ask for the primary, whose name is then the URL's host. Repeatable.");
  add("redis-sentinel-password-file", Text("FILE", o.redis_sentinel_password_file),
      "The sentinels' password.");
  add("redis-prefix", Text("TEXT", o.redis_prefix),
      "What the names of keys and channels start with.");
  add("redis-history-size", Size(o.redis_history_size, 0),
      "History that Redis keeps for each topic.");
  add("redis-timeout", Period(o.redis_timeout, milliseconds(100)),
      "Silence after which Redis counts as away.");

  add("heartbeat", Period(o.heartbeat, milliseconds(10)),
      "Silence after which a client is sent an empty frame.");
  add("keepalive", Period(o.keepalive, milliseconds(100)),
      "Silence after which a client is pinged. It is dropped if it takes as long again to answer.");
  add("drain-period", Period(o.drain_period, Duration::zero()),
      "The most time over which a shutdown spreads its Goodbyes.");
  add("shutdown-timeout", Period(o.shutdown_timeout, milliseconds(100)),
      "When a shutdown stops waiting for handlers and clients.");

  add("allow-topics", List("PATTERN", o.allow_topics, ValidatePattern),
      "Topics that any client may use directly although channels are registered. Repeatable.");
  add("demo-channel", Switch(o.demo_channel),
      "Adds channel demo, whose actions are echo, sleep and spin. Any client can fill the pool.");
  add("channel-backend", List("NAME=ADDRESS", o.channel_backends),
      "Has a backend at HOST:PORT, tls://HOST:PORT or unix:PATH serve a channel. Repeatable.");
  add("connect-backend", Text("ADDRESS", o.connect_backend),
      "Has a backend identify or reject each client.");
  add("backend-timeout", Period(o.backend_timeout, milliseconds(1)),
      "How long a backend has to answer.");
  add("backend-tls-ca", Text("FILE", o.backend_tls_ca),
      "Whom to trust for tls:// backends, instead of the system's authorities.");
  add("backend-tls-cert", Text("FILE", o.backend_tls_cert), "A client certificate to show them.");
  add("backend-tls-key", Text("FILE", o.backend_tls_key), "Its private key.");

  add("log-level", Choice(o.log_level, {"debug", "info", "warning", "error"}),
      "One of debug, info, warning and error.");
  add("log-format", Choice(o.log_format, {"text", "json"}), "Either text or json.");
  add("summary-interval", Period(o.summary_interval, Duration::zero()),
      "How often a summary with the peak queue is logged while there is traffic. 0 is never.");
  return table;
}

std::string OptionReference() {
  Options defaults;
  std::string text = "| Option | Default | Meaning |\n|---|---|---|\n";
  for (const OptionSpec& option : OptionTable(defaults)) {
    text += fmt::format("| `--{}{}{}` | {} | {} |\n", option.name, option.type.empty() ? "" : " ",
                        option.type, option.default_value.empty() ? "none" : option.default_value,
                        option.help);
  }
  return text;
}

}  // namespace hawser
