#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_COMMON_LUA_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_COMMON_LUA_H_

#include <string_view>

// The parts that scripts are put together from. They use nothing newer than Redis 6.0.
namespace hawser::redis::lua {

// Reads the caller's terms and the partition's counts.
inline constexpr std::string_view kState = R"lua(
local call, pack, parse, floor = redis.call, struct.pack, struct.unpack, math.floor
local state, log, topics, kept, members, brokers, names, receipts, latest, deadlines = unpack(KEYS, 1, 10)
local callers_timeline, seen, fresh, ttl, lifetime, budget, depth, keys_lifetime,
  receipts_budget, latest_budget, window, callers_now = parse('<dddddddddddd', ARGV[1])
local clock = call('TIME')
local now = clock[1] * 1000 + floor(clock[2] / 1000)

-- A head: timeline, the Unix second until which it is in use, epoch, newest offset, bytes so far,
-- and the addresses of the newest run and of the one before it. The topic's forks follow.
local HEAD, HEAD_SIZE = '<I4I4ddddd', 48
-- What follows the head in a kept run: time, count of messages, and topic. Its bytes come last.
local KEPT = '<dI4I4c0'
-- A batch's header: kind, timeline, time, pieces, and the log's bytes and entries so far.
local HEADER = '<dddddd'
-- What Redis spends on each, beyond the bytes that it is given.
local TOPIC_COST, NAME_COST, KEPT_COST, BATCH_COST = 144, 112, 96, 128

-- The log has the batches from `oldest` to `newest`, and `written - dropped` bytes.
local timeline, oldest, newest, written, dropped, entries, topic_bytes, kept_bytes
-- A partition may lack the last four keys until it is opened. It has no horizon then.
local counts = (call('EXISTS', unpack(KEYS, 1, 10)) == 10 or
  call('EXISTS', unpack(KEYS, 1, 6)) == 6 and call('HEXISTS', state, 'horizon') == 0) and
  call('HGET', state, 'counts')
if counts and #counts == 64 then
  timeline, oldest, newest, written, dropped, entries, topic_bytes, kept_bytes =
    parse('<dddddddd', counts)
end

local function save()
  call('HSET', state, 'counts', pack('<dddddddd',
    timeline, oldest, newest, written, dropped, entries, topic_bytes, kept_bytes))
end

local function decimal(number) return string.format('%d', number) end
local function number_in_state(name) return tonumber(call('HGET', state, name) or 0) end

-- The state outlives the other keys for as long as it has a ban.
local function renew_keys()
  call('PEXPIRE', state, decimal(math.max(keys_lifetime, number_in_state('bans_end') - callers_now)))
  for i = 2, 10 do call('PEXPIRE', KEYS[i], decimal(keys_lifetime)) end
end
)lua";

// Refuses a caller that has not heard of a reset, a failover or a rollback.
inline constexpr std::string_view kGuard = R"lua(
if timeline ~= callers_timeline or newest < seen then
  return redis.error_reply('STALE the partition has been reset or rolled back')
end
)lua";

// A full server judges a script by its first write, and allows this one.
inline constexpr std::string_view kEvenIfFull = R"lua(
call('PEXPIRE', brokers, decimal(keys_lifetime))
)lua";

// Reading runs back from the log.
inline constexpr std::string_view kRuns = R"lua(
local fetched, fetched_bytes = {}, 0

-- The fields of a batch's first entry, or of one of its pieces.
local function entry_of(batch, piece)
  local of_batch = fetched[batch] or {}
  if not of_batch[piece] then
    local id = batch .. '-' .. piece
    local entry = call('XRANGE', log, id, id)[1]
    if not entry then return nil end
    fetched[batch], of_batch[piece] = of_batch, entry[2]
    for _, field in ipairs(entry[2]) do fetched_bytes = fetched_bytes + #field end
  end
  return of_batch[piece]
end

