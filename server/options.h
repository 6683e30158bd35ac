#ifndef HAWSER_SERVER_OPTIONS_H_
#define HAWSER_SERVER_OPTIONS_H_

#include <algorithm>
#include <chrono>
#include <limits>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/logging.h"
#include "base/units.h"

namespace hawser {

// The broker's settings, with their defaults. docs/options.md describes each.
struct Options {
  // A budget that is left at this is fitted to the memory when the broker starts.
  static constexpr size_t kAuto = std::numeric_limits<size_t>::max();

  std::string listen = "127.0.0.1:50051";
  std::string http_listen = "127.0.0.1:9851";
  std::string admin_listen = "127.0.0.1:50052";
  std::string web_listen;
  std::vector<std::string> allow_origins;

  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::vector<std::string> jwt_secret_files;
  std::vector<std::string> jwt_public_key_files;
  std::string jwks_url;
  std::string jwks_tls_ca;
  Duration jwks_refresh = std::chrono::minutes(5);
  std::string jwt_issuer;
  std::string jwt_audience;
  std::vector<std::string> grants;  // Each is a rule.
  bool allow_anonymous = false;
  bool allow_plaintext = false;

  int min_workers = 2;
  int max_workers = 64;
  int io_threads = 0;
  std::vector<std::string> channel_workers;  // Each is NAME=COUNT.
  Duration handler_timeout = std::chrono::seconds(30);
  Duration slow_command = std::chrono::seconds(1);

  size_t max_memory = kAuto;
  int max_queue = 100'000;
  size_t max_queue_size = kAuto;
  size_t max_message_size = 1 * kMiB;
  size_t max_frame_size = 4 * kMiB;
  int max_frame_commands = 65'536;
  int max_headers = 256;
  int max_params = 256;
  size_t max_params_size = 64 * kKiB;
  int max_command_rate = 0;
  size_t max_transport_memory = kAuto;
  size_t max_pending = 64 * kMiB;
  size_t max_pending_total = kAuto;
  int max_connections = 0;
  int max_streams_per_socket = 16'384;
  Duration auth_timeout = std::chrono::seconds(20);
  int max_subscriptions = 10'000;
  int max_channels = 1'000;
  size_t max_state_size = kAuto;

  size_t history_size = kAuto;
  Duration history_ttl = std::chrono::minutes(5);
  std::vector<std::string> retain;  // Each is PATTERN=TIME.
  size_t retain_size = kAuto;
  Duration dedupe_window = std::chrono::minutes(5);
  size_t dedupe_size = kAuto;

  std::string redis;
  std::string redis_password;
  std::string redis_password_file;
  std::string redis_tls_ca;
  std::string redis_tls_cert;
  std::string redis_tls_key;
  std::vector<std::string> redis_sentinels;
  std::string redis_sentinel_password_file;
  std::string redis_prefix = "hawser";
  size_t redis_max_size = 512 * kMiB;
  size_t redis_history_size = 128 * kMiB;
  Duration redis_timeout = std::chrono::seconds(3);

  Duration heartbeat = std::chrono::seconds(55);
  Duration keepalive = std::chrono::seconds(60);
  Duration drain_period = std::chrono::seconds(5);
  Duration shutdown_timeout = std::chrono::seconds(25);

  std::vector<std::string> allow_topics;
  bool demo_channel = false;
  std::vector<std::string> channel_backends;  // Each is NAME=ADDRESS.
  std::string connect_backend;
  Duration backend_timeout = std::chrono::seconds(3);
  std::string backend_tls_ca;
  std::string backend_tls_cert;
  std::string backend_tls_key;

  LogLevel log_level = LogLevel::kInfo;
  LogFormat log_format = LogFormat::kText;
  Duration summary_interval = std::chrono::minutes(1);

  bool has_token_keys() const {
    return !jwt_secret_files.empty() || !jwt_public_key_files.empty() || !jwks_url.empty();
  }
  // A frame always has room for the largest message.
  size_t frame_limit() const { return std::max(max_frame_size, max_message_size + 64 * kKiB); }
  // How many entries of maps, such as params, one frame may have parsed.
  size_t frame_entries() const { return std::max(max_frame_commands, 65'536); }
};

}  // namespace hawser

#endif  // HAWSER_SERVER_OPTIONS_H_
