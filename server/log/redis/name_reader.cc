#include "server/log/redis/name_reader.h"

#include <algorithm>

namespace hawser::redis {
namespace {

constexpr int kMostListsOut = 4;

NameReader::Listing ListingOf(const Reply& result) {
  NameReader::Listing listing{
      {}, result[2].integer() != 0, result[3].integer(), result[4].integer()};
  const Reply names = result[0];
  const Reply heads = result[1];
  const int64_t now = result[5].integer();
  const Reply retained = result[6];
  listing.topics.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    Unpacker fields(heads[i].text());
    auto& topic = listing.topics.emplace_back(names[i].text(), Head::Take(fields));
    const std::string_view record = retained[i].text();
    Unpacker of_record(record);
    const Head head = Head::Take(of_record);
    if (head.address == topic.head.address && 1000 * head.used_until >= now) {
      topic.retained = KeptRun::Parse(record);
    }
  }
  if (listing.complete) std::ranges::sort(listing.topics, {}, &NameReader::Listing::Topic::name);
  return listing;
}

}  // namespace

void NameReader::Work() {
  for (; out_ < kMostListsOut && !queue_.empty(); queue_.pop_front()) {
    if (queue_.front().owner.expired()) continue;
    const Request request = queue_.front().request;
    ++out_;
    link_.RunInOrder(
        Script::kList,
        {request.prefix, request.from, std::to_string(request.count),
         std::to_string(request.first_batch), std::to_string(request.last_batch),
         std::to_string(request.retained_bytes)},
        [this, job = std::move(queue_.front())](const Answer& answer, Wakeups* wakeups) mutable {
          --out_;
          if (wakeups == nullptr || answer.result.size() == 0) {
            queue_.push_back(std::move(job));
          } else if (const auto alive = job.owner.lock()) {
            job.done(ListingOf(answer.result));
          }
        });
  }
}

}  // namespace hawser::redis
