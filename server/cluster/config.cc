#include "server/cluster/config.h"

#include <civetweb.h>
#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "base/file.h"
#include "base/status.h"
#include "base/tls_files.h"

namespace hawser::cluster {
namespace {

std::string PercentDecode(const std::string& text) {
  std::string decoded(text.size() + 1, '\0');
  decoded.resize(mg_url_decode(text.data(), static_cast<int>(text.size()), decoded.data(),
                               static_cast<int>(decoded.size()), /*is_form_url_encoded=*/0));
  return decoded;
}

absl::Status ReadPassword(const char* option, const std::string& path, std::string& password) {
  if (path.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  if (text.ok()) password = std::string(absl::StripAsciiWhitespace(*text));
  return Blame(option, text.status());
}

}  // namespace

absl::StatusOr<Config> Config::From(const Options& options) {
  Config config{.tls_ca = options.redis_tls_ca,
                .sentinels = options.redis_sentinels,
                .prefix = options.redis_prefix,
                .timeout = options.redis_timeout,
                .history_size = options.redis_history_size,
                .history_ttl = options.history_ttl};
  std::string secure;
  if (!RE2::FullMatch(
          options.redis,
          R"(redis(s?)://(?:([^:@/]*)(?::(.*))?@)?([\w.-]+|\[[\w:.]+\])(?::(\d{1,5}))?(?:/0*(\d{0,5}))?\s*)",
          &secure, &config.user, &config.password, &config.host, &config.port, &config.database)) {
    return absl::InvalidArgumentError(
        "--redis: expected redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]");
  }
  config.tls = !secure.empty();
  config.user = PercentDecode(config.user);
  config.password =
      options.redis_password.empty() ? PercentDecode(config.password) : options.redis_password;
  if (config.port.empty()) config.port = "6379";
  if (config.database.empty()) config.database = "0";
  HAWSER_RETURN_IF_ERROR(
      ReadPassword("--redis-password-file", options.redis_password_file, config.password));
  HAWSER_RETURN_IF_ERROR(ReadPassword("--redis-sentinel-password-file",
                                      options.redis_sentinel_password_file,
                                      config.sentinel_password));
  if (!config.user.empty() && config.password.empty()) {
    return absl::InvalidArgumentError(
        "--redis: there is a user but no password; a password alone is written "
        "redis://:PASSWORD@HOST");
  }
  if (!config.tls && !config.tls_ca.empty())
    return absl::InvalidArgumentError("--redis-tls-ca needs a rediss:// URL");
  HAWSER_RETURN_IF_ERROR(Blame("--redis-tls-ca", CheckTlsFiles("", "", config.tls_ca)));
  if (!RE2::FullMatch(config.prefix, R"([\w.:-]+)")) {
    return absl::InvalidArgumentError("--redis-prefix takes letters, digits and any of _ . : -");
  }
  for (const std::string& sentinel : config.sentinels) {
    if (!RE2::FullMatch(sentinel, R"(.+:\d{1,5})"))
      return absl::InvalidArgumentError("--redis-sentinel takes HOST:PORT");
  }
  return config;
}

}  // namespace hawser::cluster
