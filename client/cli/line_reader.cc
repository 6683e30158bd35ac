#include "client/cli/line_reader.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/status.h"
#include "base/units.h"

namespace hawser::cli {
namespace {

using namespace std::string_view_literals;

constexpr size_t kChunkSize = 256 * kKiB;
constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
// What may yet be dropped from an incomplete line: a mark and a CR.
constexpr size_t kMostDropped = kUtf8Mark.size() + 1;

bool PollInput(int timeout_ms) {
  pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, timeout_ms) > 0;
}

absl::StatusOr<size_t> ReadInput(char* out, size_t size) {
  while (true) {
    const ssize_t count = read(STDIN_FILENO, out, size);
    if (count >= 0) return count;
    if (errno == EAGAIN) {  // Another process made the descriptor non-blocking.
      PollInput(-1);
    } else if (errno != EINTR) {
      return Error(Code::kDataLoss, "cannot read standard input: {}", std::strerror(errno));
    }
  }
}

// The encoding that the byte order mark at the start of `text` names, if its units are not bytes.
std::string_view WideEncoding(std::string_view text) {
  if (text.starts_with("\xFF\xFE\0\0"sv) || text.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return "UTF-16";
  return {};
}

}  // namespace

LineReader::LineReader(size_t max_line_size, bool raw) : max_line_size_(max_line_size), raw_(raw) {}

bool LineReader::WaitForInput(Duration timeout) const {
  return PollInput(static_cast<int>(ToMilliseconds(timeout)));
}

absl::Status LineReader::Read(LineHandler on_line) {
  if (buffer_.size() < filled_ + kChunkSize) buffer_.resize(filled_ + kChunkSize);
  const absl::StatusOr<size_t> count = ReadInput(buffer_.data() + filled_, kChunkSize);
  HAWSER_RETURN_IF_ERROR(count.status());
  filled_ += *count;
  at_end_ = *count == 0;
  const absl::Status status = Split(on_line);
  if (status.ok()) return absl::OkStatus();
  return Error(status.code(), "line {}: {}", line_number_, MessageOf(status));
}

absl::Status LineReader::Split(LineHandler on_line) {
  std::string_view rest(buffer_.data(), filled_);
  if (line_number_ == 1) HAWSER_RETURN_IF_ERROR(CheckEncoding(rest));
  for (size_t end = rest.find('\n', scanned_); end != rest.npos; end = rest.find('\n')) {
    HAWSER_RETURN_IF_ERROR(Emit(rest.substr(0, end), /*terminated=*/true, on_line));
    rest.remove_prefix(end + 1);
  }
  if (at_end_) return Emit(rest, /*terminated=*/false, on_line);
  if (rest.size() > max_line_size_ + kMostDropped) return TooLong();
  std::memmove(buffer_.data(), rest.data(), rest.size());
  filled_ = scanned_ = rest.size();
  return absl::OkStatus();
}

absl::Status LineReader::Emit(std::string_view line, bool terminated, LineHandler on_line) {
  if (line_number_ == 1 && !raw_) {
    if (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
    crlf_ = line.ends_with('\r');
  }
  if (!terminated && line.empty()) return absl::OkStatus();
  if (terminated && crlf_ && line.ends_with('\r')) line.remove_suffix(1);
  if (line.size() > max_line_size_) return TooLong();
  HAWSER_RETURN_IF_ERROR(on_line(line));
  ++line_number_;
  return absl::OkStatus();
}

absl::Status LineReader::CheckEncoding(std::string_view start) const {
  const std::string_view encoding = WideEncoding(start);
  if (raw_ || encoding.empty()) return absl::OkStatus();
  return Error(Code::kInvalidArgument,
               "the input starts with a {0} byte order mark; convert it with "
               "`iconv -f {0} -t UTF-8`, or pass --raw to keep its bytes",
               encoding);
}

absl::Status LineReader::TooLong() const {
  return Error(Code::kInvalidArgument,
               "longer than the broker's limit (--max-message-size) of {} bytes", max_line_size_);
}

}  // namespace hawser::cli
