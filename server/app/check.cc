#include "server/app/check.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"
#include "server/auth/authenticator.h"
#include "server/auth/exposure.h"
#include "server/channel/catalog.h"
#include "server/channel/demo.h"
#include "server/channel/remote/target.h"
#include "server/log/redis/config.h"

namespace hawser {
namespace {

absl::Status CheckListeners(const Options& options, bool has_connect_hook) {
  Errors errors;
  StringMap<std::string> taken;
  const auto check = [&](const char* option, const std::string& address,
                         absl::FunctionRef<absl::Status(const Endpoint&)> check_exposure) {
    const absl::StatusOr<Endpoint> endpoint = Endpoint::Parse(address);
    if (!errors.Add(Blame(option, endpoint.status()))) return;
    if (endpoint->is_numeric()) errors.Add(Blame(option, check_exposure(*endpoint)));
    if (const auto [first, is_new] = taken.emplace(endpoint->ToString(), option);
        !is_new && endpoint->port != 0) {
      errors.Add(Error(Code::kInvalidArgument, "{}: {} is in use by {}", option, first->first,
                       first->second));
    }
  };
  const auto for_clients = [&](const Endpoint& at) {
    return CheckClientExposure(at, options, has_connect_hook);
  };
  check("--listen", options.listen, for_clients);
  if (!options.web_listen.empty()) check("--web-listen", options.web_listen, for_clients);
  check("--admin-listen", options.admin_listen,
        [&](const Endpoint& at) { return CheckAdminExposure(at, options); });
  check("--http-listen", options.http_listen,
        [](const Endpoint& /*at*/) { return absl::OkStatus(); });

  if (options.tls_cert.empty() != options.tls_key.empty() ||
      (options.tls_cert.empty() && !options.tls_client_ca.empty())) {
    errors.Add(absl::InvalidArgumentError("TLS needs both --tls-cert and --tls-key"));
  }
  return errors.status();
}

absl::Status CheckChannels(const Options& options, const Application& application) {
  Errors errors;
  Executor executor({});
  Catalog catalog(executor);
  for (const ChannelDefinition& channel : application.channels) errors.Add(catalog.Add(channel));
  if (options.demo_channel) errors.Add(Blame("--demo-channel", catalog.Add(DemoChannel())));
  for (const std::string& setting : options.channel_backends) {
    errors.Add(Blame("--channel-backend", ChannelTarget::Parse(setting).status()));
    errors.Add(Blame("--channel-backend", catalog.Add({setting.substr(0, setting.find('='))})));
  }
  errors.Add(ChannelCaps(options).status());
  for (const std::string& setting : options.channel_workers) {
    if (const std::string name = setting.substr(0, setting.find('='));
        catalog.Find(name) == nullptr) {
      errors.Add(
          Error(Code::kInvalidArgument, "--channel-workers: there is no channel {}", Quoted(name)));
    }
  }
  return errors.status();
}

absl::Status CheckBackends(const Options& options, const Application& application) {
  Errors errors;
  if (!options.connect_backend.empty()) {
    errors.Add(Blame("--connect-backend", BackendTarget::Parse(options.connect_backend).status()));
    if (application.connect_hook != nullptr) {
      errors.Add(absl::InvalidArgumentError(
          "--connect-backend: this server has a connect hook of its own"));
    }
  }
  if (options.backend_tls_cert.empty() != options.backend_tls_key.empty()) {
    errors.Add(absl::InvalidArgumentError("--backend-tls-cert and --backend-tls-key go together"));
  }
  return errors.status();
}

}  // namespace

absl::Status CheckOptions(const Options& options, const Application& application) {
  Errors errors;
  errors.Add(CheckListeners(options, application.connect_hook || !options.connect_backend.empty()));
  errors.Add(Authenticator::Check(options));
  errors.Add(Blame("--min-workers, --max-workers",
                   Pool::CheckSize(options.min_workers, options.max_workers)));
  errors.Add(CheckChannels(options, application));
  errors.Add(CheckBackends(options, application));
  if (!options.redis.empty())
    errors.Add(redis::Config::From(options, Credentials(options)).status());
  return errors.status();
}

absl::Status CheckOptionsAndFiles(const Options& options, const Application& application) {
  Errors errors;
  errors.Add(CheckOptions(options, application));
  errors.Add(Credentials(options).Load());
  return errors.status();
}

absl::StatusOr<StringMap<int>> ChannelCaps(const Options& options) {
  Errors errors;
  StringMap<int> caps;
  for (const std::string& setting : options.channel_workers) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(setting, absl::MaxSplits('=', 1));
    if (int& cap = caps[parts.first]; !absl::SimpleAtoi(parts.second, &cap) || cap <= 0) {
      errors.Add(Error(Code::kInvalidArgument,
                       "--channel-workers: {} is not NAME=N with N above zero", Quoted(setting)));
    }
  }
  HAWSER_RETURN_IF_ERROR(errors.status());
  return caps;
}

}  // namespace hawser
