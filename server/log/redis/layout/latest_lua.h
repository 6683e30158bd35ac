#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_LATEST_LUA_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_LATEST_LUA_H_

#include <string_view>

namespace hawser::redis::lua {

// Retained messages. Each is kept as a run of one, whose head says until which second. If it was
// not the first of its run, it points to itself as the one before. Its topic's head and name are
// charged to its budget meanwhile.
inline constexpr std::string_view kLatest = R"lua(
local LATEST_COST = 208
local latest_bytes, latest_evictions = nil, 0

-- The record may be nil.
local function set_latest(topic, record, deadline)
  latest_bytes = latest_bytes or number_in_state('latest_bytes')
  local old, of_topic = call('HSTRLEN', latest, topic), TOPIC_COST + NAME_COST + 2 * #topic
  local change = (record and 1 or 0) - (old > 0 and 1 or 0)
  topic_bytes = topic_bytes - change * of_topic
  latest_bytes = latest_bytes + change * (of_topic + LATEST_COST + 2 * #topic) + #(record or '') - old
  if record then
    call('HSET', latest, topic, record)
    call('ZADD', deadlines, decimal(deadline), topic)
  else
    call('HDEL', latest, topic)
    call('ZREM', deadlines, topic)
  end
end

-- Each wish is a run's number, its count of messages, how long to keep the last of them, the topic,
-- and that message, or nothing to clear it. `heads` has the head after each run.
local function retain(wishes, heads)
  local at = 1
  while at <= #wishes do
    local run, count, time, topic, message
    run, count, time, topic, message, at = parse('<I4I4dI4c0I4c0', wishes, at)
    local line, _, epoch, offset, bytes, address, previous = parse(HEAD, heads, HEAD_SIZE * run + 1)
    set_latest(topic, message ~= '' and
      pack(HEAD, line, math.ceil((now + time) / 1000), epoch, offset, bytes, address, count > 1 and address or previous) ..
      pack(KEPT, now, 1, #topic, topic) .. message or nil, now + time)
  end
end

local function expire_latest()
  for _, topic in ipairs(call('ZRANGEBYSCORE', deadlines, '(0', decimal(now), 'LIMIT', '0', '2000')) do
    set_latest(topic)
  end
end

-- Those that would expire first make room. A broker without rules has no budget, and evicts none.
local function save_latest()
  if not latest_bytes then return end
  for _ = 1, 2 * 65536 do
    local topic = latest_budget > 0 and latest_bytes > latest_budget and call('ZRANGE', deadlines, '1', '1')[1]
    if not topic then break end
    set_latest(topic)
    latest_evictions = latest_evictions + 1
  end
  call('HSET', state, 'latest_bytes', decimal(latest_bytes))
end
)lua";

}  // namespace hawser::redis::lua

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_LATEST_LUA_H_
