#ifndef HAWSER_TEST_PROTO_TOPIC_MODEL_H_
#define HAWSER_TEST_PROTO_TOPIC_MODEL_H_

#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"

namespace hawser {

// Pattern matching at its plainest, to check the real thing against.
inline bool ModelMatches(const std::string& pattern, const std::string& topic) {
  const std::vector<std::string> wanted = absl::StrSplit(pattern, '.');
  const std::vector<std::string> given = absl::StrSplit(topic, '.');
  for (size_t i = 0; i < wanted.size() && i < given.size(); ++i) {
    if (wanted[i] == ">") return true;
    if (wanted[i] != "*" && wanted[i] != given[i]) return false;
  }
  return wanted.size() == given.size();
}

// From a small alphabet, so that topics and patterns often meet.
inline std::string RandomTopic(std::mt19937& random, bool wildcards) {
  const std::vector<std::string> tokens = {"a", "b", "a*", "*", ">"};
  std::string topic;
  for (size_t left = 1 + random() % 3; left > 0; --left) {
    topic += tokens[random() % (!wildcards ? 3 : left > 1 ? 4 : 5)] + (left > 1 ? "." : "");
  }
  return topic;
}

}  // namespace hawser

#endif  // HAWSER_TEST_PROTO_TOPIC_MODEL_H_
