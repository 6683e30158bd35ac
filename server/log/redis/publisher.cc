#include "server/log/redis/publisher.h"

#include <algorithm>

#include "base/status.h"
#include "server/log/redis/layout/batch_writer.h"

namespace hawser::redis {
namespace {

// Redis serves nobody else while a script runs, and a run costs it as much as this many bytes do.
constexpr size_t kWeightOfRun = 768;
constexpr size_t kWeightOfSlice = 64 * kKiB;
constexpr size_t kWeightOfScript = 2 * kMiB;

absl::Status Explain(const absl::Status& cause) {
  if (absl::IsResourceExhausted(cause)) {
    return absl::ResourceExhaustedError(
        "Redis is out of memory (maxmemory); the message was not published");
  }
  return Error(Code::kUnavailable, "{}; the message {}", MessageOf(cause),
               absl::IsUnknown(cause) ? "may or may not have been published" : "was not published");
}

}  // namespace

void Publisher::Add(Requests requests) {
  while (!requests.empty()) {
    requests_.splice(requests_.end(), requests, requests.begin());
    Queue(std::prev(requests_.end()));
  }
}

void Publisher::After(uint64_t flow, absl::AnyInvocable<void()> then) {
  if (!flows_.contains(flow)) return then();
  const PublishRequest& empty = requests_.emplace_back(
      std::vector<MessageLog::Group>(), MessageLog::Source{.flow = flow},
      [then = std::move(then)](auto /*groups*/, Wakeups& /*wakeups*/) mutable { then(); });
  pending_bytes.Add(static_cast<int64_t>(empty.memory));
  Queue(std::prev(requests_.end()));
}

void Publisher::Refuse(Requests requests, const absl::Status& cause) {
  const absl::Status error = Explain(cause);
  for (PublishRequest& request : requests) {
    for (const PublishRequest::Run& run : request.runs) request.groups[run.group].result = error;
  }
  finished_.splice(finished_.end(), requests);
  CallBack();
}

void Publisher::Queue(Requests::iterator request) {
  std::vector<PublishRequest::Run>& runs = request->runs;
  if (lanes_.size() > 1) {
    for (auto& run : runs) run.partition = PartitionOf(request->TopicOf(run), lanes_.size());
    std::ranges::stable_sort(runs, {}, &PublishRequest::Run::partition);
  }
  Flow alone;
  Flow& flow = request->flow == 0 ? alone : flows_[request->flow];
  if (request->flow != 0) flow.requests.Push(request);
  flow.turns.resize(lanes_.size());
  for (size_t next = 0; next < runs.size();) {
    const size_t partition = runs[next].partition;
    Slice slice{request, next};
    // A group's offsets must be consecutive, so its runs stay together.
    const auto may_end = [&] {
      return request->flow != 0 && slice.weight >= kWeightOfSlice &&
             runs[next].group != runs[next - 1].group;
    };
    for (; next < runs.size() && runs[next].partition == partition && !may_end(); ++next) {
      slice.weight += kWeightOfRun + runs[next].size;
    }
    Lane& lane = lanes_[partition];
    slice.count = next - slice.first;
    slice.turn = flow.turns[partition] = std::max(flow.turns[partition], lane.clock) + slice.weight;
    slice.number = ++slices_;
    lane.waiting.push(slice);
  }
  if (runs.empty()) Settle(request, 0);
}

void Publisher::Work() {
  for (Lane& lane : lanes_) {
    if (lane.waiting.empty() || !lane.sent.empty()) continue;
    if (!lane.link->outage().ok()) {
      const absl::Status error = Explain(lane.link->outage());
      for (; !lane.waiting.empty(); lane.waiting.pop()) Fail(lane.waiting.top(), error);
    } else if (lane.link->ready()) {
      if (std::exchange(lane.opening, lane.link->openings()) != lane.link->openings()) {
        lane.last_batch = lane.batch_before = 0;
      }
      // A broker writes no faster than it reads, so it cannot push the log past its readers.
      if (lane.link->tail().cursor() >= lane.batch_before) Send(lane);
    }
  }
  CallBack();
}

void Publisher::Send(Lane& lane) {
  BatchWriter writer;
  for (size_t weight = 0; !lane.waiting.empty() && weight < kWeightOfScript; lane.waiting.pop()) {
    const Slice& slice = lane.sent.emplace_back(lane.waiting.top());
    for (const PublishRequest::Run& run : slice.runs()) {
      writer.Add(slice.request->TopicOf(run), run.count, slice.request->BytesOf(run));
    }
    weight += slice.weight;
    lane.clock = std::max(lane.clock, slice.turn);
  }
  lane.link->Run(Script::kPublish, writer.Arguments(),
                 [this, &lane, sent = Clock::now()](const absl::StatusOr<Answer>& answer) {
                   if (!absl::IsUnknown(answer.status())) round_trip.Observe(Clock::now() - sent);
                   OnAnswer(lane, answer);
                 });
}

void Publisher::OnAnswer(Lane& lane, const absl::StatusOr<Answer>& answer) {
  if (answer.ok()) {
    lane.batch_before = std::exchange(lane.last_batch, answer->batch);
    Succeed(lane.sent, answer->result);
  } else if (absl::IsAborted(answer.status())) {
    for (const Slice& slice : lane.sent) lane.waiting.push(slice);
  } else {
    if (absl::IsResourceExhausted(answer.status())) refused_as_full.Add();
    const absl::Status error = Explain(answer.status());
    for (const Slice& slice : lane.sent) Fail(slice, error);
  }
  lane.sent.clear();
  CallBack();
}

void Publisher::Succeed(const std::vector<Slice>& slices, const Reply& heads) {
  const Time now = Clock::now();
  Unpacker batch("");
  size_t next_batch = 0;
  for (const Slice& slice : slices) {
    PublishRequest& request = *slice.request;
    for (const PublishRequest::Run& run : slice.runs()) {
      if (batch.rest().empty()) batch = Unpacker(heads[next_batch++].text());
      const Position last = TakeHead(batch);
      absl::StatusOr<Position>& result = request.groups[run.group].result;
      if (!batch.ok()) {
        result = Explain(absl::UnknownError("Redis's answer makes no sense"));
        continue;
      }
      if (result.ok() && result->epoch == 0)
        result = Position{last.epoch, last.offset + 1 - run.count};
      published.Add(run.count);
      published_bytes.Add(run.size);
      busy_topics.Add(request.TopicOf(run), last, run.count, run.size, now);
    }
    Settle(slice.request, slice.count);
  }
}

void Publisher::Fail(const Slice& slice, const absl::Status& error) {
  for (const PublishRequest::Run& run : slice.runs())
    slice.request->groups[run.group].result = error;
  Settle(slice.request, slice.count);
}

void Publisher::Settle(Requests::iterator request, size_t runs) {
  if ((request->unanswered -= runs) > 0) return;
  const auto flow = flows_.find(request->flow);
  if (flow == flows_.end()) return finished_.splice(finished_.end(), requests_, request);
  Fifo<Requests::iterator>& in_order = flow->second.requests;
  while (!in_order.empty() && in_order.front()->unanswered == 0) {
    finished_.splice(finished_.end(), requests_, in_order.Pop());
  }
  if (in_order.empty()) flows_.erase(flow);
}

void Publisher::CallBack() {
  // What their callbacks hold must outlive the wakeups.
  Requests finished = std::exchange(finished_, {});
  Wakeups wakeups;
  for (PublishRequest& request : finished) {
    pending_bytes.Subtract(static_cast<int64_t>(request.memory));
    request.done(request.groups, wakeups);
  }
}

}  // namespace hawser::redis
