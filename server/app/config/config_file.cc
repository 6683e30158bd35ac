#include "server/app/config/config_file.h"

#include <toml++/toml.h>

#include "absl/strings/str_replace.h"
#include "base/file.h"
#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

// The value as it would be typed after a flag.
absl::Status AppendValue(const toml::node& node, Setting& setting) {
  if (node.is_string()) {
    setting.values.push_back(node.as_string()->get());
  } else if (node.is_integer()) {
    setting.values.push_back(fmt::format("{}", node.as_integer()->get()));
  } else if (node.is_floating_point()) {
    setting.values.push_back(fmt::format("{}", node.as_floating_point()->get()));
  } else if (node.is_boolean()) {
    setting.values.push_back(fmt::format("{}", node.as_boolean()->get()));
  } else if (node.is_array()) {
    for (const toml::node& item : *node.as_array())
      HAWSER_RETURN_IF_ERROR(AppendValue(item, setting));
  } else {
    return Error(Code::kInvalidArgument,
                 "{}: expected a string, a number, true, false or a list; the file has no sections",
                 setting.origin);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadConfigFile(const std::string& path, Settings& settings) {
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  HAWSER_RETURN_IF_ERROR(text.status());
  toml::table table;
  try {
    table = toml::parse(*text);
  } catch (const toml::parse_error& error) {
    return Error(Code::kInvalidArgument, "{}:{}: not valid TOML: {}", path,
                 error.source().begin.line, error.description());
  }
  Errors errors;
  for (const auto& [key, node] : table) {
    Setting setting{fmt::format("{}:{}: {}", path, key.source().begin.line, Printable(key.str()))};
    if (!errors.Add(AppendValue(node, setting))) continue;
    if (!settings.emplace(absl::StrReplaceAll(std::string(key.str()), {{"_", "-"}}), setting)
             .second) {
      errors.Add(Error(Code::kInvalidArgument, "{}: set twice", setting.origin));
    }
  }
  return errors.status();
}

}  // namespace hawser
