#ifndef HAWSER_SERVER_BUDGET_BUDGET_H_
#define HAWSER_SERVER_BUDGET_BUDGET_H_

#include <algorithm>
#include <memory>
#include <utility>

#include "base/units.h"
#include "metrics/instruments.h"
#include "server/budget/fair_share.h"
#include "server/limits.h"

namespace hawser {

// The memory of --max-state-size. Each connection has an account, which is capped so that it cannot
// starve the others. It must outlive its accounts. Any thread may call it and them.
class Budget {
 public:
  // What one client holds. It lives as long as its charges do.
  struct Account {
    explicit Account(Budget& budget) : budget(budget) {}

    Budget& budget;
    Cell<size_t> held;
  };

  explicit Budget(size_t size) : size_(size) {}

  std::shared_ptr<Account> Open() { return std::make_shared<Account>(*this); }

  size_t used() const { return used_.Get(); }
  // The most that an account may grow to now: a quarter of the budget until half of it is used, and
  // from then on a fair share of the other half.
  size_t share() const {
    const size_t half = size_ / 2;
    return FairShare(half, std::max(used(), half) - half);
  }

 private:
  friend class Charge;

  const size_t size_;
  Cell<size_t> used_;
};

// Bytes that an account holds for as long as this lives. Not synchronized.
class Charge {
 public:
  explicit Charge(std::shared_ptr<Budget::Account> account) : account_(std::move(account)) {}
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge() { Force(0); }

  // Fails, and changes nothing, if growing would take the account past its share.
  absl::Status Resize(size_t bytes) {
    const Budget& budget = account_->budget;
    if (const size_t more = bytes - bytes_;
        bytes > bytes_ &&
        (account_->held.Get() + more > budget.share() || budget.used() + more > budget.size_)) {
      const auto size = [](size_t count) { return FormatSize(static_cast<double>(count)); };
      return Limit("max-state-size")
          .Exceeded(
              "this connection holds {} and needs {} more, but its share of the broker's memory is "
              "{}",
              size(account_->held.Get()), size(more), size(budget.share()));
    }
    Force(bytes);
    return absl::OkStatus();
  }

  // For memory that only takes the place of some that is about to be freed.
  void Force(size_t bytes) {
    const size_t more = bytes - std::exchange(bytes_, bytes);  // It wraps around if it is less.
    account_->held.Add(more);
    account_->budget.used_.Add(more);
  }

  size_t bytes() const { return bytes_; }

 private:
  const std::shared_ptr<Budget::Account> account_;
  size_t bytes_ = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_BUDGET_BUDGET_H_
