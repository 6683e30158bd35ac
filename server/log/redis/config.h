#ifndef HAWSER_SERVER_LOG_REDIS_CONFIG_H_
#define HAWSER_SERVER_LOG_REDIS_CONFIG_H_

#include <algorithm>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "server/auth/credentials.h"
#include "server/codec/retention.h"
#include "server/options.h"

namespace hawser::redis {

// How to reach Redis, and what to keep there.
struct Config {
  // No error quotes the URL, which may hold a password.
  // An error has a line for each fault. `credentials` must outlive the result.
  static absl::StatusOr<Config> From(const Options& options, const Credentials& credentials);

  // As their files have them now.
  std::string password() const;
  std::string sentinel_password() const;

  // How long Redis keeps a topic that nobody uses, and the log that a broker catches up from.
  Duration lifetime() const { return std::max<Duration>(history_ttl, std::chrono::seconds(30)); }
  // How long it keeps anything once no broker runs.
  Duration keys_lifetime() const {
    return std::max({lifetime(), dedupe_window, retention.longest()});
  }

  const Credentials& credentials;
  std::string host;  // With sentinels, the name that they know the primary by.
  std::string port;
  std::string user;
  std::string fixed_password;  // A file's takes precedence.
  std::string database;
  bool tls = false;
  std::vector<std::string> sentinels;
  std::string prefix;
  Duration timeout{};
  size_t max_size = 0;
  size_t history_size = 0;  // Of one topic.
  Duration history_ttl{};
  size_t most_pending = 0;  // Memory for the publishes that await their outcome.
  Retention retention;
  size_t retain_size = 0;
  Duration dedupe_window{};
  size_t dedupe_size = 0;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_CONFIG_H_
