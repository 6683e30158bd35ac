#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_MESSAGE_LUA_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_MESSAGE_LUA_H_

#include <string_view>

// The scripts that write and read messages.
namespace hawser::redis::lua {

// Numbers runs and appends them. For each batch, the arguments are its sizes (each run's count of
// messages, and where its bytes end), each run's topic, and the pieces. Returns the head after each
// run, in one string for each batch.
inline constexpr std::string_view kPublish = R"lua(
local result, at = {}, 2
while ARGV[at] do
  local sizes, runs, from = ARGV[at], #ARGV[at] / 8, 0
  local stored = call('HMGET', topics, unpack(ARGV, at + 1, at + runs))
  local heads, changes, changed = {}, {}, {}
  for i = 1, runs do
    local topic = ARGV[at + i]
    local count, to = parse('<I4I4', sizes, 8 * i - 7)
    local used, epoch, offset, bytes, previous, forks = open_topic(topic, changed[topic] or stored[i])
    local head = pack(HEAD, timeline, used, epoch, offset + count, bytes + to - from,
      (newest + 1) * RUNS + i - 1, previous)
    heads[i], from = head, to
    if forks ~= '' then head = head .. forks end
    changed[topic], changes[2 * i - 1], changes[2 * i] = head, topic, head
  end
  -- The first write of a script is the one that a full server refuses, so this is all or nothing.
  call('HSET', topics, unpack(changes))
  local pieces = math.ceil(from / PIECE)
  result[#result + 1] = table.concat(heads)
  append(MESSAGES, table.concat(ARGV, '\n', at + 1, at + runs), sizes, result[#result],
    at + runs + 1, pieces)
  at = at + runs + pieces + 1
end
trim()
evict_topics()
save()
return {newest, result}
)lua";

// Returns the heads of the topics that its arguments name, none twice. It creates those that are
// missing. All count as in use until well after the next look, so that a topic with subscribers is
// the last to be evicted.
inline constexpr std::string_view kLook = R"lua(
if #ARGV == 1 then return {newest} end
local heads, changes = call('HMGET', topics, unpack(ARGV, 2)), {}
for i, head in ipairs(heads) do
  local _, epoch, offset, bytes, address, forks = open_topic(ARGV[i + 1], head)
  heads[i] = pack(HEAD, timeline, second + floor(lifetime / 2000), epoch, offset, bytes, address, 0) .. forks
  changes[2 * i - 1], changes[2 * i] = ARGV[i + 1], heads[i]
end
call('HSET', topics, unpack(changes))
evict_topics()
save()
return {newest, heads}
)lua";

// Reads pages of history backwards. The arguments for each are a topic, and then two numbers: the
// address to start at, or 0 for the head, and the offset after which messages are wanted. It
// answers as many as it has time for, and at least one. A page is the topic's head, the time, the
// address to go on from or 0 if there is no more, and then the runs, newest first.
inline constexpr std::string_view kRead = R"lua(
local PAGE, WORK = 256 * 1024, 2 * 1024 * 1024

-- Redis serves nobody else meanwhile. Each run counts for more than its bytes.
local spent = 0
local function has_time() return spent + fetched_bytes < WORK end

local function run_at(address, topic)
  local batch = floor(address / RUNS)
  if batch < oldest then return call('HGET', kept, pack('<d', address)) end
  return run_in(batch, address % RUNS, topic)
end

local function fill(page, topic, address, after)
  local head, size = page[1], 0
  if address == 0 then address = select(6, parse(HEAD, head)) end
  while address ~= 0 do
    if #page > 3 and (size >= PAGE or not has_time()) then break end
    local run = run_at(address, topic)
    if not run then return end
    local _, _, _, offset, _, _, previous = parse(HEAD, run)
    local time, count = parse(KEPT, run, HEAD_SIZE + 1)
    if time < now - ttl or (address > 0 and reach_of(run, head) > depth) then return end
    page[#page + 1], address = run, previous
    size, spent = size + #run, spent + #run + 2048
    if offset - count <= after then break end
  end
  page[3] = address
end

local pages = {}
for i = 2, #ARGV, 2 do
  if i > 2 and not has_time() then break end
  local page = {call('HGET', topics, ARGV[i]) or '', now, 0}
  pcall(fill, page, ARGV[i], parse('<dd', ARGV[i + 1]))  -- History ends where it is damaged.
  pages[#pages + 1] = page
end
return {newest, pages}
)lua";

}  // namespace hawser::redis::lua

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_MESSAGE_LUA_H_
