#include "server/log/memory/receipt_table.h"

#include <algorithm>

#include "base/string_map.h"

namespace hawser {
namespace {

// What a sender takes besides its receipts.
constexpr size_t kSenderCost = 96;

}  // namespace

size_t ReceiptTable::CostOf(const Entry& entry) {
  constexpr size_t kOverhead = 112;  // Its links, its slot in the table, and allocations' headers.
  return sizeof(Entry) + kOverhead + entry.receipt.spans.capacity() * sizeof(Receipt::Span);
}

void ReceiptTable::With(const ReceiptId& id, int64_t now,
                        absl::FunctionRef<void(Receipt&, int64_t)> use) {
  const MutexLock lent(lending_[id.name[0] % lending_.size()]);
  Entries own;
  int64_t horizon = now - ToMilliseconds(window_);
  {
    const MutexLock lock(mu_);
    if (const auto found = by_id_.find(id); found != by_id_.end()) TakeOut(found->second, own);
    if (!own.empty() && own.front().time < horizon) own.clear();
    horizon = std::max(horizon, evicted_until_);
  }
  if (own.empty()) own.emplace_back().id = id;
  Entry& entry = own.front();
  const uint64_t before = entry.receipt.last;
  use(entry.receipt, horizon);
  if (entry.receipt.last == 0) return;
  if (entry.receipt.last != before) entry.time = now;

  const MutexLock lock(mu_);
  PutIn(own);
  while (bytes_ + senders_.size() * kSenderCost > budget_) {
    TakeOut(senders_.at(by_size_.rbegin()->second).entries.begin(), own);
    const Entry& evicted = own.back();
    if (evicted.time >= now - ToMilliseconds(window_)) evictions_.Add();
    if (evicted.receipt.stream > 0) evicted_until_ = std::max(evicted_until_, evicted.time + 1);
  }
}

bool ReceiptTable::Sweep(int64_t now) {
  constexpr size_t kSteps = 1024;
  Entries expired;
  const MutexLock lock(mu_);
  for (size_t step = 0; step < kSteps; ++step) {
    const auto sender = senders_.lower_bound(next_to_sweep_);
    if (sender == senders_.end()) break;
    Entries& entries = sender->second.entries;
    if (entries.front().time < now - ToMilliseconds(window_)) {
      TakeOut(entries.begin(), expired);
    } else if (next_to_sweep_ = sender->first + 1; next_to_sweep_ == 0) {
      return false;
    }
  }
  if (senders_.lower_bound(next_to_sweep_) != senders_.end()) return true;
  next_to_sweep_ = 0;
  Shrink(by_id_);
  return false;
}

size_t ReceiptTable::bytes() const {
  const MutexLock lock(mu_);
  return bytes_ + senders_.size() * kSenderCost;
}

void ReceiptTable::TakeOut(Entries::iterator entry, Entries& to) {
  const uint64_t digest = entry->id.sender;
  Sender& sender = senders_.at(digest);
  by_id_.erase(entry->id);
  to.splice(to.end(), sender.entries, entry);
  Resize(digest, sender, sender.bytes - CostOf(*entry));
  if (sender.entries.empty()) senders_.erase(digest);
}

void ReceiptTable::PutIn(Entries& from) {
  const auto entry = from.begin();
  Sender& sender = senders_[entry->id.sender];
  by_id_.emplace(entry->id, entry);
  sender.entries.splice(sender.entries.end(), from, entry);
  Resize(entry->id.sender, sender, sender.bytes + CostOf(*entry));
}

void ReceiptTable::Resize(uint64_t digest, Sender& sender, size_t bytes) {
  by_size_.erase({sender.bytes, digest});
  if (bytes > 0) by_size_.emplace(bytes, digest);
  bytes_ += bytes - std::exchange(sender.bytes, bytes);
}

}  // namespace hawser
