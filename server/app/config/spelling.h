#ifndef HAWSER_SERVER_APP_CONFIG_SPELLING_H_
#define HAWSER_SERVER_APP_CONFIG_SPELLING_H_

#include <span>
#include <string>
#include <string_view>

namespace hawser {

// Returns the name that `typed` was most likely meant to be, or "" if it is close to none. Case and
// punctuation do not count. Close is a slip of a letter or two, the same words in another order, or
// a last word such as "file" too many or too few.
std::string_view ClosestName(std::string_view typed, std::span<const std::string> names);

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_CONFIG_SPELLING_H_
