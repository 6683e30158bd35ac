#ifndef HAWSER_BASE_STRING_MAP_H_
#define HAWSER_BASE_STRING_MAP_H_

#include <functional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"

namespace hawser {

// Lets containers be searched by std::string_view, which this Abseil's default hash does not.
struct StringHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const {
    return absl::Hash<absl::string_view>()({text.data(), text.size()});
  }
};

template <typename Value, typename Key = std::string>
using StringMap = absl::flat_hash_map<Key, Value, StringHash, std::equal_to<>>;

using StringSet = absl::flat_hash_set<std::string, StringHash, std::equal_to<>>;

// A hash table keeps its slots when entries go. This gives them back once it is mostly empty.
void Shrink(auto& table) {
  if (table.size() <= table.capacity() / 8) table.rehash(0);
}

}  // namespace hawser

#endif  // HAWSER_BASE_STRING_MAP_H_
