#ifndef HAWSER_BASE_FILE_H_
#define HAWSER_BASE_FILE_H_

#include <string>

#include "absl/status/statusor.h"

namespace hawser {

// Reads a small UTF-8 file that a person wrote, without its byte order mark if it has one.
absl::StatusOr<std::string> ReadTextFile(const std::string& path);

// Such a file's text, with its path for error messages.
struct TextFile {
  // An empty path stands for no file, and gives no text.
  static absl::StatusOr<TextFile> Read(const std::string& path);

  bool operator==(const TextFile& other) const = default;

  std::string path;
  std::string text;
};

}  // namespace hawser

#endif  // HAWSER_BASE_FILE_H_
