#include "server/log/redis/publisher.h"

#include <algorithm>

#include "base/status.h"
#include "server/log/redis/layout/batch_writer.h"

namespace hawser::redis {
namespace {

using State = PublishRequest::Run::State;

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
  if (runs.empty()) Finish(request);
}

template <typename Visit>
void Publisher::ForEachTaken(Lane& lane, const Visit& visit) {
  size_t left = 0;
  for (const Slice& slice : lane.taken) {
    bool settled = true;
    for (PublishRequest::Run& run : slice.runs()) {
      if (run.state != State::kSettled) visit(slice.request, run);
      settled &= run.state == State::kSettled;
    }
    if (!settled) lane.taken[left++] = slice;
  }
  lane.taken.resize(left);
}

void Publisher::Work() {
  for (Lane& lane : lanes_) {
    if (lane.busy || (lane.waiting.empty() && lane.taken.empty())) continue;
    if (!lane.link->outage().ok()) {
      FailForOutage(lane);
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
  if (lane.taken.empty()) {
    for (size_t weight = 0; !lane.waiting.empty() && weight < kWeightOfScript; lane.waiting.pop()) {
      const Slice& slice = lane.taken.emplace_back(lane.waiting.top());
      weight += slice.weight;
      lane.clock = std::max(lane.clock, slice.turn);
    }
  }
  BatchWriter writer;
  ForEachTaken(lane, [&](Requests::iterator request, PublishRequest::Run& run) {
    const std::optional<Claim> claim = request->ClaimOf(run);
    run.state = !claim || writer.MakeClaim(*claim) ? State::kSent : State::kWaiting;
    if (run.state != State::kSent) return;
    writer.Add(request->TopicOf(run), run.count, request->BytesOf(run));
    if (!run.is_retained) return;
    const auto [time, start, size] = request->retained[run.group];
    writer.Retain(run.count, time, std::string_view(request->bytes).substr(start, size));
  });
  lane.busy = true;
  lane.link->Run(Script::kPublish, writer.Arguments(),
                 [this, &lane, sent = Clock::now()](const absl::StatusOr<Answer>& answer) {
                   if (!absl::IsUnknown(answer.status())) round_trip.Observe(Clock::now() - sent);
                   OnAnswer(lane, answer);
                 });
}

void Publisher::OnAnswer(Lane& lane, const absl::StatusOr<Answer>& answer) {
  constexpr size_t kStopping = 4;
  lane.busy = false;
  if (!answer.ok()) {
    OnFailure(lane, answer.status());
  } else if (answer->result[kStopping].size() > 0) {
    ApplyReceipts(lane, answer->result);
  } else {
    lane.batch_before = std::exchange(lane.last_batch, answer->batch);
    Succeed(lane, answer->result);
  }
  CallBack();
}

void Publisher::Succeed(Lane& lane, const Reply& result) {
  const Time now = Clock::now();
  Unpacker heads(result[0].text());
  receipt_evictions.Add(result[1].integer());
  retained_evictions.Add(result[2].integer());
  ForEachTaken(lane, [&](Requests::iterator request, PublishRequest::Run& run) {
    if (run.state != State::kSent) return;
    const Position last = Head::Take(heads).position;
    if (!heads.ok()) return Fail(request, run, absl::UnknownError("Redis's answer makes no sense"));
    published.Add(run.count);
    published_bytes.Add(run.size);
    busy_topics.Add(request->TopicOf(run), last, run.count, run.size, now);
    Settle(request, run, Position{last.epoch, last.offset + 1 - run.count});
  });
}

void Publisher::ApplyReceipts(Lane& lane, const Reply& result) {
  const int64_t horizon = result[3].integer();
  const auto receipts = ReadReceipts(result[4]);
  bool any_stopped = false;
  ForEachTaken(lane, [&](Requests::iterator request, PublishRequest::Run& run) {
    const std::optional<Claim> claim = request->ClaimOf(run);
    const auto found = claim ? receipts.find(claim->id) : receipts.end();
    if (found == receipts.end() || !found->second.Stops(*claim, horizon)) return;
    any_stopped = true;
    absl::StatusOr<Position> verdict = found->second.Verdict(*claim, horizon);
    // One that was in doubt has most likely met its own receipt.
    if (verdict.ok() && !run.in_doubt) {
      request->groups[run.group].duplicate = true;
      duplicates.Add(run.count);
    }
    Settle(request, run, std::move(verdict));
  });
  if (any_stopped) return;
  ForEachTaken(lane, [&](Requests::iterator request, PublishRequest::Run& run) {
    Fail(request, run, absl::UnavailableError("Redis has a damaged receipt"));
  });
}

void Publisher::OnFailure(Lane& lane, const absl::Status& cause) {
  if (absl::IsAborted(cause)) return;  // It did not run, and goes again where the partition is.
  if (absl::IsResourceExhausted(cause)) refused_as_full.Add();
  lane.patient_until = Clock::now() + lane.link->timeout();
  ForEachTaken(lane, [&](Requests::iterator request, PublishRequest::Run& run) {
    // If Redis is back soon, a receipt will say whether it ran.
    if (absl::IsUnknown(cause) && !run.in_doubt && request->ClaimOf(run)) {
      run.in_doubt = true;
    } else {
      Fail(request, run, cause);
    }
  });
}

void Publisher::FailForOutage(Lane& lane) {
  for (; !lane.waiting.empty(); lane.waiting.pop()) lane.taken.push_back(lane.waiting.top());
  const bool patient = Clock::now() < lane.patient_until;
  ForEachTaken(lane, [&](Requests::iterator request, PublishRequest::Run& run) {
    if (!run.in_doubt || !patient) Fail(request, run, lane.link->outage());
  });
}

void Publisher::Fail(Requests::iterator request, PublishRequest::Run& run,
                     const absl::Status& cause) {
  Settle(request, run, Explain(run.in_doubt ? absl::UnknownError(cause.message()) : cause));
}

void Publisher::Settle(Requests::iterator request, PublishRequest::Run& run,
                       absl::StatusOr<Position> outcome) {
  run.state = State::kSettled;
  absl::StatusOr<Position>& result = request->groups[run.group].result;
  if (!outcome.ok() || (result.ok() && run.before == 0)) result = std::move(outcome);
  if (--request->unanswered == 0) Finish(request);
}

void Publisher::Finish(Requests::iterator request) {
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
