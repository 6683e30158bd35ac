#ifndef HAWSER_BASE_LEASE_H_
#define HAWSER_BASE_LEASE_H_

#include <memory>
#include <utility>

namespace hawser {

// Keeps something going until the last copy is destroyed.
using Lease = std::shared_ptr<void>;

template <typename Release>
Lease MakeLease(Release release) {
  return Lease(nullptr, [release = std::move(release)](void* /*nothing*/) mutable { release(); });
}

// One lease that holds both.
inline Lease Together(Lease first, Lease second) {
  return std::make_shared<std::pair<Lease, Lease>>(std::move(first), std::move(second));
}

}  // namespace hawser

#endif  // HAWSER_BASE_LEASE_H_
