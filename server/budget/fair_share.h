#ifndef HAWSER_SERVER_BUDGET_FAIR_SHARE_H_
#define HAWSER_SERVER_BUDGET_FAIR_SHARE_H_

#include <cmath>
#include <cstddef>

namespace hawser {

// The most that one client may have out of a reserve of which `used` is gone.
//
// Nothing is ever taken back, so an equal split cannot work: those who came first would keep what
// later ones are owed. Instead the share starts at half of the reserve, and halves with each
// fourteenth that goes. After N clients have taken all that they may, in whatever order, the next
// still gets about a tenth of reserve / N.
inline size_t FairShare(size_t reserve, size_t used) {
  if (used >= reserve) return 0;
  const auto size = static_cast<double>(reserve);
  return static_cast<size_t>(size / 2 * std::exp2(-14 * static_cast<double>(used) / size));
}

}  // namespace hawser

#endif  // HAWSER_SERVER_BUDGET_FAIR_SHARE_H_
