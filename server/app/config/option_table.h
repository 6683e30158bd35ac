#ifndef HAWSER_SERVER_APP_CONFIG_OPTION_TABLE_H_
#define HAWSER_SERVER_APP_CONFIG_OPTION_TABLE_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "server/options.h"

namespace hawser {

// The one definition of an option, from which its flag, its variable, its key in the file and its
// entry in the reference all come.
struct OptionSpec {
  // HAWSER_MAX_WORKERS for "max-workers".
  std::string variable() const;

  std::string name;
  std::string help;
  std::string type;  // As --help shows it; empty for a switch.
  bool repeatable = false;
  bool live = false;  // A reload applies it. Any other option needs a restart.

  // These work on the option's field. A bad value leaves it as it was.
  std::function<absl::Status(Options&, const std::string& value)> set;
  std::function<std::string(const Options&)> show;
  std::function<bool(const Options&, const Options&)> differs;
  std::function<void(const Options& from, Options& to)> copy;
};

std::vector<OptionSpec> OptionTable();

// The table in docs/options.md.
std::string OptionReference();

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_CONFIG_OPTION_TABLE_H_
