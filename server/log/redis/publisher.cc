#include "server/log/redis/publisher.h"

#include <charconv>

#include "base/status.h"
#include "base/units.h"
#include "server/log/redis/stored_run.h"
#include "server/outbox/ready_list.h"

namespace hawser::redis {
namespace {

// Redis serves nobody else while a script runs.
constexpr size_t kBytesPerScript = 1 * kMiB;
constexpr size_t kRunsPerScript = 256;
constexpr int kScriptsInFlight = 2;

}  // namespace

Publisher::Request::Request(std::vector<MessageLog::Group> all, std::string_view sender,
                            MessageLog::Published on_done)
    : groups(std::move(all)), done(std::move(on_done)) {
  for (size_t i = 0; i < groups.size(); ++i) {
    for (auto rest = groups[i].publications; groups[i].result.ok() && !rest.empty();) {
      const size_t before = rest.size();
      std::string run = StoredRun::Encode(rest, sender);
      runs.push_back({i, std::string(groups[i].publications.front().topic), before - rest.size(),
                      std::move(run)});
      bytes += sizeof(Run) + runs.back().topic.size() + runs.back().bytes.size();
    }
  }
}

void Publisher::Send(LinkPair& links) {
  while (in_flight_ < kScriptsInFlight && next_to_send_ < requests_.size()) {
    std::vector<const Request::Run*> runs;
    for (size_t bytes = 0; next_to_send_ < requests_.size();) {
      Request& request = *requests_[next_to_send_];
      if (request.sent == request.runs.size()) {
        ++next_to_send_;
        continue;
      }
      // A group's offsets must be consecutive, so its runs go together.
      const Request::Run& run = request.runs[request.sent];
      const bool starts_group =
          request.sent == 0 || request.runs[request.sent - 1].group != run.group;
      if (starts_group && (bytes >= kBytesPerScript || runs.size() >= kRunsPerScript)) break;
      runs.push_back(&run);
      bytes += run.bytes.size();
      ++request.sent;
    }
    if (runs.empty()) break;

    std::deque<std::string> made;
    Link::Command command = {"EVALSHA", links.publish_script,
                             made.emplace_back(std::to_string(2 * runs.size()))};
    for (const Request::Run* run : runs) {
      for (const char* kind : {"state", "log"})
        command.emplace_back(made.emplace_back(names_.Key(run->topic, kind)));
    }
    command.insert(command.end(), {made.emplace_back(links.Fresh()), links.history_ttl,
                                   links.state_ttl, history_size_});
    for (const Request::Run* run : runs) {
      command.insert(command.end(), {made.emplace_back(names_.Channel(Names::kTopic, run->topic)),
                                     made.emplace_back(std::to_string(run->messages)), run->bytes});
    }
    ++in_flight_;
    links.commands->Send(
        command,
        [this, count = runs.size(), sent = Clock::now()](const redisReply& reply) {
          round_trip.Observe(Clock::now() - sent);
          return Answer(reply, count);
        },
        /*survives_full_memory=*/true);
  }
  FinishAnswered();
}

absl::Status Publisher::Answer(const redisReply& reply, size_t runs) {
  const bool full = reply.type == REDIS_REPLY_ERROR;
  if (!full && reply.elements != 2 * runs)
    return absl::UnavailableError("its answer makes no sense");
  --in_flight_;
  if (full) refused_as_full.Add();
  const Time now = Clock::now();
  auto next = requests_.begin();
  for (size_t i = 0; i < runs; ++i) {
    while ((*next)->answered == (*next)->runs.size()) ++next;
    Request& request = **next;
    const Request::Run& run = request.runs[request.answered++];
    MessageLog::Group& group = request.groups[run.group];
    if (full) {
      group.result = absl::ResourceExhaustedError(
          "Redis is out of memory (maxmemory); the message was not published");
      continue;
    }
    published_bytes.Add(run.bytes.size());
    if (group.result->epoch == 0) {
      const std::string_view epoch = TextOf(*reply.element[2 * i]);
      std::from_chars(epoch.begin(), epoch.end(), group.result->epoch);
      group.result->offset = reply.element[2 * i + 1]->integer;
      published.Add(group.publications.size());
    }
    const Position head{group.result->epoch, group.result->offset + group.publications.size() - 1};
    busy_topics.Add(run.topic, head, run.messages, run.bytes.size(), now);
  }
  FinishAnswered();
  return absl::OkStatus();
}

void Publisher::Fail(const absl::Status& cause) {
  for (const auto& request : requests_) {
    for (size_t& i = request->answered; i < request->runs.size(); ++i) {
      request->groups[request->runs[i].group].result =
          Error(Code::kUnavailable, "{}; the message {}", MessageOf(cause),
                i < request->sent ? "may or may not have been published" : "was not published");
    }
  }
  in_flight_ = 0;
  FinishAnswered();
}

void Publisher::FinishAnswered() {
  // What their callbacks hold must outlive the wakeups.
  std::vector<std::unique_ptr<Request>> finished;
  Wakeups wakeups;
  while (!requests_.empty() && requests_.front()->answered == requests_.front()->runs.size()) {
    Request& request = *finished.emplace_back(std::move(requests_.front()));
    requests_.pop_front();
    if (next_to_send_ > 0) --next_to_send_;
    pending_bytes.Subtract(static_cast<int64_t>(request.bytes));
    request.done(request.groups, wakeups);
  }
}

}  // namespace hawser::redis
