#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_RECORDS_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_RECORDS_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "proto/position.h"

namespace hawser::redis {

// The binary records that the scripts pack and unpack. Their numbers are little-endian, and all but
// the 32-bit ones are doubles, which is what Lua has.
static_assert(std::endian::native == std::endian::little);

template <typename Number>
void Pack(Number number, std::string& out) {
  out.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

inline void PackText(std::string_view text, std::string& out) {
  Pack(static_cast<uint32_t>(text.size()), out);
  out += text;
}

// Takes fields off the front of some bytes. Past their end it gives zeros, and is no longer ok.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

  std::string_view Bytes(size_t size) {
    ok_ &= size <= rest_.size();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }
  uint32_t Small() { return Take<uint32_t>(); }
  int64_t Large() {
    const auto number = Take<double>();
    const bool exact = number >= -0x1p53 && number <= 0x1p53;
    ok_ &= exact;
    return exact ? static_cast<int64_t>(number) : 0;
  }

 private:
  template <typename Number>
  Number Take() {
    Number number = 0;
    const std::string_view bytes = Bytes(sizeof(number));
    if (ok_) std::memcpy(&number, bytes.data(), sizeof(number));
    return number;
  }

  std::string_view rest_;
  bool ok_ = true;
};

// A batch has at most this many runs, so that a run's address can hold its number.
inline constexpr size_t kRunsPerBatch = 256;
// A batch's runs are stored in pieces of this size, so that a reader can ask for a bounded amount.
// With Redis's own header, one is just within a size class of its allocator.
inline constexpr size_t kPieceSize = 32 * kKiB - 256;

// A run's address is its batch's number, and its place in that.
inline uint64_t LastAddressIn(uint64_t batch) { return (batch + 1) * kRunsPerBatch - 1; }

// A topic's head, as it is now or was after some run.
struct Head {
  static Head Take(Unpacker& fields) {
    Head head;
    fields.Small();
    head.used_until = fields.Small();
    head.position = {static_cast<uint64_t>(fields.Large()), static_cast<uint64_t>(fields.Large())};
    fields.Bytes(sizeof(double));
    head.address = fields.Large();
    fields.Bytes(sizeof(double));
    return head;
  }

  int64_t used_until = 0;  // The Unix second. No message is newer.
  Position position;
  int64_t address = 0;  // That of a migrated run is negative.
};

// Takes all that is left: the earlier epochs of a topic, or the earlier timelines of a partition.
inline std::vector<Position> TakeForks(Unpacker& fields) {
  std::vector<Position> forks;
  while (!fields.rest().empty()) {
    forks.push_back({static_cast<uint64_t>(fields.Large()), static_cast<uint64_t>(fields.Large())});
  }
  return forks;
}

// A run as the scripts describe it. It points into their bytes.
struct PlacedRun {
  Position first() const { return {last.epoch, last.offset + 1 - count}; }

  std::string_view topic;
  Position last;
  uint32_t count = 0;
  std::string_view bytes;  // A StoredRun.
  int64_t address = 0;
};

// A run from a topic's history.
struct KeptRun : PlacedRun {
  static std::optional<KeptRun> Parse(std::string_view record) {
    Unpacker fields(record);
    KeptRun run;
    const Head head = Head::Take(fields);
    run.last = head.position;
    run.address = head.address;
    run.unix_milliseconds = fields.Large();
    run.count = fields.Small();
    run.topic = fields.Bytes(fields.Small());
    run.bytes = fields.rest();
    return fields.ok() ? std::optional(run) : std::nullopt;
  }

  int64_t unix_milliseconds = 0;
};

// One append to a partition's log. It points into Redis's reply.
struct Batch {
  enum Kind : uint8_t { kMarker, kMessages, kMembers, kQuestion, kAnswer, kBans };

  // Calls `visit` with each PlacedRun. Returns false if the batch is damaged.
  template <typename Visit>
  bool ForEachRun(const Visit& visit) const {
    Unpacker each_size(sizes);
    Unpacker each_head(heads);
    std::string_view topics = text;
    for (size_t start = 0; !each_size.rest().empty();) {
      const Head head = Head::Take(each_head);
      PlacedRun run{.topic = topics.substr(0, topics.find('\n')),
                    .last = head.position,
                    .count = each_size.Small(),
                    .address = head.address};
      const size_t end = each_size.Small();
      if (!each_size.ok() || !each_head.ok() || end < start || end > body.size()) return false;
      run.bytes = body.substr(start, end - start);
      visit(run);
      topics.remove_prefix(std::min(run.topic.size() + 1, topics.size()));
      start = end;
    }
    return true;
  }

  uint64_t number = 0;
  int64_t kind = kMarker;
  std::string_view text;  // For messages, each run's topic on a line. Other kinds have only this.
  std::string_view sizes;
  std::string_view heads;
  std::string_view body;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_RECORDS_H_
