#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_OPENING_LUA_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_OPENING_LUA_H_

#include <string_view>

// The scripts that run before a broker uses a partition.
namespace hawser::redis::lua {

// Creates the partition if any of it is missing, keeping only its bans. Otherwise it starts a new
// timeline, and records where that forked, if the newest batches may have been lost: when the
// server's replication id has changed, as it does at a restart or a promotion, or the caller has
// seen a batch that is not there.
//
// The arguments are that id, and a timeline that nobody has used. Returns the timeline, the forks,
// and whether any broker has been at work in the last seconds.
inline constexpr std::string_view kOpen = R"lua(
local top = timeline and call('XREVRANGE', log, '+', '-', 'COUNT', '1')[1]
if not top or tonumber(top[1]:match('%d+')) ~= newest then
  local before = redis.pcall('HGETALL', state)
  call('UNLINK', unpack(KEYS))
  for i = 1, #before, 2 do
    if before[i]:sub(1, 3) == 'ban' then call('HSET', state, before[i], before[i + 1]) end
  end
  for _, key in ipairs({topics, kept, brokers}) do call('HSET', key, '', '') end
  call('ZADD', members, '0', '')
  call('HSET', state, 'server', ARGV[2], 'forks', '')
  timeline, oldest, newest, written, dropped, entries, topic_bytes, kept_bytes =
    tonumber(ARGV[3]), 1, 0, 0, 0, 0, 0, 0
  newest_before, written_before = 0, 0
elseif call('HGET', state, 'server') ~= ARGV[2] or (timeline == callers_timeline and newest < seen) then
  local forks = call('HGET', state, 'forks') .. pack('<dd', timeline, newest)
  call('HSET', state, 'server', ARGV[2], 'forks', forks:sub(-64 * 16))
  timeline = tonumber(ARGV[3])
end
if call('HEXISTS', state, 'horizon') == 0 then
  for _, key in ipairs({receipts, latest}) do call('HSET', key, '', '') end
  for _, key in ipairs({names, deadlines}) do call('ZADD', key, '0', '') end
  call('HSET', state, 'horizon', decimal(now))
  if newest > 0 then call('HSET', state, 'names_cursor', '0', 'dropped_at', decimal(now)) end
end
append(MARKER, '')
trim()
save()
renew_keys()
local in_use = now - number_in_state('tidied') < 3000
return {newest, {timeline, call('HGET', state, 'forks'), in_use and 1 or 0}}
)lua";

// Moves topics from version 1. Each has two more keys, its state and its log, and its name as an
// argument. Returns how many are finished, after a bounded amount of work.
//
// A run is moved in one step, and the progress is noted in the old state, so any broker can take
// over from another at any point. The head comes last. It replaces one that version 2 may have,
// since a broker of version 1 has then been at work later.
inline constexpr std::string_view kMigrate = R"lua(
local server, room = call('HGET', state, 'server'), 1024 * 1024

-- Returns false if it has run out of room.
local function migrate(topic, old_state, old_log)
  local old = call('HMGET', old_state, 'lineage', 'epoch', 'head', 'moved', 'moved_bytes')
  local epoch, offset = tonumber(old[2]), tonumber(old[3])
  local address, bytes = tonumber(old[4] or 0), tonumber(old[5] or 0)
  while epoch and offset do
    local entry = call('XRANGE', old_log, '-', '+', 'COUNT', '1')[1]
    if not entry then break end
    if room <= 0 then
      call('HSET', old_state, 'moved', decimal(address), 'moved_bytes', decimal(bytes))
      return false
    end
    local last, _, first, _, time, _, run = entry[1]:match('%d+'), unpack(entry[2])
    local previous = address
    address, bytes, room = -call('HINCRBY', state, 'migrated', '1'), bytes + #run, room - #run - 1024
    call('HSET', kept, pack('<d', address), pack(HEAD, 0, 0, epoch, last, bytes, address, previous) ..
      pack(KEPT, time, last - first + 1, #topic, topic) .. run)
    call('XDEL', old_log, entry[1])
  end
  local is_new = call('HEXISTS', topics, topic) == 0
  if epoch and offset and (offset > 0 or is_new) then
    if is_new then topic_bytes = topic_bytes + TOPIC_COST + #topic end
    if offset > 0 then index({topic}) end
    -- What was written on another server may have lost its end, and forks at its first use.
    call('HSET', topics, topic,
      pack(HEAD, old[1] == server and timeline or 0, floor(now / 1000), epoch, offset, bytes, address, 0))
  end
  call('UNLINK', old_state, old_log)
  return true
end

local finished = 0
while finished < #ARGV - 1 and migrate(ARGV[finished + 2], unpack(KEYS, 2 * finished + 11, 2 * finished + 12)) do
  finished = finished + 1
end
call('HSET', state, 'dropped_at', decimal(now))
save()
renew_keys()
return {newest, finished}
)lua";

}  // namespace hawser::redis::lua

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_OPENING_LUA_H_
