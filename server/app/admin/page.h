#ifndef HAWSER_SERVER_APP_ADMIN_PAGE_H_
#define HAWSER_SERVER_APP_ADMIN_PAGE_H_

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace hawser {

// Picks one page out of a listing in a single pass, holding only the rows up to that page's end.
// Rows are ordered by falling weight, then by key.
template <typename Key, typename Row>
class Page {
 public:
  static constexpr uint32_t kDefaultSize = 100;
  static constexpr uint32_t kLargestSize = 2'000;

  Page(uint32_t offset, uint32_t limit)
      : offset_(offset),
        end_(size_t{offset} + (limit == 0 ? kDefaultSize : std::min(limit, kLargestSize))) {}

  // `make_row` is called only if the row might be on the page.
  template <typename MakeRow>
  void Offer(double weight, const Key& key, const MakeRow& make_row) {
    ++total_;
    if (best_.size() == end_) {
      if (!Precedes(weight, key, best_.front())) return;
      std::pop_heap(best_.begin(), best_.end());
      best_.pop_back();
    }
    best_.push_back({weight, key, make_row()});
    std::push_heap(best_.begin(), best_.end());
  }

  uint32_t total() const { return total_; }

  std::vector<Row> Take() {
    std::sort_heap(best_.begin(), best_.end());
    std::vector<Row> rows;
    for (size_t i = offset_; i < best_.size(); ++i) rows.push_back(std::move(best_[i].row));
    return rows;
  }

 private:
  struct Entry {
    bool operator<(const Entry& other) const { return Precedes(weight, key, other); }

    double weight;
    Key key;
    Row row;
  };

  static bool Precedes(double weight, const Key& key, const Entry& other) {
    return weight != other.weight ? weight > other.weight : key < other.key;
  }

  const size_t offset_;
  const size_t end_;
  uint32_t total_ = 0;
  std::vector<Entry> best_;  // A heap with the last row on top.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_ADMIN_PAGE_H_
