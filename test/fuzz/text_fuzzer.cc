// Topics, patterns, sizes, durations and the text helpers. Each line of the input is tried as all.

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "base/units.h"
#include "google/protobuf/stubs/common.h"
#include "proto/pattern_tree.h"
#include "proto/topic.h"
#include "test/fuzz/fuzz.h"
#include "test/proto/topic_model.h"

namespace hawser {
namespace {

constexpr size_t kMostLines = 8;

bool IsPrintable(std::string_view text) { return IsUtf8(text) && !HasControlCharacter(text); }

void CheckText(const std::string& text) {
  HAWSER_CHECK(IsUtf8(text) == google::protobuf::internal::IsStructurallyValidUTF8(text));
  HAWSER_CHECK(IsUtf8(ToUtf8(text)));
  HAWSER_CHECK(IsUtf8(text) == (ToUtf8(text) == text));
  HAWSER_CHECK(IsPrintable(Printable(text)) && IsPrintable(Quoted(text)));
  HAWSER_CHECK(IsPrintable(text) == (Printable(text) == text));
}

// Whatever is read can be written and read again; a size, to three digits.
void CheckUnits(const std::string& text) {
  const auto close = [](double a, double b) { return std::abs(a - b) <= 1 + a / 100; };
  if (const absl::StatusOr<size_t> size = ParseSize(text); size.ok() && *size < size_t{1} << 59) {
    const auto bytes = static_cast<double>(*size);
    HAWSER_CHECK(close(bytes, static_cast<double>(ParseSize(FormatSize(bytes)).value())));
  }
  if (const absl::StatusOr<Duration> duration = ParseDuration(text); duration.ok()) {
    HAWSER_CHECK(*duration >= Duration::zero());
    HAWSER_CHECK(ParseDuration(fmt::format("{}ns", duration->count())).value() == *duration);
  }
}

void CheckGrammar(const std::string& text) {
  const std::vector<std::string> tokens = absl::StrSplit(text, '.');
  const bool wild = std::any_of(tokens.begin(), tokens.end(), [](const std::string& token) {
    return token == "*" || token == ">";
  });
  const bool pattern = !text.empty() && text.size() <= kMaxTopicSize && IsPrintable(text) &&
                       std::count(tokens.begin(), tokens.end() - 1, ">") == 0;
  HAWSER_CHECK(HasWildcard(text) == wild);
  HAWSER_CHECK(ValidatePattern(text).ok() == pattern);
  HAWSER_CHECK(ValidateTopic(text).ok() == (pattern && !wild));
  HAWSER_CHECK(IsPrintable(MessageOf(ValidateTopic(text))));
}

void CheckMatching(const std::vector<std::string>& patterns) {
  PatternTree<size_t> tree;
  for (size_t i = 0; i < patterns.size(); ++i) HAWSER_CHECK(tree.Insert(patterns[i], i));
  for (const std::string& topic : patterns) {
    if (HasWildcard(topic)) continue;
    std::multiset<size_t> found;
    tree.Match(topic, [&](size_t i) { found.insert(i); });
    for (size_t i = 0; i < patterns.size(); ++i) {
      const bool matches = ModelMatches(patterns[i], topic);
      HAWSER_CHECK(found.count(i) == size_t{matches} && Covers(patterns[i], topic) == matches);
      // A grant never covers a pattern that reaches beyond it.
      for (const std::string& grant : patterns) {
        HAWSER_CHECK(!matches || !Covers(grant, patterns[i]) || ModelMatches(grant, topic));
      }
    }
  }
  for (size_t i = 0; i < patterns.size(); ++i) HAWSER_CHECK(tree.Erase(patterns[i], i));
  HAWSER_CHECK(tree.empty());
}

void Check(std::string_view input) {
  std::vector<std::string> lines =
      absl::StrSplit(std::string(input), absl::MaxSplits('\n', kMostLines - 1));
  for (const std::string& line : lines) {
    CheckText(line);
    CheckUnits(line);
    CheckGrammar(line);
  }
  std::erase_if(lines, [](const std::string& line) { return !ValidatePattern(line).ok(); });
  CheckMatching(lines);
}

}  // namespace
}  // namespace hawser

HAWSER_FUZZ(hawser::Check)
