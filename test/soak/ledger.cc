#include "test/soak/ledger.h"

#include <algorithm>

#include "base/status.h"

namespace hawser::soak {
namespace {

absl::Status RollbackWithoutAGap() {
  return absl::DataLossError("a subscriber had messages that a fork undid, and got no Gap");
}

}  // namespace

absl::Status Ledger::Witness(Position position, MessageId id) {
  Epoch& epoch = Find(position.epoch);
  if (position.offset < epoch.beginning) return RollbackWithoutAGap();
  if (epoch.lowest == UINT64_MAX) epoch.lowest = position.offset;
  for (; position.offset < epoch.lowest && epoch.forgotten == 0; --epoch.lowest, ++size_) {
    epoch.ids.emplace_front();
  }
  const uint64_t index = position.offset - epoch.lowest - epoch.forgotten;
  if (position.offset < epoch.lowest + epoch.forgotten || index > epoch.ids.size() + capacity_) {
    return Error(Code::kOutOfRange, "too far from the newest to check");
  }
  for (; epoch.ids.size() <= index; ++size_) epoch.ids.emplace_back();
  if (epoch.ids[index] == MessageId()) epoch.ids[index] = id;
  const MessageId known = epoch.ids[index];
  Trim();
  if (known == id) return absl::OkStatus();
  return Error(Code::kDataLoss, "two messages at one position: {}/{} and {}/{}", known.publisher,
               known.sequence, id.publisher, id.sequence);
}

absl::Status Ledger::Acknowledge(Position position, MessageId id) {
  Epoch& epoch = Find(position.epoch);
  epoch.acknowledged = std::max(epoch.acknowledged, position.offset);
  return Witness(position, id);
}

absl::Status Ledger::BeginEpoch(Position first) {
  Epoch& epoch = Find(first.epoch);
  epoch.beginning = std::max(epoch.beginning, first.offset);
  return epoch.lowest < epoch.beginning ? RollbackWithoutAGap() : absl::OkStatus();
}

Position Ledger::tail() const {
  const auto epoch = std::find_if(epochs_.rbegin(), epochs_.rend(),
                                  [](const Epoch& epoch) { return epoch.acknowledged > 0; });
  return epoch == epochs_.rend() ? Position() : Position{epoch->name, epoch->acknowledged};
}

Ledger::Epoch& Ledger::Find(uint64_t name) {
  const auto epoch = std::find_if(epochs_.rbegin(), epochs_.rend(),
                                  [&](const Epoch& epoch) { return epoch.name == name; });
  return epoch != epochs_.rend() ? *epoch : epochs_.emplace_back(Epoch{.name = name});
}

void Ledger::Trim() {
  for (auto epoch = epochs_.begin(); size_ > capacity_; ++epoch) {
    for (; size_ > capacity_ && !epoch->ids.empty(); --size_) {
      epoch->ids.pop_front();
      ++epoch->forgotten;
    }
  }
}

}  // namespace hawser::soak
