#ifndef HAWSER_SERVER_LOG_MEMORY_MEMORY_LOG_H_
#define HAWSER_SERVER_LOG_MEMORY_MEMORY_LOG_H_

#include "server/hub/hub.h"
#include "server/log/memory/receipt_table.h"
#include "server/log/message_log.h"
#include "server/presence/presence.h"

namespace hawser {

// The message log of a broker that stands alone: its own hub numbers the messages and keeps them.
class MemoryLog final : public MessageLog {
 public:
  MemoryLog(Hub& hub, PresenceBoard& presence, Duration dedupe_window, size_t dedupe_size);

  // Frees the receipts that have expired.
  void Sweep();

  bool immediate() const override { return true; }
  uint64_t id() const override { return id_; }
  void Publish(std::vector<Group> groups, const Source& source, Published done) override;
  Pressure pressure() const override { return Pressure::kNone; }
  void AwaitRoom(Done done) override { done(absl::OkStatus()); }
  Lease Feed(std::string_view pattern, const Start& start, uint64_t flow, InOutage in_outage,
             Done done) override;
  std::unique_ptr<PastReader> ReadPast(PastReader::Query query) override;
  Lease AddMember(std::string_view topic, std::string_view member) override;
  Lease FeedMembers(std::string_view /*topic*/) override { return nullptr; }
  void AskOthers(std::string /*question*/, Answered done) override { done(Answers()); }
  Lease AnswerOthers(Answerer /*answerer*/) override { return nullptr; }
  void StoreBan(Ban /*ban*/, Done done) override { done(absl::OkStatus()); }
  void Report(std::string /*report*/) override {}
  std::vector<std::string> ReadReports() const override { return {}; }
  StringMap<BusyTopic> ReadBusyTopics() const override { return {}; }
  absl::Status health() const override { return absl::OkStatus(); }
  BackplaneStats Read() const override { return {}; }
  ReceiptStats ReadReceipts() const override { return {duplicates_.Get(), receipts_.evictions()}; }

 private:
  void PublishOnce(std::span<Group> groups, const Source& source, Wakeups& wakeups);

  Hub& hub_;
  PresenceBoard& presence_;
  const uint64_t id_;
  ReceiptTable receipts_;
  Counter duplicates_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LOG_MEMORY_MEMORY_LOG_H_
