// The line reader of `hawser pub`, fed in pieces, against a model that sees the whole input. The
// first two bytes choose the options and the size of the pieces.

#include <unistd.h>

#include <vector>

#include "absl/strings/str_split.h"
#include "base/socket.h"
#include "client/cli/line_reader.h"
#include "test/fuzz/fuzz.h"

namespace hawser::cli {
namespace {

using namespace std::string_view_literals;

struct Outcome {
  std::vector<std::string> lines;
  bool refused = false;

  bool operator==(const Outcome&) const = default;
};

Outcome Model(std::string_view text, size_t max_line_size, bool raw) {
  if (!raw) {
    for (const std::string_view mark : {"\xFF\xFE"sv, "\xFE\xFF"sv, "\0\0\xFE\xFF"sv}) {
      if (text.starts_with(mark)) return {.refused = true};
    }
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  }
  std::vector<std::string> lines = absl::StrSplit(std::string(text), '\n');
  const bool crlf = !raw && lines.front().ends_with('\r');
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    if (crlf && lines[i].ends_with('\r')) lines[i].pop_back();
  }
  if (lines.back().empty()) lines.pop_back();

  Outcome outcome;
  for (const std::string& line : lines) {
    if (line.size() > max_line_size) return {outcome.lines, /*refused=*/true};
    outcome.lines.push_back(line);
  }
  return outcome;
}

// Makes standard input a new pipe, and returns its other end.
Descriptor PipeToInput() {
  int ends[2];
  HAWSER_CHECK(pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
  if (ends[0] != STDIN_FILENO) close(ends[0]);
  return Descriptor(ends[1]);
}

Outcome ReadInPieces(std::string_view text, size_t piece_size, LineReader reader) {
  Descriptor input = PipeToInput();
  Outcome outcome;
  const auto on_line = [&](std::string_view line) {
    outcome.lines.emplace_back(line);
    return absl::OkStatus();
  };
  while (!reader.at_end() && !outcome.refused) {
    if (text.empty()) {
      input = Descriptor();
    } else {
      const ssize_t written = write(input.get(), text.data(), std::min(piece_size, text.size()));
      HAWSER_CHECK(written > 0);
      text.remove_prefix(written);
    }
    outcome.refused = !reader.Read(on_line).ok();
  }
  return outcome;
}

void Check(std::string_view input) {
  if (input.size() < 2) return;
  const bool raw = (input[0] & 0x80) != 0;
  const size_t max_line_size = input[0] & 0x7f;
  const size_t piece_size = 1 + static_cast<uint8_t>(input[1]);
  const std::string_view text = input.substr(2);
  HAWSER_CHECK(ReadInPieces(text, piece_size, LineReader(max_line_size, raw)) ==
               Model(text, max_line_size, raw));
}

}  // namespace
}  // namespace hawser::cli

HAWSER_FUZZ(hawser::cli::Check)
