#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_BAN_LUA_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_BAN_LUA_H_

#include <string_view>

// Bans are fields of the state, so that a partition needs no further key for them.
namespace hawser::redis::lua {

// The field "ban:IDENTITY" holds when the ban was issued, when it ends, until when it is kept, the
// identity and the reason. The field "bans_end" says until when the last of them is kept.
inline constexpr std::string_view kBanRecords = R"lua(
local BAN = '<dddI4c0'

local function is_ban(field) return field:sub(1, 4) == 'ban:' end

local function expire_ban(field, record)
  if is_ban(field) and (#record < 24 or select(3, parse('<ddd', record)) < callers_now) then
    call('HDEL', state, field)
  end
end
)lua";

// Each argument is a ban. It is stored and appended to the log, unless a later one is there. With
// no argument, this returns them all.
inline constexpr std::string_view kBans = R"lua(
if not ARGV[2] then
  local all, bans = call('HEXISTS', state, 'bans_end') == 1 and call('HGETALL', state) or {}, {}
  for i = 1, #all, 2 do
    if is_ban(all[i]) then bans[#bans + 1] = all[i + 1] end
  end
  return {newest, bans}
end

local BANS, changes, bans_end = 5, {}, number_in_state('bans_end')
for i = 2, #ARGV do
  local issued, ends, kept_until, identity = parse(BAN, ARGV[i])
  local stored, other_issued, other_ends = call('HGET', state, 'ban:' .. identity), 0, 0
  if stored and #stored >= 16 then other_issued, other_ends = parse('<dd', stored) end
  if issued > other_issued or (issued == other_issued and ends > other_ends) then
    call('HSET', state, 'ban:' .. identity, ARGV[i])
    changes[#changes + 1], bans_end = ARGV[i], math.max(bans_end, kept_until)
  end
end
if #changes > 0 then
  call('HSET', state, 'bans_end', decimal(bans_end))
  append(BANS, table.concat(changes))
  trim()
  save()
  renew_keys()
end
return {newest, 0}
)lua";

}  // namespace hawser::redis::lua

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_BAN_LUA_H_
