#include "server/auth/credential.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/logging.h"

namespace hawser {

absl::Status CredentialFiles::Load() {
  if (Options().empty()) return absl::OkStatus();
  last_seen_ = ReadAll();
  HAWSER_RETURN_IF_ERROR(last_seen_.status());
  // A pipe, as from the shell's <(...), can be read only once.
  watched_ = std::ranges::all_of(sources_, [](const Source& source) {
    std::error_code ignored;
    return source.path.empty() || std::filesystem::is_regular_file(source.path, ignored);
  });
  return TakeAll(*last_seen_);
}

void CredentialFiles::Refresh(bool patient) {
  if (!watched_) return;
  const absl::StatusOr<std::vector<TextFile>> files = ReadAll();
  if (std::exchange(last_seen_, files) != files && patient) return;
  if (files.ok() && *files == in_use_) return failing_.Set(false);

  const absl::Status status = files.ok() ? TakeAll(*files) : files.status();
  if (status.ok()) {
    Log(LogLevel::kInfo, "reloaded {}", Options());
  } else if (!failing_.Get()) {
    failures_.Add();
    Log(LogLevel::kWarning, "not reloaded, so the last good version stays in use: {}",
        absl::StrReplaceAll(status.message(), {{"\n", "; "}}));
  }
  failing_.Set(!status.ok());
}

absl::StatusOr<std::vector<TextFile>> CredentialFiles::ReadAll() const {
  Errors errors;
  std::vector<TextFile> files;
  for (const auto& [option, path] : sources_) {
    absl::StatusOr<TextFile> file = TextFile::Read(path);
    if (errors.Add(Blame(option, file.status()))) files.push_back(*std::move(file));
  }
  HAWSER_RETURN_IF_ERROR(errors.status());
  return files;
}

absl::Status CredentialFiles::TakeAll(const std::vector<TextFile>& files) {
  HAWSER_RETURN_IF_ERROR(Blame(Options(), Take(files)));
  in_use_ = files;
  return absl::OkStatus();
}

std::string CredentialFiles::Options() const {
  std::vector<std::string> set;
  for (const auto& [option, path] : sources_) {
    if (!path.empty() && !std::ranges::contains(set, option)) set.push_back(option);
  }
  return absl::StrJoin(set, ", ");
}

}  // namespace hawser
