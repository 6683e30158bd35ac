#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_BROKER_LUA_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_BROKER_LUA_H_

#include <string_view>

// The scripts that keep track of brokers and their members, and tidy up.
namespace hawser::redis::lua {

// A broker's field holds when it expires, whether it is the broker's current name, and its report.
// A member is "TOPIC\nBROKER\nNAME". The sorted set has it twice: after "t", to be found by topic,
// and after "b" and the broker, to be found when that has gone.
inline constexpr std::string_view kBrokers = R"lua(
local BROKER, LIVENESS = '<dB', 10000

-- False once the others have begun to remove its members.
local function is_known(broker)
  local record = call('HGET', brokers, broker)
  return record and parse(BROKER, record) > 0
end
local FORGOTTEN = redis.error_reply('STALE the other brokers have given this one up')

local function reports_of_others(own)
  local all, reports = call('HGETALL', brokers), {}
  for i = 1, #all, 2 do
    if all[i] ~= '' and all[i] ~= own then
      local expiry, current, start = parse(BROKER, all[i + 1])
      if expiry >= now and current == 1 then reports[#reports + 1] = all[i + 1]:sub(start) end
    end
  end
  return reports
end

-- Each change is "+" or "-", and a member.
local function change_members(broker, changes)
  local records = {}
  for i, change in ipairs(changes) do
    local by_topic, by_broker = 't' .. change:sub(2), 'b' .. broker .. change:sub(2)
    if change:sub(1, 1) == '+' then
      call('ZADD', members, '0', by_topic, '0', by_broker)
    else
      call('ZREM', members, by_topic, by_broker)
    end
    records[i] = pack('<I4c0', #change, change)
  end
  if #records > 0 then append(MEMBERS, table.concat(records)) end
end
)lua";

// Changes a broker's members, and lists topics' members. The arguments are the broker, a count of
// changes, the changes, and then the two bounds of each list. Returns the lists that it has begun.
// The last is incomplete if they have 2,000 members together.
inline constexpr std::string_view kPresence = R"lua(
if not is_known(ARGV[2]) then return FORGOTTEN end
local count, lists, room = tonumber(ARGV[3]), {}, 2000
change_members(ARGV[2], {unpack(ARGV, 4, 3 + count)})
for i = 4 + count, #ARGV, 2 do
  lists[#lists + 1] = call('ZRANGEBYLEX', members, ARGV[i], ARGV[i + 1], 'LIMIT', '0', decimal(room))
  room = room - #lists[#lists]
  if room == 0 then break end
end
trim()
save()
return {newest, lists}
)lua";

// Appends a question or an answer. The arguments are the broker, the batch's kind and its text.
// Returns how many other brokers there are.
inline constexpr std::string_view kTell = R"lua(
append(tonumber(ARGV[3]), ARGV[4])
trim()
save()
return {newest, #reports_of_others(ARGV[2])}
)lua";

// Removes what has expired, a little at a time.
inline constexpr std::string_view kTidy = R"lua(
-- Returns true if more of them remain.
local function bury(broker)
  call('HSET', brokers, broker, pack(BROKER, 0, 0))
  local prefix = 'b' .. broker
  local left = call('ZRANGEBYLEX', members, '[' .. prefix, '(' .. prefix .. '\255', 'LIMIT', '0', '500')
  for i, member in ipairs(left) do left[i] = '-' .. member:sub(#prefix + 1) end
  change_members(broker, left)
  if #left < 500 then call('HDEL', brokers, broker) end
  return #left == 500
end

-- After a time in which no broker could reach Redis, each is given a while to come back.
local function bury_brokers(tidied)
  if now - tidied > LIVENESS / 2 then call('HSET', state, 'mercy', decimal(now + LIVENESS / 2)) end
  local merciful, all = now < number_in_state('mercy'), call('HGETALL', brokers)
  for i = 1, #all, 2 do
    local expiry = all[i] ~= '' and parse(BROKER, all[i + 1])
    if expiry and (expiry == 0 or (expiry < now and not merciful)) and bury(all[i]) then
      return true
    end
  end
  return false
end

local function has_expired(batch)
  local entry = entry_of(batch, 0)
  return not entry or #entry[2] ~= 48 or select(3, parse(HEADER, entry[2])) < now - lifetime
end

-- The log is never left empty: a reader learns of a hole from the batch that follows it.
local function expire_batches()
  if not has_expired(oldest) then return end
  if has_expired(newest) then append(MARKER, '') end
  local low, high = oldest, newest
  while high - low > 1 do
    local middle = floor((low + high) / 2)
    if has_expired(middle) then low = middle else high = middle end
  end
  pcall(drop_through, low)
end

-- Visits enough of a hash's fields to go round it twice in a lifetime, if called once a second.
local function sweep(key, name, visit)
  local fields, bytes = math.min(call('HLEN', key) * 2000 / lifetime + 1, 8192), 4 * 1024 * 1024
  repeat
    local page, round_is_over = scan(key, name, 32)
    for i = 1, #page, 2 do
      if page[i] ~= '' then visit(page[i], page[i + 1]) end
      bytes = bytes - #page[i + 1]
    end
    fields = fields - 32
  until round_is_over or fields <= 0 or bytes <= 0
end

local function expire_topic(topic, head)
  if (#head < HEAD_SIZE or (select(2, parse(HEAD, head)) + 1) * 1000 < now - lifetime) and not is_retained(topic) then
    forget_topics({topic}, {[topic] = head})
  end
end

-- A migrated run has a negative address. It is outside the budget, and stays for its whole TTL.
local function deserves_keeping(address, run)
  local time, _, topic = parse(KEPT, run, HEAD_SIZE + 1)
  return time >= now - ttl and
    (address < 0 or reach_of(run, call('HGET', topics, topic)) <= 2 * fair_share())
end

local function expire_run(field, run)
  local address = parse('<d', field)
  local readable, deserves = pcall(deserves_keeping, address, run)
  if readable and deserves then return end
  call('HDEL', kept, field)
  if address > 0 then kept_bytes = kept_bytes - KEPT_COST - #run end
end

-- Returns true if it should be called again soon.
local function tidy(urgent)
  local tidied = number_in_state('tidied')
  local due = math.abs(now - tidied) >= 900
  local unfinished = (due or urgent) and bury_brokers(tidied)
  if due then
    call('HSET', state, 'tidied', decimal(now))
    expire_batches()
    sweep(topics, 'topics_cursor', expire_topic)
    sweep(kept, 'kept_cursor', expire_run)
    sweep(receipts, 'receipts_cursor', expire_receipt)
    save_receipts()
    if number_in_state('bans_end') > 0 then sweep(state, 'bans_cursor', expire_ban) end
    expire_latest()
    save_latest()
    renew_keys()
  end
  return unfinished
end
)lua";

// Shows that a broker is alive, and that Redis takes writes. The arguments are the broker, its
// report, its former name if it has one, and any of these letters:
//
//   j  The broker is new, and the former name is no longer current.
//   r  The former name is retired, with its members.
//   u  The last beat was unfinished.
//   l  The others' reports are wanted.
//
// Returns whether this beat is unfinished, and those reports.
inline constexpr std::string_view kBeat = R"lua(
local broker, report, former = ARGV[2], ARGV[3], ARGV[4]
local function wants(letter) return ARGV[5]:find(letter) ~= nil end

if not wants('j') and not is_known(broker) then return FORGOTTEN end
call('HSET', brokers, broker, pack(BROKER, now + LIVENESS, 1) .. report)
if former ~= '' and is_known(former) then
  call('HSET', brokers, former, pack(BROKER, wants('r') and 0 or now + LIVENESS, 0))
end
local unfinished = tidy(wants('[ru]'))
trim()
save()
return {newest, {unfinished and 1 or 0, wants('l') and reports_of_others(broker) or {}}}
)lua";

}  // namespace hawser::redis::lua

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_BROKER_LUA_H_
