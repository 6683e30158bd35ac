#ifndef HAWSER_BASE_FILE_H_
#define HAWSER_BASE_FILE_H_

#include <string>

#include "absl/status/statusor.h"

namespace hawser {

// Reads a small UTF-8 file that a person wrote, without its byte order mark if it has one.
absl::StatusOr<std::string> ReadTextFile(const std::string& path);

}  // namespace hawser

#endif  // HAWSER_BASE_FILE_H_
