#ifndef HAWSER_SERVER_APP_ADMIN_POOL_RESIZER_H_
#define HAWSER_SERVER_APP_ADMIN_POOL_RESIZER_H_

#include <string>

#include "absl/status/status.h"
#include "hawser/v1/admin.pb.h"
#include "server/app/admin/peers.h"
#include "server/executor/executor.h"

namespace hawser::admin {

// Changes the pool's bounds at an operator's word, whether that was given to this broker or to
// another. Any thread may call it.
class PoolResizer {
 public:
  // It answers the other brokers, under that name, for as long as it lives.
  PoolResizer(Executor& executor, Peers& peers, std::string name);

  // The admin service's method. The others are asked only once this broker has agreed.
  absl::Status Resize(const v1::ResizePoolRequest& request, v1::PoolSize& response);

 private:
  absl::Status ResizeHere(const v1::ResizePoolRequest& request, v1::BrokerPool& pool)
      ABSL_LOCKS_EXCLUDED(mu_);
  // The question is an encoded ResizePoolRequest, and the answer a BrokerPool.
  std::string Answer(std::string_view question);

  Executor& executor_;
  Peers& peers_;
  const std::string name_;
  Mutex mu_;  // A resize depends on the present size.
  const Lease answering_;
};

}  // namespace hawser::admin

#endif  // HAWSER_SERVER_APP_ADMIN_POOL_RESIZER_H_
