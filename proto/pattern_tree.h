#ifndef HAWSER_PROTO_PATTERN_TREE_H_
#define HAWSER_PROTO_PATTERN_TREE_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "base/string_map.h"
#include "proto/topic.h"

namespace hawser {

// Finds the values filed under the patterns that match a topic, in time that depends on the
// matches and not on how many patterns there are. Not synchronized.
//
// REQUIRES: every pattern passes ValidatePattern, and every topic ValidateTopic.
template <typename Value>
class PatternTree {
 public:
  bool empty() const { return root_.empty(); }

  // Returns false if the pair was already there.
  bool Insert(std::string_view pattern, Value value) {
    Node* node = &root_;
    for (Tokens tokens(pattern); !tokens.done();) {
      const std::string_view token = tokens.Next();
      std::unique_ptr<Node>& child = token == "*"   ? node->one
                                     : token == ">" ? node->rest
                                                    : node->named[token];
      if (child == nullptr) child = std::make_unique<Node>();
      node = child.get();
    }
    return node->values.insert(value).second;
  }

  // Returns false if the pair was not there.
  bool Erase(std::string_view pattern, Value value) { return Erase(root_, Tokens(pattern), value); }

  // Calls `visit(value)` once for each matching pattern that the value is filed under.
  template <typename Visit>
  void Match(std::string_view topic, const Visit& visit) const {
    Match(root_, Tokens(topic), visit);
  }

  // Calls `visit(value)` for each value that is filed under exactly this pattern.
  template <typename Visit>
  void ForEachUnder(std::string_view pattern, const Visit& visit) const {
    const Node* node = &root_;
    for (Tokens tokens(pattern); !tokens.done();) {
      const std::string_view token = tokens.Next();
      const auto named = node->named.find(token);
      node = token == "*"                 ? node->one.get()
             : token == ">"               ? node->rest.get()
             : named != node->named.end() ? named->second.get()
                                          : nullptr;
      if (node == nullptr) return;
    }
    for (const Value& value : node->values) visit(value);
  }

 private:
  struct Node {
    bool empty() const { return values.empty() && named.empty() && !one && !rest; }

    absl::flat_hash_set<Value> values;
    StringMap<std::unique_ptr<Node>> named;
    std::unique_ptr<Node> one;   // "*"
    std::unique_ptr<Node> rest;  // ">"
  };

  static bool Erase(Node& node, Tokens tokens, Value value) {
    if (tokens.done()) return node.values.erase(value) > 0;
    const std::string_view token = tokens.Next();
    if (token == "*" || token == ">") {
      std::unique_ptr<Node>& child = token == "*" ? node.one : node.rest;
      if (child == nullptr || !Erase(*child, tokens, value)) return false;
      if (child->empty()) child.reset();
      return true;
    }
    const auto child = node.named.find(token);
    if (child == node.named.end() || !Erase(*child->second, tokens, value)) return false;
    if (child->second->empty()) node.named.erase(child);
    Shrink(node.named);
    return true;
  }

  template <typename Visit>
  static void Match(const Node& node, Tokens tokens, const Visit& visit) {
    if (tokens.done()) {
      for (const Value& value : node.values) visit(value);
      return;
    }
    if (node.rest != nullptr) {
      for (const Value& value : node.rest->values) visit(value);
    }
    const std::string_view token = tokens.Next();
    if (node.one != nullptr) Match(*node.one, tokens, visit);
    if (node.named.empty()) return;
    if (const auto child = node.named.find(token); child != node.named.end()) {
      Match(*child->second, tokens, visit);
    }
  }

  Node root_;
};

}  // namespace hawser

#endif  // HAWSER_PROTO_PATTERN_TREE_H_
