#include "server/config/command_line.h"

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/version.h"
#include "server/config/config_file.h"
#include "server/config/option_table.h"

namespace hawser {
namespace {

constexpr int kUsageError = 2;

void AddFlag(CLI::App& app, const OptionSpec& option) {
  if (option.type.empty()) {
    app.add_flag("--" + option.name)->description(option.help);
  } else {
    app.add_option("--" + option.name)
        ->description(option.help)
        ->type_name(option.type)
        ->default_str(option.default_value)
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

absl::Status Apply(const CLI::App& app, const std::vector<OptionSpec>& table,
                   const std::string& config_file, Options& options) {
  if (const std::vector<std::string> extras = app.remaining(); !extras.empty()) {
    return Error(Code::kInvalidArgument, "{}: unknown option; --help lists them", extras.front());
  }
  absl::StatusOr<Settings> settings =
      config_file.empty() ? Settings() : ReadConfigFile(config_file);
  HAWSER_RETURN_IF_ERROR(settings.status());
  for (const OptionSpec& option : table) Override(app, option, *settings);

  for (const auto& entry : *settings) {
    const Setting& setting = entry.second;
    const auto option = std::find_if(table.begin(), table.end(),
                                     [&](const OptionSpec& o) { return o.name == entry.first; });
    if (option == table.end()) {
      return Error(Code::kInvalidArgument, "{}: unknown option; --help lists them", setting.origin);
    }
    if (!option->repeatable && setting.values.size() != 1) {
      return Error(Code::kInvalidArgument, "{}: takes one value, not a list", setting.origin);
    }
    for (const std::string& value : setting.values) {
      if (const absl::Status status = option->set(value); !status.ok()) {
        return Error(status.code(), "{}: {}", setting.origin, MessageOf(status));
      }
    }
  }
  if (!settings->contains("min-workers")) {
    options.min_workers = std::min(options.min_workers, options.max_workers);
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<int> ParseCommandLine(int argc, const char* const* argv, Options& options) {
  CLI::App app("A pub/sub broker behind gRPC that shows its queue.");
  app.footer(
      "Each option is also a variable (HAWSER_MAX_WORKERS) and a key in the file (max-workers).\n"
      "A flag beats a variable, which beats the file. Sizes and times take units: 64MiB, 30s.");
  app.set_version_flag("--version", fmt::format("hawser-server {}", kVersion));
  std::string config_file;
  app.add_option("--config", config_file, "A TOML file of options.")
      ->type_name("FILE")
      ->envname("HAWSER_CONFIG");
  const std::vector<OptionSpec> table = OptionTable(options);
  for (const OptionSpec& option : table) AddFlag(app, option);

  app.allow_extras();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (const absl::Status status = Apply(app, table, config_file, options); !status.ok()) {
    fmt::print(stderr, "{}\n", MessageOf(status));
    return kUsageError;
  }
  return std::nullopt;
}

}  // namespace hawser
