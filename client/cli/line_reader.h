#ifndef HAWSER_CLIENT_CLI_LINE_READER_H_
#define HAWSER_CLIENT_CLI_LINE_READER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/clock.h"

namespace hawser::cli {

// Splits standard input into lines, in memory bounded by the longest line allowed.
//
// Unless it is `raw`, it undoes what Windows tools add to text: it drops a UTF-8 byte order mark,
// and if the first line ends in CRLF, the CR of every CRLF. It refuses UTF-16 and UTF-32, in which
// a newline is not one byte. All other bytes are kept.
class LineReader {
 public:
  using LineHandler = absl::FunctionRef<absl::Status(std::string_view line)>;

  LineReader(size_t max_line_size, bool raw);

  bool at_end() const { return at_end_; }

  // Returns false if Read would still block after `timeout`.
  bool WaitForInput(Duration timeout) const;

  // Reads once, and hands over each line that this completes; at the end of the input, that is an
  // unterminated last line. Stops at the first error, and adds the line's number to it.
  absl::Status Read(LineHandler on_line);

 private:
  absl::Status Split(LineHandler on_line);
  absl::Status Emit(std::string_view line, bool terminated, LineHandler on_line);
  absl::Status CheckEncoding(std::string_view start) const;
  absl::Status TooLong() const;

  const size_t max_line_size_;
  const bool raw_;
  std::string buffer_;
  size_t filled_ = 0;   // Between calls, the buffer holds this much of an incomplete line.
  size_t scanned_ = 0;  // This much of it is known to have no newline.
  uint64_t line_number_ = 1;
  bool crlf_ = false;
  bool at_end_ = false;
};

}  // namespace hawser::cli

#endif  // HAWSER_CLIENT_CLI_LINE_READER_H_
