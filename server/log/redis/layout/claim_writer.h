#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_CLAIM_WRITER_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_CLAIM_WRITER_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/container/node_hash_map.h"
#include "server/log/receipt.h"
#include "server/log/redis/net/reply.h"

// Claims and receipts in the forms that receipt_lua.h describes.
namespace hawser::redis {

// Packs one script's claims.
class ClaimWriter {
 public:
  // Adds that of the script's run with this number, from 0. Returns false if an earlier claim of
  // the script stops it. It can then be asked of Redis afterwards.
  bool Add(const Claim& claim, uint32_t run);
  std::string_view Finish();

 private:
  absl::node_hash_map<ReceiptId, Receipt> granted_;  // Without spans.
  std::string packed_;
  // Consecutive runs of one stream make one claim.
  std::optional<Claim> open_;
  Receipt* open_receipt_ = nullptr;
  uint64_t last_ = 0;
  uint32_t first_run_ = 0;
  uint32_t next_run_ = 0;
  std::string runs_;
};

// Reads the receipts that have stopped a script.
absl::node_hash_map<ReceiptId, Receipt> ReadReceipts(const Reply& stopping);

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_CLAIM_WRITER_H_
