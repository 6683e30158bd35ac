#include "server/app/config/spelling.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace hawser {
namespace {

using Words = std::vector<std::string>;

Words WordsOf(std::string_view name) {
  return absl::StrSplit(absl::AsciiStrToLower(std::string(name)), absl::ByAnyChar("-_."),
                        absl::SkipEmpty());
}

// Without a last word that only says what kind of value there is.
Words Essence(Words words) {
  for (const char* kind : {"file", "path", "url", "address"}) {
    if (words.size() > 1 && words.back() == kind) words.pop_back();
  }
  return words;
}

// How many letters must be added, dropped or replaced.
size_t EditDistance(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

size_t Distance(const Words& typed, const Words& name) {
  const size_t letters = EditDistance(absl::StrJoin(typed, ""), absl::StrJoin(name, ""));
  return std::ranges::is_permutation(Essence(typed), Essence(name)) ? std::min<size_t>(letters, 1)
                                                                    : letters;
}

}  // namespace

std::string_view ClosestName(std::string_view typed, std::span<const std::string> names) {
  const Words words = WordsOf(typed);
  std::string_view closest;
  size_t too_far = 3;
  for (const std::string& name : names) {
    if (const size_t distance = Distance(words, WordsOf(name)); distance < too_far) {
      closest = name;
      too_far = distance;
    }
  }
  return closest;
}

}  // namespace hawser
