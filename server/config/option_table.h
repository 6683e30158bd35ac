#ifndef HAWSER_SERVER_CONFIG_OPTION_TABLE_H_
#define HAWSER_SERVER_CONFIG_OPTION_TABLE_H_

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
  std::string default_value;
  bool repeatable = false;
  std::function<absl::Status(const std::string& value)> set;
};

// The setters write to `options`, whose present values are shown as the defaults.
std::vector<OptionSpec> OptionTable(Options& options);

// The table in docs/options.md.
std::string OptionReference();

}  // namespace hawser

#endif  // HAWSER_SERVER_CONFIG_OPTION_TABLE_H_
