#include "base/text.h"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <iterator>

#include "fmt/core.h"

namespace hawser {
namespace {

// How many bytes the control character at `text[i]` takes, or 0 if it is something else.
size_t ControlLength(std::string_view text, size_t i) {
  const auto byte = static_cast<unsigned char>(text[i]);
  if (byte < 0x20 || byte == 0x7f) return 1;
  return byte == 0xc2 && static_cast<unsigned char>(text[i + 1]) < 0xa0 ? 2 : 0;
}

}  // namespace

bool IsUtf8(std::string_view text) {
  const auto* past_ascii =
      std::find_if(text.begin(), text.end(), [](char byte) { return (byte & 0x80) != 0; });
  return utf8::is_valid(past_ascii, text.end());
}

std::string ToUtf8(std::string_view text) {
  // The library throws on a sequence that the end of the text cuts short, so pad it.
  const std::string padded = std::string(text) + ' ';
  std::string valid;
  utf8::replace_invalid(padded.begin(), padded.end(), std::back_inserter(valid));
  valid.pop_back();
  return valid;
}

bool HasControlCharacter(std::string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (ControlLength(text, i) > 0) return true;
  }
  return false;
}

std::string Printable(std::string_view text) {
  const std::string valid = ToUtf8(text);
  std::string printable;
  for (size_t i = 0; i < valid.size(); ++i) {
    if (const size_t length = ControlLength(valid, i); length > 0) {
      i += length - 1;
      printable += fmt::format("\\x{:02x}", static_cast<unsigned char>(valid[i]));
    } else {
      printable += valid[i];
    }
  }
  return printable;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 100;
  return fmt::format("\"{}{}\"", Printable(text.substr(0, kLongest)),
                     text.size() > kLongest ? "..." : "");
}

}  // namespace hawser
