#include "base/file.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/status.h"
#include "base/units.h"

namespace hawser {

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  constexpr size_t kLargest = 1 * kMiB;
  std::ifstream file(path, std::ios::binary);
  std::string text(kLargest + 1, '\0');
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) {
    return Error(Code::kNotFound, "cannot read {}: {}", path,
                 std::generic_category().message(errno));
  }
  text.resize(file.gcount());
  if (text.size() > kLargest) return Error(Code::kInvalidArgument, "{} is over 1 MiB", path);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return Error(Code::kInvalidArgument, "{} is UTF-16; save it as UTF-8", path);
  }
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

absl::StatusOr<TextFile> TextFile::Read(const std::string& path) {
  absl::StatusOr<std::string> text = path.empty() ? std::string() : ReadTextFile(path);
  HAWSER_RETURN_IF_ERROR(text.status());
  return TextFile{path, *std::move(text)};
}

}  // namespace hawser
