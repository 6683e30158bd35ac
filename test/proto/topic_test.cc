#include "proto/topic.h"

#include <set>

#include "gtest/gtest.h"
#include "proto/pattern_tree.h"
#include "test/proto/topic_model.h"

namespace hawser {
namespace {

TEST(Topic, OrdinaryTextIsATopic) {
  for (const char* topic : {"chat:Z2lk", "room 7/é", "a..b", ".", "a*.>b", "**"}) {
    EXPECT_TRUE(ValidateTopic(topic).ok()) << topic;
  }
  EXPECT_TRUE(ValidateTopic(std::string(255, 'x')).ok());
}

TEST(Topic, RefusesWhatTheGrammarForbids) {
  for (const char* topic : {"", "a\n", "a\x7f", "a\xc2\x85", "a\xff", "*", "a.>", "a.*.b"}) {
    EXPECT_FALSE(ValidateTopic(topic).ok()) << topic;
  }
  EXPECT_FALSE(ValidateTopic(std::string(256, 'x')).ok());
  EXPECT_TRUE(ValidatePattern("*.a.>").ok());
  EXPECT_FALSE(ValidatePattern(">.a").ok());
}

TEST(Topic, APatternCoversAnotherExactlyWhenItMatchesAllItsTopics) {
  std::vector<std::string> topics = {"a", "b", "a*", "other"};
  for (size_t i = 0; topics.size() < 4 + 16 + 64 + 256; ++i) {
    for (size_t token = 0; token < 4; ++token) topics.push_back(topics[i] + "." + topics[token]);
  }
  std::mt19937 random(1);
  for (int i = 0; i < 1'000; ++i) {
    const std::string outer = RandomTopic(random, true);
    const std::string inner = RandomTopic(random, true);
    const bool expected = std::all_of(topics.begin(), topics.end(), [&](const std::string& topic) {
      return !ModelMatches(inner, topic) || ModelMatches(outer, topic);
    });
    ASSERT_EQ(Covers(outer, inner), expected) << outer << " over " << inner;
  }
}

TEST(PatternTree, AgreesWithTheModelOnRandomOperations) {
  std::mt19937 random(2);
  PatternTree<int> tree;
  std::set<std::pair<std::string, int>> model;
  for (int i = 0; i < 5'000; ++i) {
    const std::string pattern = RandomTopic(random, true);
    const int value = static_cast<int>(random() % 3);
    if (random() % 3 == 0) {
      ASSERT_EQ(tree.Insert(pattern, value), model.emplace(pattern, value).second);
    } else {
      ASSERT_EQ(tree.Erase(pattern, value), model.erase({pattern, value}) > 0);
    }
    const std::string topic = RandomTopic(random, false);
    std::multiset<int> found;
    std::multiset<int> expected;
    tree.Match(topic, [&](int match) { found.insert(match); });
    for (const auto& [filed, match] : model) {
      if (ModelMatches(filed, topic)) expected.insert(match);
    }
    ASSERT_EQ(found, expected) << topic;
  }
  for (const auto& [pattern, value] : model) tree.Erase(pattern, value);
  EXPECT_TRUE(tree.empty());
}

TEST(Topic, SkippingToEachNextCandidateMissesNoMatch) {
  std::mt19937 random(7);
  // Some of these sort before the dot, and some after.
  const std::vector<std::string> tokens = {"a", "a-", "a/", "ab", "", " ", "b", "*", ">"};
  const auto make = [&](bool wildcards) {
    std::string name;
    for (size_t left = 1 + random() % 4; left > 0; --left) {
      name += tokens[random() % (!wildcards ? 7 : left > 1 ? 8 : 9)] + (left > 1 ? "." : "");
    }
    return name;
  };
  std::set<std::string> names;
  for (int i = 0; i < 2'000; ++i) names.insert(make(false));
  size_t visited = 0;
  for (int i = 0; i < 1'000; ++i) {
    const std::string pattern = make(true);
    std::vector<std::string> found;
    for (auto next = names.lower_bound(std::string(LiteralPrefix(pattern))); next != names.end();
         ++visited) {
      if (Covers(pattern, *next)) found.push_back(*next);
      const std::optional<std::string> candidate = NextCandidate(pattern, *next);
      if (!candidate) break;
      ASSERT_GT(*candidate, *next) << pattern;
      next = names.lower_bound(*candidate);
    }
    std::vector<std::string> expected;
    std::ranges::copy_if(names, std::back_inserter(expected),
                         [&](const std::string& name) { return ModelMatches(pattern, name); });
    ASSERT_EQ(found, expected) << pattern;
  }
  EXPECT_LT(visited, 1'000 * names.size() / 10);
}

}  // namespace
}  // namespace hawser
