#include "server/codec/action_cable/transcriber.h"

#include <algorithm>
#include <iterator>

#include "fmt/compile.h"
#include "server/codec/action_cable/records.h"

namespace hawser::action_cable {
namespace {

std::string HeadFor(std::string_view identifier) {
  return fmt::format(R"({{"identifier":{},"message":)", identifier);
}

}  // namespace

bool Transcriber::Next(Text& text) {
  for (;;) {
    if (heads_ != nullptr && NextOfRun(text)) return true;
    if (!resumptions_.empty() && NextVerdict(text)) return true;
    if (records_.empty()) break;
    record_ = records_.Pop();
    if (Begin(text)) return true;
  }
  record_ = Bytes();
  std::string().swap(made_);
  return false;
}

bool Transcriber::NextOfRun(Text& text) {
  const Head* head = nullptr;
  do {
    while (next_head_ == heads_->size() || payload_.empty()) {
      if (!fields_.Bytes(kPayload, payload_)) {
        heads_ = nullptr;
        Reach(topic_, offset_);
        return false;
      }
      ++offset_;
      next_head_ = 0;
    }
    head = &(*heads_)[next_head_++];
  } while (offset_ <= head->after);
  text = {head->text, payload_, "}"};
  if (!extended_) return true;
  made_.resize(tail_stem_);
  fmt::format_to(std::back_inserter(made_), FMT_COMPILE("{}}}"), offset_);
  text.tail = made_;
  return true;
}

bool Transcriber::Begin(Text& text) {
  fields_ = wire::Reader(record_.view());
  std::string_view name;
  uint64_t number = 0;
  if (fields_.Bytes(kFrame, name)) {
    text = {.body = name};
    return true;
  }
  if (fields_.Bytes(kIdentifier, name)) {
    Change(name);
  } else if (fields_.Bytes(kGapTopic, name) && fields_.Varint(kGapOffset, number)) {
    OnGap(name, number);
  } else if (fields_.Bytes(kRunTopic, topic_) && !missed_) {
    const auto route = routes_.find(topic_);
    if (route == routes_.end()) return false;
    fields_.Varint(kEpoch, number);
    fields_.Varint(kFirstOffset, offset_);
    --offset_;
    heads_ = &route->second;
    payload_ = {};
    if (!extended_) return false;
    made_ = fmt::format(R"(,"stream_id":{},"epoch":"{}","offset":)", Quote(topic_), number);
    tail_stem_ = made_.size();
  }
  return false;
}

void Transcriber::Change(std::string_view identifier) {
  std::string_view topic;
  uint64_t number = 0;
  if (fields_.Varint(kResumedAll, number)) {
    Resumption& resumption = ResumptionOf(identifier);
    resumption.all_started = true;
    resumption.whole &= number != 0;
  } else if (fields_.Bytes(kStarted, topic)) {
    uint64_t after = 0;
    fields_.Varint(kStartsAfter, after);
    routes_[topic].push_back({HeadFor(identifier), after});
    if (!fields_.Varint(kReplaysTo, number)) return;
    if (number <= after) number = 0;
    Resumption& resumption = ResumptionOf(identifier);
    if (resumption.ends.emplace(topic, number).second && number > 0) ++resumption.unfinished;
  } else if (fields_.Bytes(kStopped, topic)) {
    Heads& heads = routes_[topic];
    const auto head = std::ranges::find(heads, HeadFor(identifier), &Head::text);
    if (head != heads.end()) heads.erase(head);
    if (!heads.empty()) return;
    routes_.erase(topic);
    Shrink(routes_);
    Reach(topic, UINT64_MAX);
  }
}

void Transcriber::OnGap(std::string_view topic, uint64_t offset) {
  size_t told = 0;
  for (Resumption& resumption : resumptions_) {
    if (!resumption.ends.contains(topic)) continue;
    resumption.whole = false;
    ++told;
  }
  if (const auto route = routes_.find(topic); route != routes_.end()) {
    missed_ |= told < route->second.size();
    for (Head& head : route->second) head.after = offset;
  }
  Reach(topic, offset);
}

Transcriber::Resumption& Transcriber::ResumptionOf(std::string_view identifier) {
  const bool is_open = !resumptions_.empty() && !resumptions_.back().all_started;
  return is_open ? resumptions_.back() : resumptions_.emplace_back(std::string(identifier));
}

void Transcriber::Reach(std::string_view topic, uint64_t offset) {
  for (Resumption& resumption : resumptions_) {
    const auto end = resumption.ends.find(topic);
    if (end == resumption.ends.end() || end->second == 0 || offset < end->second) continue;
    end->second = 0;
    --resumption.unfinished;
  }
}

bool Transcriber::NextVerdict(Text& text) {
  const auto over = std::ranges::find_if(resumptions_, [](const Resumption& resumption) {
    return resumption.all_started && (resumption.unfinished == 0 || !resumption.whole);
  });
  if (over == resumptions_.end()) return false;
  made_ = fmt::format(R"({{"type":"{}_history","identifier":{}}})",
                      over->whole ? "confirm" : "reject", over->identifier);
  resumptions_.erase(over);
  text = {.body = made_};
  return true;
}

}  // namespace hawser::action_cable
