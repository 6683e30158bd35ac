#ifndef HAWSER_SERVER_LOG_RECEIPT_H_
#define HAWSER_SERVER_LOG_RECEIPT_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "base/fifo.h"
#include "proto/position.h"
#include "server/codec/publication.h"

// How a message log knows a publish that it has seen before. It keeps a receipt for each publisher
// that numbers its commands. An idempotency key is a publisher that has only one.
namespace hawser {

// Digests, so that a receipt's size is fixed and no sender can aim at another's.
struct ReceiptId {
  bool operator==(const ReceiptId&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const ReceiptId& id) {
    return Hash::combine(std::move(hash), id.sender, id.name);
  }

  uint64_t sender = 0;
  std::array<uint64_t, 2> name{};
};

// What consecutive publications ask of a receipt.
struct Claim {
  ReceiptId id;
  uint32_t stream = 0;  // Zero for a key.
  uint32_t count = 1;
  uint64_t first = 1;
  uint64_t unanswered = 0;
  int64_t first_sent = 0;  // In Unix milliseconds, if they may have been published before.

  uint64_t last() const { return first + count - 1; }
};

// Makes the claims of one call to MessageLog::Publish.
class Claimant {
 public:
  // `first` is the number of the call's first publication. The arguments are kept.
  Claimant(std::string_view sender, const Numbering* numbering, uint64_t first)
      : sender_(sender), numbering_(numbering), next_(first) {}

  // To be called for each group in turn, refused ones too. REQUIRES: a publication that has a key
  // is a group alone.
  std::optional<Claim> Next(std::span<const Publication> group) {
    const uint64_t first = std::exchange(next_, next_ + group.size());
    if (!group.front().key.empty()) return OfKey(group.front());
    if (numbering_ == nullptr) return std::nullopt;
    if (!publisher_) publisher_ = IdOf("", numbering_->publisher);
    return Claim{*publisher_, numbering_->stream,     static_cast<uint32_t>(group.size()),
                 first,       numbering_->unanswered, numbering_->first_sent};
  }

 private:
  Claim OfKey(const Publication& publication);
  ReceiptId IdOf(std::string_view topic, std::string_view name);

  const std::string_view sender_;
  const Numbering* const numbering_;
  uint64_t next_;
  std::optional<uint64_t> sender_digest_;
  std::optional<ReceiptId> publisher_;
};

// What has been published under one id. Not synchronized.
struct Receipt {
  // Consecutive numbers that landed at consecutive offsets.
  struct Span {
    uint64_t first = 0;
    uint32_t count = 0;
    Position position;
  };

  // True unless the publications should be published.
  bool Stops(const Claim& claim, int64_t horizon) const {
    if (last == 0) return claim.first_sent != 0 && claim.first_sent < horizon;
    return claim.stream < stream || claim.first <= last || claim.first < unanswered;
  }
  // Where they landed before, or why they cannot be published. The log may have forgotten what was
  // published before the horizon, in Unix milliseconds. REQUIRES: Stops(claim, horizon).
  absl::StatusOr<Position> Verdict(const Claim& claim, int64_t horizon) const;
  // Notes that they have been published. REQUIRES: !Stops(claim, horizon).
  void Add(const Claim& claim, Position position) {
    stream = claim.stream;
    unanswered = std::max(unanswered, claim.unanswered);
    last = claim.last();
    while (!spans.empty() && spans.front().first + spans.front().count <= unanswered) spans.Pop();
    spans.Push({claim.first, claim.count, position});
  }

  uint32_t stream = 0;
  uint64_t unanswered = 0;
  uint64_t last = 0;  // Zero if nothing has been published.
  Fifo<Span> spans;   // In order. Those before `unanswered` may be gone.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LOG_RECEIPT_H_
