#ifndef HAWSER_SERVER_LOG_REDIS_HEARTBEAT_H_
#define HAWSER_SERVER_LOG_REDIS_HEARTBEAT_H_

#include <optional>
#include <string>
#include <vector>

#include "server/log/redis/partition_link.h"

namespace hawser::redis {

// Writes to a partition once a second. That shows the others that this broker is alive, shows this
// broker that Redis works, and gives Redis a turn at removing what has expired. It belongs to the
// Redis thread.
//
// The broker takes a new name whenever the partition is opened, since Redis may have lost or kept
// any of its members. Once those are all there under the new name, the former one is retired.
class Heartbeat {
 public:
  struct Plan {
    std::string_view report;
    bool wants_reports;
    bool members_are_in;  // Under the current name.
  };

  explicit Heartbeat(PartitionLink& link) : link_(link) {}

  void Work(Time now, const Plan& plan);
  // Retires the current name with the next beat, which is the last.
  void Leave() { leaving_ = true; }
  bool has_left() const { return has_left_; }

  // Valid while the partition is ready.
  const std::string& name() const { return name_; }
  // The other brokers' reports, once after each beat that has fetched them.
  std::optional<std::vector<std::string>> TakeReports() { return std::exchange(reports_, {}); }
  // How long the last beat took, or this one has taken, until the log had been read as far.
  Duration Delay(Time now) const;

 private:
  void OnAnswer(const Answer& answer, std::string_view letters);

  PartitionLink& link_;
  uint64_t opening_ = 0;  // The one that the name is for.
  std::string name_;
  std::string former_name_;
  bool joined_ = false;
  bool beating_ = false;
  bool unfinished_ = false;
  bool leaving_ = false;
  bool has_left_ = false;
  Time sent_;
  Time next_beat_;
  std::optional<Time> unread_since_;
  Duration last_delay_{};
  std::optional<std::vector<std::string>> reports_;
  absl::BitGen random_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_HEARTBEAT_H_
