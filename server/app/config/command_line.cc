#include "server/app/config/command_line.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"
#include "base/version.h"
#include "server/app/config/option_table.h"
#include "server/app/config/spelling.h"

namespace hawser {
namespace {

constexpr std::string_view kPrefix = "HAWSER_";

// Those of the `hawser` command, which often shares a shell with the broker, and --config's.
constexpr std::array<std::string_view, 6> kOtherVariables = {"HAWSER_SERVER", "HAWSER_ADMIN",
                                                             "HAWSER_TOKEN",  "HAWSER_TOKEN_FILE",
                                                             "HAWSER_TLS_CA", "HAWSER_CONFIG"};

void AddFlag(CLI::App& app, const OptionSpec& option) {
  if (option.type.empty()) {
    app.add_flag("--" + option.name)->description(option.help);
  } else {
    app.add_option("--" + option.name)
        ->description(option.help)
        ->type_name(option.type)
        ->default_str(option.show(Options()))
        ->take_all();
  }
}

// Overrides the file's setting with the flag or, failing that, the variable. CLI11 could read both
// variables and file, but it would let the file win.
void Override(const CLI::App& app, const OptionSpec& option, Settings& settings) {
  const CLI::Option& flag = *app.get_option("--" + option.name);
  const char* variable = std::getenv(option.variable().c_str());  // NOLINT(concurrency-mt-unsafe)
  if (flag.count() > 0) {
    Setting& setting = settings[option.name] = {"--" + option.name, flag.results()};
    if (!option.repeatable) setting.values = {flag.results().back()};
  } else if (variable != nullptr && *variable != '\0') {
    Setting& setting = settings[option.name] = {option.variable(), {variable}};
    if (option.repeatable) setting.values = absl::StrSplit(variable, ',');
  }
}

absl::Status Unknown(std::string_view origin, std::string_view name,
                     const std::vector<OptionSpec>& table) {
  std::vector<std::string> names;
  for (const OptionSpec& option : table) names.push_back(option.name);
  const std::string_view meant = ClosestName(name, names);
  return Error(Code::kInvalidArgument, "{}: unknown option; {}", Printable(origin),
               meant.empty() ? "--help lists them" : fmt::format("did you mean {}?", meant));
}

absl::Status CheckExtras(const std::vector<std::string>& extras,
                         const std::vector<OptionSpec>& table) {
  Errors errors;
  for (size_t i = 0; i < extras.size(); ++i) {
    const bool is_value = i > 0 && !extras[i].starts_with('-');
    const std::string name = extras[i].substr(0, extras[i].find('='));  // The rest may be secret.
    if (!is_value) errors.Add(Unknown(name, name, table));
  }
  return errors.status();
}

// Other programs set variables with our prefix, as Kubernetes does for a service called hawser. So
// only one that is close to an option is an error: ignoring it could leave the broker without a
// key.
absl::Status CheckVariables(const std::vector<OptionSpec>& table) {
  std::vector<std::string> names = {"CONFIG"};
  for (const OptionSpec& option : table) names.push_back(option.variable().substr(kPrefix.size()));
  Errors errors;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(*entry, absl::MaxSplits('=', 1));
    const auto& [variable, value] = parts;
    if (value.empty() || !absl::StartsWithIgnoreCase(variable, std::string(kPrefix)) ||
        std::ranges::count(kOtherVariables, variable) > 0) {
      continue;
    }
    const std::string_view closest = ClosestName(variable.substr(kPrefix.size()), names);
    const std::string meant = fmt::format("{}{}", kPrefix, closest);
    if (closest.empty() || variable == meant) continue;
    errors.Add(Error(Code::kInvalidArgument,
                     "{}: unknown variable; did you mean {}? If not, unset it", Printable(variable),
                     meant));
  }
  return errors.status();
}

absl::Status Apply(const Setting& setting, const OptionSpec& option, Options& options) {
  if (!option.repeatable && setting.values.size() != 1) {
    return Error(Code::kInvalidArgument, "{}: takes one value, not a list", setting.origin);
  }
  Errors errors;
  for (const std::string& value : setting.values) {
    errors.Add(Blame(setting.origin, option.set(options, value)));
  }
  return errors.status();
}

}  // namespace

std::optional<int> CommandLine::Parse(int argc, const char* const* argv) {
  CLI::App app("A pub/sub broker behind gRPC that shows its queue.");
  app.footer(
      "Each option is also a variable (HAWSER_MAX_WORKERS) and a key in the file (max-workers).\n"
      "A flag beats a variable, which beats the file. Sizes and times take units: 64MiB, 30s.");
  app.set_version_flag("--version", fmt::format("hawser-server {}", kVersion));
  app.add_option("--config", config_file_, "A TOML file of options. SIGHUP reads it again.")
      ->type_name("FILE")
      ->envname("HAWSER_CONFIG");
  app.add_flag("--check", check_,
               "Reports every mistake in the options and their files, and exits.");
  const std::vector<OptionSpec> table = OptionTable();
  for (const OptionSpec& option : table) AddFlag(app, option);

  app.allow_extras();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  for (const OptionSpec& option : table) Override(app, option, overrides_);
  Errors errors;
  errors.Add(CheckExtras(app.remaining(), table));
  errors.Add(CheckVariables(table));
  unknown_ = errors.status();
  return std::nullopt;
}

absl::Status CommandLine::Read(Options& options) const {
  Errors errors;
  errors.Add(unknown_);
  Settings settings;
  if (!config_file_.empty()) errors.Add(ReadConfigFile(config_file_, settings));
  for (const auto& [name, setting] : overrides_) settings[name] = setting;

  const std::vector<OptionSpec> table = OptionTable();
  for (const auto& [name, setting] : settings) {
    const auto option = std::ranges::find(table, name, &OptionSpec::name);
    errors.Add(option == table.end() ? Unknown(setting.origin, name, table)
                                     : Apply(setting, *option, options));
  }
  if (!settings.contains("min-workers")) {
    options.min_workers = std::min(options.min_workers, options.max_workers);
  }
  return errors.status();
}

}  // namespace hawser
