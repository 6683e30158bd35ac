#include "server/log/redis/layout/batch_writer.h"

#include "server/log/redis/layout/records.h"

namespace hawser::redis {

void BatchWriter::Add(std::string_view topic, size_t count, std::string_view stored_run) {
  // The log is trimmed in whole batches.
  constexpr size_t kFullBatch = 256 * kKiB;
  if (batches_.empty() || batches_.back().topics.size() == kRunsPerBatch ||
      batches_.back().body.size() >= kFullBatch) {
    batches_.emplace_back();
  }
  Draft& batch = batches_.back();
  batch.topics.push_back(topic);
  batch.body += stored_run;
  Pack(static_cast<uint32_t>(count), batch.sizes);
  Pack(static_cast<uint32_t>(batch.body.size()), batch.sizes);
  ++runs_;
}

void BatchWriter::Retain(size_t count, Duration time, std::string_view message) {
  wishes_[batches_.back().topics.back()] = {runs_ - 1, static_cast<uint32_t>(count), time, message};
}

std::vector<std::string_view> BatchWriter::Arguments() {
  for (const auto& [topic, wish] : std::exchange(wishes_, {})) {
    Pack(wish.run, packed_wishes_);
    Pack(wish.count, packed_wishes_);
    Pack(static_cast<double>(ToMilliseconds(wish.time)), packed_wishes_);
    PackText(topic, packed_wishes_);
    PackText(wish.message, packed_wishes_);
  }
  std::vector<std::string_view> arguments = {claims_.Finish(), packed_wishes_};
  for (const auto& [sizes, topics, body] : batches_) {
    arguments.push_back(sizes);
    arguments.insert(arguments.end(), topics.begin(), topics.end());
    for (size_t at = 0; at < body.size(); at += kPieceSize) {
      arguments.push_back(std::string_view(body).substr(at, kPieceSize));
    }
  }
  return arguments;
}

}  // namespace hawser::redis
