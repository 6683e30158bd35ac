#ifndef HAWSER_SERVER_CLUSTER_CONFIG_H_
#define HAWSER_SERVER_CLUSTER_CONFIG_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "server/options.h"

namespace hawser::cluster {

// How to reach Redis, and what to keep there.
struct Config {
  // No error quotes the URL, which may hold a password.
  static absl::StatusOr<Config> From(const Options& options);

  std::string host;  // With sentinels, the name that they know the primary by.
  std::string port;
  std::string user;
  std::string password;
  std::string database;
  bool tls = false;
  std::string tls_ca;
  std::vector<std::string> sentinels;
  std::string sentinel_password;
  std::string prefix;
  Duration timeout{};
  size_t history_size = 0;  // Of one topic.
  Duration history_ttl{};
};

}  // namespace hawser::cluster

#endif  // HAWSER_SERVER_CLUSTER_CONFIG_H_
