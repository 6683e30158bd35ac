#ifndef HAWSER_SERVER_APP_CONFIG_CONFIG_FILE_H_
#define HAWSER_SERVER_APP_CONFIG_CONFIG_FILE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace hawser {

struct Setting {
  std::string origin;  // For error messages: the flag, the variable, or the file, line and key.
  std::vector<std::string> values;
};

// By option name.
using Settings = std::map<std::string, Setting>;

// Reads a TOML file whose keys are option names, with "-" or "_". An error has a line for each bad
// key, and the others are added all the same.
absl::Status ReadConfigFile(const std::string& path, Settings& settings);

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_CONFIG_CONFIG_FILE_H_
