#ifndef HAWSER_SERVER_REPLAY_FLOWS_H_
#define HAWSER_SERVER_REPLAY_FLOWS_H_

#include <string_view>

#include "base/string_map.h"
#include "proto/pattern_tree.h"

namespace hawser {

// The topics that flowed on a connection when the replay in hand was asked for. Not synchronized.
class Flows {
 public:
  void Set(std::string_view pattern, bool held) {
    if (HasWildcard(pattern)) {
      held ? patterns_.Insert(pattern, true) : patterns_.Erase(pattern, true);
    } else if (held) {
      topics_.emplace(pattern);
    } else {
      topics_.erase(pattern);
      Shrink(topics_);
    }
  }

  bool Has(std::string_view topic) const {
    bool flows = topics_.contains(topic);
    patterns_.Match(topic, [&](bool /*value*/) { flows = true; });
    return flows;
  }

 private:
  StringSet topics_;
  PatternTree<bool> patterns_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_REPLAY_FLOWS_H_