-- A batch's run, counted from 0, in the form in which runs are kept.
local function run_in(batch, slot, topic)
  local _, header, _, _, _, sizes, _, heads = unpack(entry_of(batch, 0))
  local _, _, time = parse(HEADER, header)
  local count, to = parse('<I4I4', sizes, 8 * slot + 1)
  local from = slot == 0 and 0 or parse('<I4', sizes, 8 * slot - 3)
  local parts = {
    heads:sub(HEAD_SIZE * slot + 1, HEAD_SIZE * (slot + 1)), pack(KEPT, time, count, #topic, topic)}
  for piece = floor(from / PIECE), floor((to - 1) / PIECE) do
    local start = piece * PIECE
    parts[#parts + 1] = entry_of(batch, piece + 1)[2]:sub(math.max(from - start, 0) + 1, to - start)
  end
  return table.concat(parts)
end

-- How many of a topic's bytes a replay covers if it starts with that kept run.
local function reach_of(run, head)
  local _, _, _, _, bytes_now = parse(HEAD, head)
  local _, _, _, _, bytes_then = parse(HEAD, run)
  local _, _, _, start = parse(KEPT, run, HEAD_SIZE + 1)
  return bytes_now - bytes_then + #run - start + 1
end
)lua";

// Appending to the log, and keeping it within its half of the budget.
inline constexpr std::string_view kLog = R"lua(
local MARKER, MESSAGES, MEMBERS = 0, 1, 2
local newest_before, written_before = newest, written

-- The pieces are those arguments, from ARGV[first] on.
local function append(kind, text, sizes, heads, first, pieces)
  sizes, heads, pieces = sizes or '', heads or '', pieces or 0
  newest, entries = newest + 1, entries + 1 + pieces
  written = written + BATCH_COST + #text + #sizes + #heads
  for i = 1, pieces do written = written + #ARGV[first + i - 1] end
  call('XADD', log, newest .. '-0', 'h', pack(HEADER, kind, timeline, now, pieces, written, entries),
    't', text, 's', sizes, 'p', heads)
  for i = 1, pieces do call('XADD', log, newest .. '-' .. i, 'b', ARGV[first + i - 1]) end
end

-- How many of each topic's newest bytes deserve to outlive the log. It falls steeply as their
-- quarter of the budget fills, so the quietest topics get in to the last, and it never overflows.
local function fair_share()
  local free = math.max(1 - kept_bytes / (budget / 4), 0)
  return math.min(depth, budget / 64 * free ^ 4)
end

-- Keeps a batch's runs on quiet topics, so that chatty ones cannot erase their history.
local function rescue(batch)
  local _, header, _, text, _, sizes, _, heads = unpack(entry_of(batch, 0))
  local kind, _, time = parse(HEADER, header)
  if kind ~= MESSAGES or time < now - ttl then return end
  local named, share, from = {}, fair_share(), 0
  for name in text:gmatch('[^\n]+') do named[#named + 1] = name end
  for i, head in ipairs(call('HMGET', topics, unpack(named))) do
    local to = parse('<I4', sizes, 8 * i - 3)
    local since = head and parse('<d', head, 25) - parse('<d', heads, HEAD_SIZE * (i - 1) + 25)
    if since and since >= 0 and since + to - from <= share then
      local run = run_in(batch, i - 1, named[i])
      call('HSET', kept, pack('<d', batch * RUNS + i - 1), run)
      kept_bytes = kept_bytes + KEPT_COST + #run
      share = fair_share()
    end
    from = to
  end
end

local function drop_through(batch)
  local entry = entry_of(batch, 0)
  oldest = batch + 1
  if not entry then return end
  local _, _, time, _, bytes, count = parse(HEADER, entry[2])
  call('XTRIM', log, 'MAXLEN', decimal(entries - count))
  call('HSET', state, 'dropped_at', decimal(time))
  dropped = bytes
end

-- Even a batch that is larger than the budget stays for long enough to be read, unless others that
-- would fill the log have followed it.
local function is_being_read(batch)
  local _, _, time, _, bytes = parse(HEADER, entry_of(batch, 0)[2])
  return math.abs(now - time) < 2000 and written - bytes < budget / 2
end

-- What this script has appended stays, so that every broker has a chance to read it. Damage to an
-- old batch must not stop the log from growing.
local function trim()
  local goal = math.min(written - budget / 2, dropped + 2 * (written - written_before) + 65536)
  while dropped < goal and oldest <= newest_before do
    if select(2, pcall(is_being_read, oldest)) == true then return end
    pcall(rescue, oldest)
    pcall(drop_through, oldest)
  end
end
)lua";

// The topics' heads, and keeping them within their quarter of the budget.
inline constexpr std::string_view kHeads = R"lua(
local second, created = floor(now / 1000), 0

-- A topic's end of use, epoch, newest offset, bytes, newest address and forks, from its stored head.
-- The first use on a new timeline forks it: later offsets may have been given out before, and lost.
local function open_topic(topic, head)
  if not head or #head < HEAD_SIZE then
    created, topic_bytes = created + 1, topic_bytes + TOPIC_COST + #topic
    return second, fresh, 0, 0, 0, ''
  end
  local line, used, epoch, offset, bytes, address = parse(HEAD, head)
  local forks = #head > HEAD_SIZE and head:sub(HEAD_SIZE + 1) or ''
  if used < second then used = second end
  if line == timeline then return used, epoch, offset, bytes, address, forks end
  return used, fresh, offset, bytes, address, (forks .. pack('<dd', epoch, offset)):sub(-8 * 16)
end

-- The next few fields of a hash, with their values, and whether that completes a round.
local function scan(key, name, count)
  local page = call('HSCAN', key, call('HGET', state, name) or '0', 'COUNT', decimal(count))
  call('HSET', state, name, page[1])
  return page[2], page[1] == '0'
end

-- Lists topics that have a message, so that patterns can find them.
local function index(begun)
  for _, topic in ipairs(begun) do
    topic_bytes = topic_bytes + call('ZADD', names, '0', topic) * (NAME_COST + #topic)
  end
end

-- A grave has the newest address and time of the topics that were forgotten, among those whose first
-- token has one hash. The grave "g" is for all topics.
local function grave_of(topic) return 'g' .. redis.sha1hex(topic:match('^[^.]*')):sub(1, 3) end
local function read_grave(grave) return parse('<dd', call('HGET', state, grave) or pack('<dd', 0, 0)) end

-- Takes up to a few thousand topics, and their heads by name.
local function forget_topics(doomed, heads)
  if #doomed == 0 then return end
  local graves = {}
  local function dig(grave, address, time)
    local own = graves[grave] or {read_grave(grave)}
    graves[grave], own[1], own[2] = own, math.max(own[1], address), math.max(own[2], time)
  end
  call('HDEL', topics, unpack(doomed))
  for _, topic in ipairs(doomed) do
    local used, offset, address, _ = second, 1, (newest + 1) * RUNS - 1
    if #heads[topic] >= HEAD_SIZE then _, used, _, offset, _, address = parse(HEAD, heads[topic]) end
    topic_bytes = topic_bytes - TOPIC_COST - #topic
    if offset > 0 then
      topic_bytes = topic_bytes - call('ZREM', names, topic) * (NAME_COST + #topic)
      local time = math.min(1000 * used + 999, now)
      dig('g', address, time)
      dig(grave_of(topic), address, time)
    end
  end
  for grave, own in pairs(graves) do call('HSET', state, grave, pack('<dd', own[1], own[2])) end
end

-- A topic that has a retained message is never forgotten.
local any_retained
local function is_retained(topic)
  if any_retained == nil then any_retained = call('HLEN', latest) > 1 end
  return any_retained and call('HEXISTS', latest, topic) == 1
end

-- Forgets up to half of a sample of the topics. Those without a message go first, and then those
-- that were in use the longest ago.
local function evict_among(count)
  local page, ranks, victims = scan(topics, 'topics_cursor', count), {}, {}
  for i = 1, #page, 2 do
    if #page[i + 1] >= HEAD_SIZE then
      local _, used, _, offset = parse('<I4I4dd', page[i + 1])
      ranks[#ranks + 1] = (offset > 0 and used + 2 ^ 32 or used) * 65536 + i
    end
  end
  table.sort(ranks)
  local excess, heads = topic_bytes - budget / 4, {}
  for _, rank in ipairs(ranks) do
    if #victims >= #ranks / 2 or excess <= 0 then break end
    local topic = page[rank % 65536]
    if not heads[topic] and not is_retained(topic) then
      victims[#victims + 1], heads[topic] = topic, page[rank % 65536 + 1]
      excess = excess - TOPIC_COST - #topic - (rank >= 2 ^ 48 and NAME_COST + #topic or 0)
    end
  end
  forget_topics(victims, heads)
end

-- Makes room for the topics that were created past the budget.
local function evict_topics()
  for done = 0, 2 * created - 1, 512 do
    if topic_bytes > budget / 4 then evict_among(math.min(4 * created - 2 * done, 1024) + 16) end
  end
end
)lua";

}  // namespace hawser::redis::lua

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_COMMON_LUA_H_
