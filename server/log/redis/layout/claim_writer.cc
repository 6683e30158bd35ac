#include "server/log/redis/layout/claim_writer.h"

#include "server/log/redis/layout/records.h"

namespace hawser::redis {
namespace {

static_assert(sizeof(ReceiptId) == 24);

void ReadRecord(std::string_view record, Receipt& receipt) {
  constexpr size_t kNumbersOfRun = 12;
  constexpr size_t kHeadOfRun = 48;
  Unpacker fields(record);
  fields.Large();  // The time.
  receipt.stream = fields.Small();
  receipt.unanswered = fields.Large();
  receipt.last = fields.Large();
  fields.Bytes(2 * sizeof(uint32_t));  // The pages.
  Unpacker numbers(
      fields.Bytes(fields.rest().size() / (kNumbersOfRun + kHeadOfRun) * kNumbersOfRun));
  while (!numbers.rest().empty()) {
    Receipt::Span span{static_cast<uint64_t>(numbers.Large()), numbers.Small(),
                       Head::Take(fields).position};
    span.position.offset -= span.count - 1;
    receipt.spans.Push(span);
  }
}

}  // namespace

bool ClaimWriter::Add(const Claim& claim, uint32_t run) {
  const bool same_id = open_ && open_->id == claim.id;
  Receipt& granted = same_id ? *open_receipt_ : granted_[claim.id];
  if (granted.last > 0 && granted.Stops(claim, /*horizon=*/0)) return false;
  granted.stream = claim.stream;
  granted.last = claim.last();
  if (!same_id || open_->stream != claim.stream || run != next_run_) {
    Finish();
    open_ = claim;
    open_receipt_ = &granted;
    first_run_ = run;
  }
  open_->unanswered = std::max(open_->unanswered, claim.unanswered);
  last_ = claim.last();
  next_run_ = run + 1;
  Pack(static_cast<double>(claim.first), runs_);
  Pack(claim.count, runs_);
  return true;
}

std::string_view ClaimWriter::Finish() {
  if (const std::optional<Claim> claim = std::exchange(open_, std::nullopt)) {
    Pack(claim->id, packed_);
    Pack(claim->stream, packed_);
    for (const uint64_t number :
         {claim->first, last_, claim->unanswered, static_cast<uint64_t>(claim->first_sent)}) {
      Pack(static_cast<double>(number), packed_);
    }
    Pack(first_run_, packed_);
    PackText(runs_, packed_);
    runs_.clear();
  }
  return packed_;
}

absl::node_hash_map<ReceiptId, Receipt> ReadReceipts(const Reply& stopping) {
  absl::node_hash_map<ReceiptId, Receipt> receipts;
  for (size_t i = 0; i < stopping.size(); ++i) {
    const Reply records = stopping[i];
    ReceiptId id;
    records[0].text().copy(reinterpret_cast<char*>(&id), sizeof(id));
    Receipt& receipt = receipts[id];
    for (size_t page = 1; page < records.size(); ++page) ReadRecord(records[page].text(), receipt);
  }
  return receipts;
}

}  // namespace hawser::redis
