#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_RECEIPT_LUA_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_RECEIPT_LUA_H_

#include <string_view>

// How Redis keeps receipts. It only finds the claims that a receipt stops: the broker says why.
namespace hawser::redis::lua {

// A receipt's field is its id, which begins with its sender's 8 bytes. Its record is the time, the
// stream, the lowest unanswered number, the last number, and the numbers of its oldest page and of
// this one. Then come each run's first number and count, and then each run's head. A record that
// may still be needed when the next is written becomes a page, under the id and its number. Many
// runs are stored apart, with "r" after that and the same beginning, so that they are read only for
// a publish that comes again.
inline constexpr std::string_view kReceipts = R"lua(
local RECEIPT, RECEIPT_SIZE, RECEIPT_COST = '<dI4ddI4I4', 36, 112
local receipt_bytes, receipt_evictions = nil, 0

-- `old_size` is that of the record that the field has. The new one may be nil.
local function set_receipt(field, old_size, record)
  receipt_bytes = (receipt_bytes or number_in_state('receipt_bytes')) -
    (old_size > 0 and RECEIPT_COST + old_size or 0) + (record and RECEIPT_COST + #record or 0)
  if record then call('HSET', receipts, field, record) else call('HDEL', receipts, field) end
end

local function is_current(record)
  return record and #record >= RECEIPT_SIZE and parse('<d', record) >= now - window
end

local function expire_receipt(field, record)
  if not is_current(record) then set_receipt(field, call('HSTRLEN', receipts, field)) end
end

-- Evicts up to a quarter of a sample. A receipt's rank is how many bytes its sender has that are no
-- older, so a flood of keys harms only its own sender.
local function evict_receipts(count)
  local page, by_age, ranks, held = scan(receipts, 'receipts_cursor', count), {}, {}, {}
  for i = 1, #page, 2 do
    if is_current(page[i + 1]) then
      by_age[#by_age + 1] = math.max(now - parse('<d', page[i + 1]), 0) * 65536 + i
    elseif page[i] ~= '' then
      expire_receipt(page[i], page[i + 1])
    end
  end
  -- The last page of a round may be too short to show whose flood it is.
  if #page < math.min(count, call('HLEN', receipts)) then return end
  table.sort(by_age)
  for age, key in ipairs(by_age) do
    local sender = page[key % 65536]:sub(1, 8)
    held[sender] = (held[sender] or 0) + #page[key % 65536 + 1]
    ranks[age] = -(held[sender] * 65536 + age)
  end
  table.sort(ranks)
  for i = 1, math.ceil(#ranks / 4) do
    if receipt_bytes <= receipts_budget then break end
    local at = by_age[-ranks[i] % 65536] % 65536
    local time, stream = parse(RECEIPT, page[at + 1])
    set_receipt(page[at], call('HSTRLEN', receipts, page[at]))
    receipt_evictions = receipt_evictions + 1
    if stream > 0 and time >= number_in_state('horizon') then call('HSET', state, 'horizon', decimal(time + 1)) end
  end
end

local function save_receipts()
  if not receipt_bytes then return end
  for _ = 1, 256 do
    if receipt_bytes <= receipts_budget then break end
    local too_many = call('HLEN', receipts) * (1 - receipts_budget / receipt_bytes)
    evict_receipts(math.min(4 * too_many + 32, 1024))
  end
  call('HSET', state, 'receipt_bytes', decimal(receipt_bytes))
end
)lua";

// A claim is an id, the stream, the first and the last number, the lowest unanswered one, when it
// was first sent or 0, and its first run's place among the script's. Then come each run's first
// number and count. The caller sees to it that each claim on an id follows on from the last.
inline constexpr std::string_view kClaims = R"lua(
local CLAIM, MOST_PAGES = '<c24I4ddddI4I4c0', 65536
local stored = {}

local function page_of(id, number) return id .. pack('<I4', number) end
local function apart_of(id, number) return page_of(id, number) .. 'r' end

local function drop_apart(id, number)
  set_receipt(apart_of(id, number), call('HSTRLEN', receipts, apart_of(id, number)))
end

-- Returns the horizon, by the caller's clock, and the receipts that stop a claim. Each is its id and
-- then its records, oldest first.
local function check_claims(claims)
  local horizon = math.max(number_in_state('horizon'), now - window) + callers_now - now
  local stopping, at = {}, 1
  while at <= #claims do
    local id, stream, first, _, _, first_sent, _, _, after = parse(CLAIM, claims, at)
    at = after
    if stored[id] == nil then
      local record = call('HGET', receipts, id)
      stored[id] = record
      if is_current(record) then
        local _, its_stream, unanswered, last, oldest_page, page = parse(RECEIPT, record)
        if stream < its_stream or first <= last or first < unanswered then
          local whole = {id}
          for number = oldest_page, page do
            local part = number == page and record or call('HGET', receipts, page_of(id, number))
            if part and #part == RECEIPT_SIZE then part = call('HGET', receipts, apart_of(id, number)) or part end
            whole[#whole + 1] = part or nil
          end
          stopping[#stopping + 1] = whole
        end
      elseif first_sent ~= 0 and first_sent < horizon then
        stopping[#stopping + 1] = {id}
      end
    end
  end
  return horizon, stopping
end

-- Drops the pages that have been answered, and makes one of the record unless it has been too.
local function turn_page(id, record, unanswered)
  local _, _, known, last, oldest_page, page = parse(RECEIPT, record)
  unanswered = math.max(unanswered, known)
  while oldest_page < page do
    local old = call('HGET', receipts, page_of(id, oldest_page)) or ''
    local its_last = #old >= RECEIPT_SIZE and select(4, parse(RECEIPT, old)) or 0
    if its_last >= unanswered and page - oldest_page < MOST_PAGES then break end
    set_receipt(page_of(id, oldest_page), #old)
    if #old == RECEIPT_SIZE then drop_apart(id, oldest_page) end
    unanswered, oldest_page = math.max(unanswered, its_last + 1), oldest_page + 1
  end
  if last < unanswered then
    if #record == RECEIPT_SIZE then drop_apart(id, page) end
    return unanswered, 0, 0
  end
  set_receipt(page_of(id, page), call('HSTRLEN', receipts, page_of(id, page)), record)
  return unanswered, oldest_page, page + 1
end

-- `heads` has the head after each run.
local function grant_claims(claims, heads)
  local at = 1
  while at <= #claims do
    local id, stream, _, last, unanswered, _, run, runs, after = parse(CLAIM, claims, at)
    local old, oldest_page, page = stored[id], 0, 0
    if is_current(old) then unanswered, oldest_page, page = turn_page(id, old, unanswered) end
    local header, size = pack(RECEIPT, now, stream, unanswered, last, oldest_page, page), HEAD_SIZE * #runs / 12
    local whole = header .. runs .. (size == #heads and heads or heads:sub(HEAD_SIZE * run + 1, HEAD_SIZE * run + size))
    stored[id] = #whole > 1024 and header or whole
    if #whole > 1024 then set_receipt(apart_of(id, page), call('HSTRLEN', receipts, apart_of(id, page)), whole) end
    set_receipt(id, old and #old or 0, stored[id])
    at = after
  end
end
)lua";

}  // namespace hawser::redis::lua

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_RECEIPT_LUA_H_
