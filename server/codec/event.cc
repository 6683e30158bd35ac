#include "server/codec/event.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

constexpr size_t kLongestMessage = 800;
// An event's numbers, and what frames it.
constexpr size_t kFixed = 32;

size_t SizeOf(const absl::Status& status) {
  return std::min(status.message().size(), kLongestMessage);
}

EventSize WithText(size_t text) { return {kFixed + text, text}; }

EventSize Measure(const Run& run) { return {run.bytes.size(), run.bytes.size()}; }

EventSize Measure(const events::Reply& reply) {
  return WithText(reply.data.size() + SizeOf(reply.status));
}

EventSize Measure(const events::PublishReplies& replies) {
  size_t errors = 0;
  for (const auto& entry : replies.entries) {
    if (!entry.result.ok()) errors += SizeOf(entry.result.status());
  }
  return {kFixed * replies.entries.size() + errors,
          sizeof(events::PublishReplies::Entry) * replies.entries.capacity() + errors};
}

EventSize Measure(const events::Welcome& welcome) {
  return WithText(kFixed + welcome.identity.size());
}

EventSize Measure(const events::Gap& gap) { return WithText(gap.topic.size()); }

EventSize Measure(const events::Transmission& transmission) {
  return WithText(transmission.handle.size() + transmission.data.size());
}

EventSize Measure(const events::StreamChange& change) {
  return WithText(change.handle.size() + change.topic.size());
}

EventSize Measure(const events::PresenceChange& change) {
  EventSize size = WithText(change.topic.size());
  for (const auto* names : {&change.joined, &change.left}) {
    size.held += sizeof(std::string) * names->capacity();
    for (const std::string& name : *names) {
      size.sent += name.size() + 3;
      size.held += name.size();
    }
  }
  return size;
}

EventSize Measure(const events::Goodbye& goodbye) {
  return WithText(SizeOf(goodbye.ending.status));
}

EventSize Measure(const events::Heartbeat& /*heartbeat*/) { return {}; }

}  // namespace

std::string_view TopicOf(const Event& event) {
  if (const auto* run = std::get_if<Run>(&event)) return run->topic();
  if (const auto* gap = std::get_if<events::Gap>(&event)) return gap->topic;
  if (const auto* change = std::get_if<events::StreamChange>(&event)) return change->topic;
  if (const auto* change = std::get_if<events::PresenceChange>(&event)) return change->topic;
  return {};
}

EventSize SizeOf(const Event& event) {
  return std::visit([](const auto& kind) { return Measure(kind); }, event);
}

std::string SendableMessage(const absl::Status& status) {
  return ToUtf8(MessageOf(status).substr(0, kLongestMessage));
}

}  // namespace hawser
