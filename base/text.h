#ifndef HAWSER_BASE_TEXT_H_
#define HAWSER_BASE_TEXT_H_

#include <string>
#include <string_view>

namespace hawser {

bool IsUtf8(std::string_view text);

// Replaces whatever is not UTF-8 with U+FFFD, so that the text may go in a Protobuf string.
std::string ToUtf8(std::string_view text);

// True if the text has a C0 or C1 control character, or DEL. REQUIRES: IsUtf8(text).
bool HasControlCharacter(std::string_view text);

// Makes any bytes safe for one line of a log or a terminal, by escaping control characters.
std::string Printable(std::string_view text);

// Printable, in quotes, and shortened if it is long: how an error message shows a user's text.
std::string Quoted(std::string_view text);

}  // namespace hawser

#endif  // HAWSER_BASE_TEXT_H_
