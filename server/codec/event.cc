#include "server/codec/event.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

constexpr size_t kLongestMessage = 800;
// The estimated size of an event's numeric fields and framing.
constexpr size_t kFixed = 32;
// What an error takes besides its message, with the payload of a limit.
constexpr size_t kErrorOverhead = 200;

EventSize WithText(size_t text) { return {kFixed + text, text}; }

void AddError(const absl::Status& status, EventSize& size) {
  if (status.ok()) return;
  size.sent += std::min(status.message().size(), kLongestMessage);
  size.held += kErrorOverhead + status.message().size();
}

void AddNames(const std::vector<std::string>& names, EventSize& size) {
  size.held += sizeof(std::string) * names.capacity();
  for (const std::string& name : names) {
    size.sent += name.size() + 3;
    size.held += name.size();
  }
}

EventSize Measure(const Run& run) { return {run.bytes.size(), run.bytes.size()}; }

EventSize Measure(const events::Reply& reply) {
  EventSize size{kFixed + reply.data.size(), reply.data.capacity()};
  AddError(reply.status, size);
  return size;
}

EventSize Measure(const events::PublishReplies& replies) {
  EventSize size{kFixed * replies.entries.size(),
                 sizeof(events::PublishReplies::Entry) * replies.entries.capacity()};
  for (const auto& entry : replies.entries) AddError(entry.result.status(), size);
  return size;
}

EventSize Measure(const events::Welcome& welcome) {
  return WithText(kFixed + welcome.identity.size());
}

EventSize Measure(const events::Cursor& cursor) {
  return WithText(cursor.pattern.size() + cursor.value.size());
}

EventSize Measure(const events::CaughtUp& caught_up) { return WithText(caught_up.pattern.size()); }

EventSize Measure(const events::Interlude& interlude) {
  constexpr size_t kReplay = 1024;
  size_t size = kReplay + interlude.changes.capacity() * sizeof(interlude.changes[0]);
  for (const auto& [name, held] : interlude.changes) size += name.size();
  return WithText(size);
}

EventSize Measure(const events::Resumed& resumed) { return WithText(resumed.handle.size()); }

EventSize Measure(const events::Gap& gap) { return WithText(gap.topic.size()); }

EventSize Measure(const events::Transmission& transmission) {
  return WithText(transmission.handle.size() + transmission.data.size());
}

EventSize Measure(const events::StreamChange& change) {
  return WithText(change.handle.size() + change.topic.size());
}

EventSize Measure(const events::PresenceChange& change) {
  EventSize size = WithText(change.topic.size());
  AddNames(change.joined, size);
  AddNames(change.left, size);
  return size;
}

EventSize Measure(const events::Authenticated& access) {
  EventSize size = WithText(0);
  for (const auto* names : {&access.publish, &access.subscribe, &access.channels}) {
    AddNames(*names, size);
  }
  return size;
}

EventSize Measure(const events::Revoked& revoked) {
  EventSize size = WithText(revoked.topic.size() + revoked.handle.size());
  AddError(revoked.why, size);
  return size;
}

EventSize Measure(const events::Goodbye& goodbye) {
  EventSize size = WithText(0);
  AddError(goodbye.ending.status, size);
  return size;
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

void Trim(events::Reply& reply) {
  if (!reply.status.ok()) std::string().swap(reply.data);
  if (reply.status.message().size() > kLongestMessage) {
    reply.status = Reworded(reply.status, MessageOf(reply.status).substr(0, kLongestMessage));
  }
  if (reply.data.capacity() > 2 * reply.data.size()) reply.data.shrink_to_fit();
}

std::string SendableMessage(const absl::Status& status) {
  return ToUtf8(MessageOf(status).substr(0, kLongestMessage));
}

}  // namespace hawser
