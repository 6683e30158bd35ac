#ifndef HAWSER_SERVER_LOG_MEMORY_RECEIPT_TABLE_H_
#define HAWSER_SERVER_LOG_MEMORY_RECEIPT_TABLE_H_

#include <array>
#include <cstdint>
#include <list>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "metrics/instruments.h"
#include "server/log/receipt.h"

namespace hawser {

// A lone broker's receipts. Each is kept for the window after it was last added to. Past the
// budget, the sender that has the most loses its oldest, so a flood of keys harms only its own
// sender. The memory log owns it. Any thread may call it.
class ReceiptTable {
 public:
  ReceiptTable(Duration window, size_t budget) : window_(window), budget_(budget) {}

  // Lends the receipt, which is empty if there is none. Nobody else gets it meanwhile, but other
  // receipts stay available. `now` is in Unix milliseconds.
  void With(const ReceiptId& id, int64_t now,
            absl::FunctionRef<void(Receipt& receipt, int64_t horizon)> use)
      ABSL_LOCKS_EXCLUDED(mu_);
  // Frees some of those that have expired. Returns true if more remain.
  bool Sweep(int64_t now) ABSL_LOCKS_EXCLUDED(mu_);

  size_t bytes() const ABSL_LOCKS_EXCLUDED(mu_);
  uint64_t evictions() const { return evictions_.Get(); }

 private:
  struct Entry {
    ReceiptId id;
    int64_t time = 0;
    Receipt receipt;
  };
  using Entries = std::list<Entry>;

  struct Sender {
    Entries entries;  // Oldest first.
    size_t bytes = 0;
  };

  static size_t CostOf(const Entry& entry);
  // These two move one entry between the table and a list of the caller's.
  void TakeOut(Entries::iterator entry, Entries& to) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void PutIn(Entries& from) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Resize(uint64_t digest, Sender& sender, size_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const Duration window_;
  const size_t budget_;
  std::array<Mutex, 64> lending_;  // By id.
  Counter evictions_;

  mutable Mutex mu_;
  absl::flat_hash_map<ReceiptId, Entries::iterator> by_id_ ABSL_GUARDED_BY(mu_);
  absl::btree_map<uint64_t, Sender> senders_ ABSL_GUARDED_BY(mu_);
  absl::btree_set<std::pair<size_t, uint64_t>> by_size_ ABSL_GUARDED_BY(mu_);  // Bytes and sender.
  size_t bytes_ ABSL_GUARDED_BY(mu_) = 0;
  uint64_t next_to_sweep_ ABSL_GUARDED_BY(mu_) = 0;
  int64_t evicted_until_ ABSL_GUARDED_BY(mu_) = 0;  // No later publisher's receipt was evicted.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LOG_MEMORY_RECEIPT_TABLE_H_
