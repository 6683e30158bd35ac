#include "server/app/config/option_table.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "server/auth/grant_rule.h"
#include "server/auth/origin.h"
#include "server/auth/personal.h"
#include "server/codec/retention.h"

namespace hawser {
namespace {

using std::chrono::hours;
using std::chrono::milliseconds;

template <typename T>
using Field = T Options::*;

// The part of an OptionSpec that depends on the option's type. `parse` reads text into a value.
template <typename T, typename Parse, typename Show>
OptionSpec Spec(std::string type, Field<T> field, Parse parse, Show show) {
  return {
      .type = std::move(type),
      .set = [=](Options& options, const std::string& text) { return parse(text, options.*field); },
      .show = [=](const Options& options) -> std::string { return show(options.*field); },
      .differs = [=](const Options& a, const Options& b) { return a.*field != b.*field; },
      .copy = [=](const Options& from, Options& to) { to.*field = from.*field; }};
}

template <typename T, typename Parse, typename Show>
OptionSpec Ranged(std::string type, Field<T> field, T least, T most, Parse parse, Show show) {
  const auto parse_in_range = [=](const std::string& text, T& out) {
    const absl::StatusOr<T> value = parse(text);
    HAWSER_RETURN_IF_ERROR(value.status());
    if (*value < least || *value > most) {
      return Error(Code::kInvalidArgument, "{} is not between {} and {}", Quoted(text), show(least),
                   show(most));
    }
    out = *value;
    return absl::OkStatus();
  };
  return Spec(std::move(type), field, parse_in_range, show);
}

OptionSpec Count(Field<int> field, int least, int most = 1'000'000'000) {
  const auto parse = [](const std::string& text) -> absl::StatusOr<int> {
    if (int number = 0; absl::SimpleAtoi(text, &number)) return number;
    return Error(Code::kInvalidArgument, "{} is not a whole number", Quoted(text));
  };
  return Ranged("N", field, least, most, parse, [](int number) { return std::to_string(number); });
}

OptionSpec Size(Field<size_t> field, size_t least, size_t most = kMiB * kMiB) {
  return Ranged("SIZE", field, least, most, ParseSize, [](size_t size) -> std::string {
    if (size == Options::kAuto) return "auto";
    return absl::StrReplaceAll(FormatSize(static_cast<double>(size)), {{" ", ""}});
  });
}

// A size, or "auto".
OptionSpec Budget(Field<size_t> field, size_t least) {
  OptionSpec spec = Size(field, least);
  spec.set = [field, set_size = spec.set](Options& options, const std::string& text) {
    if (text != "auto") return set_size(options, text);
    options.*field = Options::kAuto;
    return absl::OkStatus();
  };
  return spec;
}

OptionSpec Period(Field<Duration> field, Duration least, Duration most = hours(24 * 20)) {
  return Ranged("TIME", field, least, most, ParseDuration,
                [](Duration time) { return absl::FormatDuration(absl::FromChrono(time)); });
}

OptionSpec Text(std::string type, Field<std::string> field) {
  const auto parse = [](const std::string& text, std::string& out) {
    out = text;
    return absl::OkStatus();
  };
  return Spec(std::move(type), field, parse, std::identity());
}

OptionSpec Switch(Field<bool> field) {
  const auto parse = [](const std::string& text, bool& out) {
    if (absl::SimpleAtob(text, &out)) return absl::OkStatus();
    return Error(Code::kInvalidArgument, "{} is neither true nor false", Quoted(text));
  };
  return Spec("", field, parse, [](bool on) { return on ? "on" : "off"; });
}

// `names` are in the order of the enumerators.
template <typename Enum>
OptionSpec Choice(Field<Enum> field, const std::vector<std::string>& names) {
  const auto parse = [names](const std::string& text, Enum& out) {
    const auto found = std::find(names.begin(), names.end(), absl::AsciiStrToLower(text));
    if (found == names.end()) {
      return Error(Code::kInvalidArgument, "{} is not one of {}", Quoted(text),
                   absl::StrJoin(names, ", "));
    }
    out = static_cast<Enum>(found - names.begin());
    return absl::OkStatus();
  };
  return Spec("NAME", field, parse,
              [names](Enum value) { return names[static_cast<size_t>(value)]; });
}

OptionSpec List(std::string type, Field<std::vector<std::string>> field,
                absl::Status (*validate)(std::string_view) = nullptr) {
  const auto parse = [validate](const std::string& text, std::vector<std::string>& out) {
    if (validate != nullptr) HAWSER_RETURN_IF_ERROR(validate(text));
    out.push_back(text);
    return absl::OkStatus();
  };
  OptionSpec spec = Spec(std::move(type), field, parse,
                         [](const auto& values) { return absl::StrJoin(values, ","); });
  spec.repeatable = true;
  return spec;
}

// An empty name stands for no file, as it does for an option that takes only one.
OptionSpec Files(Field<std::vector<std::string>> field) {
  OptionSpec spec = List("FILE", field);
  spec.set = [add = spec.set](Options& options, const std::string& text) {
    return text.empty() ? absl::OkStatus() : add(options, text);
  };
  return spec;
}

}  // namespace

std::string OptionSpec::variable() const {
  return "HAWSER_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
}

std::vector<OptionSpec> OptionTable() {
  std::vector<OptionSpec> table;
  const auto add = [&](const char* name, OptionSpec spec, const char* help) {
    spec.name = name;
    spec.help = help;
    table.push_back(std::move(spec));
  };
  const auto add_live = [&](const char* name, OptionSpec spec, const char* help) {
    spec.live = true;
    add(name, std::move(spec), help);
  };

  add("listen", Text("HOST:PORT", &Options::listen),
      "Where gRPC clients connect. Port 0 picks a free one.");
  add("web-listen", Text("HOST:PORT", &Options::web_listen),
      "Where browsers open WebSockets, and HTTP clients publish. It is off unless set.");
  add_live("allow-origin", List("ORIGIN", &Options::allow_origins, ValidateOrigin),
           "A site whose pages may use --web-listen, such as https://app.example.com. Repeatable.");
  add("http-listen", Text("HOST:PORT", &Options::http_listen),
      "Where the status page, metrics and health are served.");
  add("admin-listen", Text("HOST:PORT", &Options::admin_listen),
      "Where the admin service is served.");

  add("tls-cert", Text("FILE", &Options::tls_cert),
      "The PEM certificate chain of every listener but --http-listen.");
  add("tls-key", Text("FILE", &Options::tls_key), "Its private key.");
  add("tls-client-ca", Text("FILE", &Options::tls_client_ca),
      "Requires client certificates from these authorities.");
  add("jwt-secret-file", Files(&Options::jwt_secret_files),
      "Requires tokens, and admits those signed with a secret in this file (HS256). Repeatable.");
  add("jwt-public-key-file", Files(&Options::jwt_public_key_files),
      "The same for the PEM public keys in this file (RS256 or ES256). Repeatable.");
  add("jwks-url", Text("URL", &Options::jwks_url),
      "The same for the keys that an identity provider publishes here.");
  add("jwks-tls-ca", Text("FILE", &Options::jwks_tls_ca),
      "Whom to trust for that URL, instead of the system's authorities.");
  add("jwks-refresh", Period(&Options::jwks_refresh, milliseconds(100)),
      "How often those keys are fetched. A token with a new key also has them fetched.");
  add("jwt-issuer", Text("NAME", &Options::jwt_issuer), "What a token's iss must be.");
  add("jwt-audience", Text("NAME", &Options::jwt_audience),
      "What a token's aud must hold. Without it, a token must have no aud.");
  add_live("grant", List("RULE", &Options::grants, ValidateGrantRule),
           "Gives tokens a grant, as in `subscribe news.> if scope=read:news`. Repeatable.");
  add("allow-anonymous", Switch(&Options::allow_anonymous),
      "Lets --listen and --web-listen leave loopback without authentication.");
  add("allow-plaintext", Switch(&Options::allow_plaintext),
      "Lets a listener leave loopback without TLS.");

  add_live("min-workers", Count(&Options::min_workers, 1, 4096),
           "Threads that the pool always has. Equal to the maximum, it fixes the size.");
  add_live("max-workers", Count(&Options::max_workers, 1, 4096),
           "Threads that the pool may grow to. Set alone, it lowers the minimum too.");
  add("io-threads", Count(&Options::io_threads, 0, 256),
      "Threads that read and write each listener's sockets. 0 is one for every two cores, memory "
      "allowing.");
  add_live("channel-workers", List("NAME=N", &Options::channel_workers),
           "The most workers that a channel may occupy. Repeatable.");
  add_live("handler-timeout", Period(&Options::handler_timeout, milliseconds(1)),
           "When a handler is told to give up.");
  add_live("slow-command", Period(&Options::slow_command, milliseconds(1)),
           "From arrival to reply, what the diagnosis, the log and `hawser slow` call slow.");

  add("max-memory", Budget(&Options::max_memory, 64 * kMiB),
      "What the auto budgets are fitted to: by default the cgroup's limit, or the machine's "
      "memory.");
  add("max-queue", Count(&Options::max_queue, 1),
      "Commands that may wait before reading pauses. One connection may hold an eighth.");
  add("max-queue-size", Budget(&Options::max_queue_size, 1), "The same bound, in bytes.");
  add("max-message-size", Size(&Options::max_message_size, 1, 256 * kMiB),
      "A message's data and headers. Near 4MiB and above, clients must raise gRPC's own limit.");
  add("max-frame-size", Size(&Options::max_frame_size, 1, 512 * kMiB),
      "A client's frame or unary request; always 64KiB more than a message at least.");
  add("max-frame-commands", Count(&Options::max_frame_commands, 1),
      "Commands in one frame, or publications in one request.");
  add_live("max-headers", Count(&Options::max_headers, 0), "Headers of one message.");
  add_live("max-params", Count(&Options::max_params, 0), "Params of one join.");
  add_live("max-params-size", Size(&Options::max_params_size, 0),
           "Their names and values together.");
  add_live("max-command-rate", Count(&Options::max_command_rate, 0),
           "Commands a second on one connection, with a second's worth of burst. 0 is no limit.");
  add("max-transport-memory", Budget(&Options::max_transport_memory, 16 * kMiB),
      "Memory for frames on their way through each listener. Near it, the sockets that hold the "
      "most are "
      "closed.");
  add("max-pending", Size(&Options::max_pending, 1),
      "Unsent bytes past which a connection is cut as a slow subscriber.");
  add("max-pending-total", Budget(&Options::max_pending_total, 1),
      "Memory for all unsent messages. Past it, those furthest behind are cut.");
  add("max-connections", Count(&Options::max_connections, 0),
      "Open streams. 0 is as many as descriptors and memory allow.");
  add("max-streams-per-socket", Count(&Options::max_streams_per_socket, 1),
      "Open streams that share one TCP connection.");
  add("auth-timeout", Period(&Options::auth_timeout, milliseconds(100)),
      "How long a stream may take to be admitted, or a socket may have no call.");
  add_live("max-subscriptions", Count(&Options::max_subscriptions, 1),
           "Topics and patterns of one connection, its channels' streams included.");
  add_live("max-channels", Count(&Options::max_channels, 1),
           "Channel instances of one connection.");
  add("max-state-size", Budget(&Options::max_state_size, 64 * kKiB),
      "Memory for all connections' subscriptions and channel instances. Each gets a share.");

  add("history-size", Budget(&Options::history_size, 0),
      "Memory for history. Dead topics give theirs up first, and then the largest.");
  add("history-ttl", Period(&Options::history_ttl, Duration::zero()),
      "How long a message is kept, and the position of a topic that is not in use.");
  add("retain", List("PATTERN=TIME", &Options::retain, Retention::Validate),
      "Matching topics keep their newest message that long. An empty message clears it. "
      "Repeatable.");
  add("retain-size", Budget(&Options::retain_size, 1),
      "Memory for retained messages, here or in Redis. Past it, the oldest go.");
  add("dedupe-window", Period(&Options::dedupe_window, milliseconds(1)),
      "How long a repeated idempotency key, or a publish that is sent again, is recognized.");
  add("dedupe-size", Budget(&Options::dedupe_size, 64 * kKiB),
      "Memory for that, here or in Redis. Past it, the sender with the most loses its oldest.");

  add("redis", Text("URL", &Options::redis),
      "Joins the brokers on this Redis, or Redis Cluster: "
      "redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE].");
  add("redis-password", Text("TEXT", &Options::redis_password),
      "Its password. Set it as a variable: ps shows flags.");
  add("redis-password-file", Text("FILE", &Options::redis_password_file),
      "Its password, from a file.");
  add("redis-tls-ca", Text("FILE", &Options::redis_tls_ca),
      "Whom to trust for rediss://, instead of the system's authorities.");
  add("redis-tls-cert", Text("FILE", &Options::redis_tls_cert),
      "The certificate to show a Redis that asks for one.");
  add("redis-tls-key", Text("FILE", &Options::redis_tls_key), "Its private key.");
  add("redis-sentinel", List("HOST:PORT", &Options::redis_sentinels),
      "A sentinel to ask for the primary, whose name is then the URL's host. Repeatable.");
  add("redis-sentinel-password-file", Text("FILE", &Options::redis_sentinel_password_file),
      "The sentinels' password.");
  add("redis-prefix", Text("TEXT", &Options::redis_prefix), "What the names of keys start with.");
  add("redis-max-size", Size(&Options::redis_max_size, kMiB),
      "Messages and topics that are kept in Redis, or on each of a cluster's three primaries.");
  add("redis-history-size", Size(&Options::redis_history_size, 0),
      "How far back in one topic a replay from Redis reaches.");
  add("redis-timeout", Period(&Options::redis_timeout, milliseconds(100)),
      "Silence after which Redis counts as away.");

  add("heartbeat", Period(&Options::heartbeat, milliseconds(10)),
      "Silence after which a client is sent an empty frame.");
  add("keepalive", Period(&Options::keepalive, milliseconds(100)),
      "Silence after which a client is pinged. It is dropped if it takes as long again to answer.");
  add_live("drain-period", Period(&Options::drain_period, Duration::zero()),
           "The longest that a shutdown keeps a client that has no command left.");
  add_live("shutdown-timeout", Period(&Options::shutdown_timeout, milliseconds(100)),
           "When a shutdown stops waiting for handlers and clients.");

  add_live("allow-topics", List("PATTERN", &Options::allow_topics, ValidateGrant),
           "Topics that any admitted client may use. `{sub}` stands for its identity. Repeatable.");
  add("demo-channel", Switch(&Options::demo_channel),
      "Adds channel demo, whose actions are echo, sleep and spin. Any client can fill the pool.");
  add("channel-backend", List("NAME=ADDRESS", &Options::channel_backends),
      "Has a backend at HOST:PORT, tls://HOST:PORT or unix:PATH serve a channel. Repeatable.");
  add("connect-backend", Text("ADDRESS", &Options::connect_backend),
      "Has a backend identify or reject each client.");
  add_live("backend-timeout", Period(&Options::backend_timeout, milliseconds(1)),
           "How long a backend has to answer.");
  add("backend-tls-ca", Text("FILE", &Options::backend_tls_ca),
      "Whom to trust for tls:// backends, instead of the system's authorities.");
  add("backend-tls-cert", Text("FILE", &Options::backend_tls_cert),
      "A client certificate to show them.");
  add("backend-tls-key", Text("FILE", &Options::backend_tls_key), "Its private key.");

  add_live("log-level", Choice(&Options::log_level, {"debug", "info", "warning", "error"}),
           "One of debug, info, warning and error.");
  add("log-format", Choice(&Options::log_format, {"text", "json"}), "Either text or json.");
  add("summary-interval", Period(&Options::summary_interval, Duration::zero()),
      "How often a summary with the peak queue is logged while there is traffic. 0 is never.");
  return table;
}

std::string OptionReference() {
  std::string text = "| Option | Default | Live | Meaning |\n|---|---|---|---|\n";
  for (const OptionSpec& option : OptionTable()) {
    const std::string shown = option.show(Options());
    text += fmt::format("| `--{}{}{}` | {} | {} | {} |\n", option.name,
                        option.type.empty() ? "" : " ", option.type, shown.empty() ? "none" : shown,
                        option.live ? "yes" : "", option.help);
  }
  return text;
}

}  // namespace hawser
