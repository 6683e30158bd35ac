#include "server/log/redis/config.h"

#include <re2/re2.h>

#include "absl/strings/escaping.h"
#include "base/status.h"

namespace hawser::redis {
namespace {

// A percent sign that starts no escape stands for itself.
std::string PercentDecode(re2::StringPiece rest) {
  std::string decoded;
  for (std::string text, hex; RE2::Consume(&rest, "(?s)(\\C*?)%([[:xdigit:]]{2})", &text, &hex);) {
    decoded += text + absl::HexStringToBytes(hex);
  }
  return decoded.append(rest.data(), rest.size());
}

absl::Status ReadUrl(const Options& options, Config& config) {
  std::string secure;
  std::string password;
  if (!RE2::FullMatch(
          options.redis,
          R"(redis(s?)://(?:([^:@/]*)(?::(.*))?@)?([\w.-]+|\[[\w:.]+\])(?::(\d{1,5}))?(?:/0*(\d{0,5}))?\s*)",
          &secure, &config.user, &password, &config.host, &config.port, &config.database)) {
    return absl::InvalidArgumentError(
        "--redis: expected redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]");
  }
  config.tls = !secure.empty();
  config.user = PercentDecode(config.user);
  config.fixed_password =
      options.redis_password.empty() ? PercentDecode(password) : options.redis_password;
  if (config.port.empty()) config.port = "6379";
  if (config.database.empty()) config.database = "0";

  Errors errors;
  if (!config.user.empty() && config.fixed_password.empty() &&
      options.redis_password_file.empty()) {
    errors.Add(absl::InvalidArgumentError(
        "--redis: there is a user but no password; a password alone is written "
        "redis://:PASSWORD@HOST"));
  }
  for (const auto& [option, path] : {std::pair{"--redis-tls-ca", options.redis_tls_ca},
                                     std::pair{"--redis-tls-cert", options.redis_tls_cert}}) {
    if (!config.tls && !path.empty()) {
      errors.Add(Error(Code::kInvalidArgument, "{} needs a rediss:// URL", option));
    }
  }
  if (options.redis_tls_cert.empty() != options.redis_tls_key.empty()) {
    errors.Add(absl::InvalidArgumentError("--redis-tls-cert and --redis-tls-key go together"));
  }
  return errors.status();
}

size_t OrElse(size_t budget, size_t automatic) {
  return budget == Options::kAuto ? automatic : budget;
}

}  // namespace

absl::StatusOr<Config> Config::From(const Options& options, const Credentials& credentials) {
  Config config{.credentials = credentials,
                .sentinels = options.redis_sentinels,
                .prefix = options.redis_prefix,
                .timeout = options.redis_timeout,
                .max_size = options.redis_max_size,
                .history_size = options.redis_history_size,
                .history_ttl = options.history_ttl,
                .most_pending = options.max_queue_size,
                .retention = Retention(options.retain),
                .retain_size = options.retain.empty()
                                   ? 0
                                   : OrElse(options.retain_size, options.redis_max_size / 2),
                .dedupe_window = options.dedupe_window,
                .dedupe_size = OrElse(options.dedupe_size, options.redis_max_size / 8)};
  Errors errors;
  errors.Add(ReadUrl(options, config));
  if (!RE2::FullMatch(config.prefix, R"([\w.:-]+)")) {
    errors.Add(
        absl::InvalidArgumentError("--redis-prefix takes letters, digits and any of _ . : -"));
  }
  for (const std::string& sentinel : config.sentinels) {
    if (!RE2::FullMatch(sentinel, R"(.+:\d{1,5})")) {
      errors.Add(absl::InvalidArgumentError("--redis-sentinel takes HOST:PORT"));
    }
  }
  HAWSER_RETURN_IF_ERROR(errors.status());
  return config;
}

std::string Config::password() const {
  const auto from_file = credentials.redis_password.get();
  return from_file == nullptr ? fixed_password : *from_file;
}

std::string Config::sentinel_password() const {
  const auto from_file = credentials.sentinel_password.get();
  return from_file == nullptr ? "" : *from_file;
}

}  // namespace hawser::redis
