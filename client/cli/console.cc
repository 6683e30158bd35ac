#include "client/cli/console.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/status.h"
#include "base/text.h"

namespace hawser::cli {
namespace {

// Makes a standard descriptor that is closed keep failing, instead of becoming one of gRPC's.
void ReserveStandardDescriptors() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // open() takes the lowest free number. In the wrong direction, each use fails with EBADF.
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

// gRPC opens descriptors as its library is loaded, so main() would be too late.
[[gnu::used, gnu::section(".preinit_array")]] void (*reserve)() = ReserveStandardDescriptors;

}  // namespace

void Say(std::string_view message) {
  std::fputs(fmt::format("hawser: {}\n", Printable(message)).c_str(), stderr);
}

ExitCode Fail(const absl::Status& error, ExitCode code) {
  Say(MessageOf(error));
  return code;
}

absl::Status WriteOutput(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {  // Another process made the descriptor non-blocking.
      pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
      poll(&output, 1, -1);
    } else if (errno == EPIPE) {
      return absl::CancelledError("standard output is closed");
    } else if (errno != EINTR) {
      return Error(Code::kDataLoss, "cannot write to standard output: {}", std::strerror(errno));
    }
  }
  return absl::OkStatus();
}

ExitCode ExitAfter(const absl::Status& written) {
  return written.ok() || absl::IsCancelled(written) ? ExitCode::kSuccess : Fail(written);
}

}  // namespace hawser::cli
