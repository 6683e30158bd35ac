#ifndef HAWSER_SERVER_HUB_NAME_INDEX_H_
#define HAWSER_SERVER_HUB_NAME_INDEX_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/btree_set.h"
#include "absl/functional/function_ref.h"
#include "proto/topic.h"
#include "server/hub/topic.h"

namespace hawser {

// One shard's topics in the order of their names, so that a pattern finds its own without looking
// at the rest. Not synchronized.
class NameIndex {
 public:
  void Add(Topic& topic) { entries_.insert({HeadOf(topic.name), &topic}); }
  // Returns false if it was not there.
  bool Remove(Topic& topic) { return entries_.erase(Entry{HeadOf(topic.name), &topic}) > 0; }

  // Visits the topics that match, in order and from that name on, while `visit` returns true. Each
  // topic that it looks at takes one from `steps`. Returns the name to go on from, if it has
  // stopped early.
  std::optional<std::string> Scan(std::string_view pattern, std::string_view from, size_t& steps,
                                  absl::FunctionRef<bool(Topic&)> visit) const {
    for (auto next = Seek(std::max(from, LiteralPrefix(pattern))); next != entries_.end();
         --steps) {
      Topic& topic = *next++->topic;
      if (steps == 0) return topic.name;
      if (Covers(pattern, topic.name)) {
        if (!visit(topic)) return topic.name;
        continue;
      }
      const std::optional<std::string> candidate = NextCandidate(pattern, topic.name);
      if (!candidate) break;
      if (next != entries_.end() && next->name() < *candidate) next = Seek(*candidate);
    }
    return std::nullopt;
  }

 private:
  // A name's first bytes, as numbers that compare as it does. They mostly spare a search the
  // topics' own memory, which is rarely in the cache.
  using Head = std::array<uint64_t, 3>;

  struct Entry {
    std::string_view name() const { return topic->name; }

    Head head;
    Topic* topic;
  };
  struct Probe {
    std::string_view name() const { return text; }

    Head head;
    std::string_view text;
  };
  struct Before {
    using is_transparent = void;

    bool operator()(const auto& a, const auto& b) const {
      const auto order = a.head <=> b.head;
      return order != 0 ? order < 0 : a.name() < b.name();
    }
  };
  using Entries = absl::btree_set<Entry, Before>;

  static Head HeadOf(std::string_view name) {
    static_assert(std::endian::native == std::endian::little);
    Head head{};
    name.copy(reinterpret_cast<char*>(head.data()), sizeof(head));
    for (uint64_t& word : head) word = std::byteswap(word);
    return head;
  }
  Entries::const_iterator Seek(std::string_view name) const {
    return entries_.lower_bound(Probe{HeadOf(name), name});
  }

  Entries entries_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_NAME_INDEX_H_
