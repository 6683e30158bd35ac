#ifndef HAWSER_SERVER_APP_CONFIG_COMMAND_LINE_H_
#define HAWSER_SERVER_APP_CONFIG_COMMAND_LINE_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "server/app/config/config_file.h"
#include "server/options.h"

namespace hawser {

// What the flags and the environment say. They are read once; the file, at each reload too.
class CommandLine {
 public:
  // The exit code for a mistake that will not mend itself.
  static constexpr int kUsageError = 2;

  // Returns an exit code if the program should stop, having printed the help, the version or the
  // error.
  std::optional<int> Parse(int argc, const char* const* argv);

  // Fills `options` from the flags, else the environment, else the --config file. An error has a
  // line for each mistake, and the good settings are taken all the same.
  absl::Status Read(Options& options) const;

  bool check() const { return check_; }
  const std::string& config_file() const { return config_file_; }

 private:
  bool check_ = false;
  std::string config_file_;
  Settings overrides_;
  absl::Status unknown_;  // Flags and variables that are no option.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_CONFIG_COMMAND_LINE_H_
