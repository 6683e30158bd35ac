#ifndef HAWSER_SERVER_AUTH_CREDENTIAL_H_
#define HAWSER_SERVER_AUTH_CREDENTIAL_H_

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "base/mutex.h"
#include "base/status.h"
#include "metrics/instruments.h"
#include "metrics/snapshot.h"

namespace hawser {

// Files that make one credential together, such as a certificate and its key. A new version is
// taken only whole and valid; until then the last good one serves. One thread at a time may call
// Load and Refresh, and any thread the rest.
class CredentialFiles {
 public:
  struct Source {
    std::string option;
    std::string path;  // Empty if the option is not set.
  };
  using Files = std::span<const TextFile>;  // One for each source.

  // `name` is its label in the metrics.
  CredentialFiles(std::string name, std::vector<Source> sources)
      : name_(std::move(name)), sources_(std::move(sources)) {}
  virtual ~CredentialFiles() = default;

  // The first reading. An error has a line for each fault, which names its option.
  absl::Status Load();

  // Takes what has changed. If `patient`, that must first look the same twice in a row: half of a
  // secret is a valid secret, and a renewal that writes two files is no failure in between.
  void Refresh(bool patient);

  ReloadStats Read() const { return {name_, failures_.Get(), failing_.Get()}; }

 private:
  virtual absl::Status Take(Files files) = 0;

  absl::StatusOr<std::vector<TextFile>> ReadAll() const;
  // Takes them, and says which options an error is about.
  absl::Status TakeAll(const std::vector<TextFile>& files);
  std::string Options() const;

  const std::string name_;
  const std::vector<Source> sources_;
  bool watched_ = false;
  std::vector<TextFile> in_use_;
  absl::StatusOr<std::vector<TextFile>> last_seen_;
  Counter failures_;
  Cell<bool> failing_;
};

// Such files, and the value that they make.
template <typename T>
class Credential final : public CredentialFiles {
 public:
  // `current` is the value in use, or null the first time.
  using Parse = std::function<absl::StatusOr<T>(Files files, const T* current)>;

  Credential(std::string name, std::vector<Source> sources, Parse parse)
      : CredentialFiles(std::move(name), std::move(sources)), parse_(std::move(parse)) {}

  // The last good value, or null if no file is named. Ask again for each use.
  std::shared_ptr<const T> get() const ABSL_LOCKS_EXCLUDED(mu_) {
    const MutexLock lock(mu_);
    return value_;
  }

 private:
  absl::Status Take(Files files) override ABSL_LOCKS_EXCLUDED(mu_) {
    absl::StatusOr<T> value = parse_(files, get().get());
    HAWSER_RETURN_IF_ERROR(value.status());
    const MutexLock lock(mu_);
    value_ = std::make_shared<const T>(*std::move(value));
    return absl::OkStatus();
  }

  const Parse parse_;
  mutable Mutex mu_;
  std::shared_ptr<const T> value_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_CREDENTIAL_H_
