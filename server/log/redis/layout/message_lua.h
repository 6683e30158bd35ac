#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_MESSAGE_LUA_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_MESSAGE_LUA_H_

#include <string_view>

// The scripts that write and read messages.
namespace hawser::redis::lua {

// Numbers runs and appends them. The arguments are the claims, what to retain, and then for each
// batch its sizes (each run's count of messages, and where its bytes end), each run's topic, and
// the pieces. Returns the head after each run, in one string, and how many receipts and retained
// messages it has evicted. If a receipt stops a claim, it does nothing, and returns two more: what
// check_claims does.
inline constexpr std::string_view kPublish = R"lua(
if ARGV[2] ~= '' then
  local horizon, stopping = check_claims(ARGV[2])
  if #stopping > 0 then return {newest, {'', 0, 0, horizon, stopping}} end
end
local result, at = {}, 4
while ARGV[at] do
  local sizes, runs, from = ARGV[at], #ARGV[at] / 8, 0
  local known = call('HMGET', topics, unpack(ARGV, at + 1, at + runs))
  local heads, changes, changed, begun = {}, {}, {}, {}
  for i = 1, runs do
    local topic = ARGV[at + i]
    local count, to = parse('<I4I4', sizes, 8 * i - 7)
    local used, epoch, offset, bytes, previous, forks = open_topic(topic, changed[topic] or known[i])
    if offset == 0 then begun[#begun + 1] = topic end
    local head = pack(HEAD, timeline, used, epoch, offset + count, bytes + to - from,
      (newest + 1) * RUNS + i - 1, previous)
    heads[i], from = head, to
    if forks ~= '' then head = head .. forks end
    changed[topic], changes[2 * i - 1], changes[2 * i] = head, topic, head
  end
  -- The first write of a script is the one that a full server refuses, so this is all or nothing.
  call('HSET', topics, unpack(changes))
  index(begun)
  local pieces = math.ceil(from / PIECE)
  result[#result + 1] = table.concat(heads)
  append(MESSAGES, table.concat(ARGV, '\n', at + 1, at + runs), sizes, result[#result],
    at + runs + 1, pieces)
  at = at + runs + pieces + 1
end
result = table.concat(result)
grant_claims(ARGV[2], result)
retain(ARGV[3], result)
save_receipts()
save_latest()
trim()
evict_topics()
save()
return {newest, {result, receipt_evictions, latest_evictions}}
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

// Reads pages of history backwards. The arguments for each are a topic, and then four numbers: the
// address to start at, or 0 for the head; the offset and the address after which messages are
// wanted; and the time from which they are. It answers as many as it has time for, and at least
// one. A page is the topic's head, the time, the address to go on from or 0 if there is no more,
// whether it has come to that address or time, and then the runs, newest first.
inline constexpr std::string_view kRead = R"lua(
local PAGE, WORK = 256 * 1024, 2 * 1024 * 1024
local any_retained = call('HLEN', latest) > 1

-- Redis serves nobody else meanwhile. Each run counts for more than its bytes.
local spent = 0
local function has_time() return spent + fetched_bytes < WORK end

local function run_at(address, topic)
  local batch = floor(address / RUNS)
  if batch < oldest then return call('HGET', kept, pack('<d', address)) end
  return run_in(batch, address % RUNS, topic)
end

local function retained_at(address, topic)
  local run = any_retained and call('HGET', latest, topic)
  if not run then return nil end
  local _, deadline, _, _, _, its_address = parse(HEAD, run)
  return its_address == address and 1000 * deadline >= now and run
end

local function fill(page, topic, address, after, last_unwanted, since)
  local head, size = page[1], 0
  local _, _, _, newest_offset, _, newest_address = parse(HEAD, head)
  if address == 0 then address = newest_address end
  while address ~= 0 and address > last_unwanted do
    if #page > 4 and (size >= PAGE or not has_time()) then
      page[3] = address
      return
    end
    local is_first = #page == 4 and address == newest_address
    local run = is_first and after == newest_offset - 1 and retained_at(address, topic)
    local time
    if not run then
      run = run_at(address, topic)
      time = run and parse(KEPT, run, HEAD_SIZE + 1)
      if not run or time < now - ttl or (address > 0 and reach_of(run, head) > depth) then
        run = is_first and retained_at(address, topic)
      end
    end
    local count
    if run then time, count = parse(KEPT, run, HEAD_SIZE + 1) end
    if since > 0 and (time or number_in_state('dropped_at')) < since then break end
    if not run then return end
    local _, _, _, offset, _, _, previous = parse(HEAD, run)
    page[#page + 1], size, spent = run, size + #run, spent + #run + 1024
    if offset - count <= after or previous == address then return end
    address = previous
  end
  page[4] = (address ~= 0 or last_unwanted >= 0) and 1 or 0
end

local pages = {}
for i = 2, #ARGV, 2 do
  if i > 2 and not has_time() then break end
  local page = {call('HGET', topics, ARGV[i]) or '', now, 0, 0}
  pcall(fill, page, ARGV[i], parse('<dddd', ARGV[i + 1]))  -- History ends where it is damaged.
  pages[#pages + 1] = page
end
return {newest, pages}
)lua";

// Lists topics that have a message. The arguments are what their names begin with, the name to
// start at, how many to list, the first and last of the batches that matter or zeros, and how many
// bytes of retained messages are wanted. Returns the names, their heads, whether the list is
// complete, the address and time of their grave, the time, and the retained messages. A list that
// is not complete is in order. It returns nothing if it must be asked again.
inline constexpr std::string_view kList = R"lua(
local prefix, from, count, first, last = ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5]), tonumber(ARGV[6])
local beyond = '(' .. prefix .. '\255'

-- The topics that were there before the names were.
if call('HEXISTS', state, 'names_cursor') == 1 then
  local page, round_is_over = scan(topics, 'names_cursor', 1024)
  for i = 1, #page, 2 do
    if #page[i + 1] >= HEAD_SIZE and select(4, parse(HEAD, page[i + 1])) > 0 then index({page[i]}) end
  end
  if round_is_over then call('HDEL', state, 'names_cursor') end
  save()
  return {newest, {}}
end

-- After a short absence, the log names fewer topics than match.
local function named_in_log()
  local work = math.min(call('ZLEXCOUNT', names, '[' .. from, beyond), 16384) - 4 * (last - first)
  local found, known = {}, {}
  for batch = first, last do
    local entry = work > 0 and #found < 4096 and call('XRANGE', log, batch .. '-0', batch .. '-0')[1]
    if not entry then return nil end
    for name in (#entry[2][6] > 0 and entry[2][4] or ''):gmatch('[^\n]+') do
      work = work - 0.25
      if not known[name] and name:sub(1, #prefix) == prefix then known[name], found[#found + 1] = true, name end
    end
  end
  return found
end

local found = first >= oldest and named_in_log()
local complete = found
if not found then
  found = call('ZRANGEBYLEX', names, from == '' and '(' or '[' .. from, beyond, 'LIMIT', '0', count)
  complete = #found < tonumber(count)
end

-- Their sizes are not known beforehand, so the steps grow only while they are small.
local retained, room, step = {}, tonumber(ARGV[7]), 1
if room > 0 and call('HLEN', latest) > 1 then
  while #retained < #found and room > 0 do
    local before = room
    for _, run in ipairs(call('HMGET', latest, unpack(found, #retained + 1, math.min(#retained + step, #found)))) do
      retained[#retained + 1], room = run or '', room - (run and #run or 0)
    end
    step = before - room < 16384 and math.min(2 * step, 32) or 1
  end
  if #retained < #found then found, complete = {unpack(found, 1, #retained)}, false end
end
local address, time = read_grave(prefix == '' and 'g' or grave_of(prefix))
return {newest, {found, #found > 0 and call('HMGET', topics, unpack(found)) or {}, complete and 1 or 0, address, time, now, retained}}
)lua";

}  // namespace hawser::redis::lua

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_MESSAGE_LUA_H_
