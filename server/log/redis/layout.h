#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_H_

#include <string>
#include <string_view>

#include "fmt/core.h"
#include "server/log/redis/config.h"

// Everything that is kept in Redis: the names, and the scripts that give them meaning. Deployments
// have this stored, so a change that old data does not fit needs a new version. docs/cluster.md has
// the tables.
namespace hawser::redis {

class Names {
 public:
  // Channels are shared by all of a server's databases, so theirs hold its number.
  explicit Names(const Config& config)
      : keys_(config.prefix + ":v1:"), channels_(keys_ + config.database + ":") {}

  // The hash tag is never empty, even if the topic starts with "}".
  std::string Key(std::string_view topic, std::string_view kind) const {
    return fmt::format("{}{{t:{}}}:{}", keys_, topic, kind);
  }

  // A channel is this, one of the kinds below, ":" and a name.
  const std::string& channel_prefix() const { return channels_; }
  std::string Channel(char kind, std::string_view name) const {
    return fmt::format("{}{}:{}", channels_, kind, name);
  }

  static constexpr char kTopic = 't';     // "EPOCH FIRST RUN"
  static constexpr char kPresence = 'p';  // The new version.
  static constexpr char kQuestion = 'x';  // "ASKER:NUMBER QUESTION"
  static constexpr char kPrivate = 'n';   // What is for one broker alone.

 private:
  const std::string keys_;
  const std::string channels_;
};

// The start of both the publish script and the read script. ARGV[1] is an epoch that nobody has
// used, ARGV[2] the history's TTL and ARGV[3] the state's, in milliseconds.
//
// A failover or a restart can roll a topic back while its epoch stays, and its offsets would then
// be given out twice. Either changes the server's replication id, so state written under another
// one is void.
inline constexpr std::string_view kPrelude = R"lua(
local lineage = string.match(redis.call('INFO', 'replication'), 'master_replid:(%x+)')
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local cutoff = now - ARGV[2]

local function open(state, log)
  local s = redis.call('HMGET', state, 'lineage', 'epoch', 'head', 'bytes', 'oldest')
  if s[1] ~= lineage then
    redis.call('HSET', state, 'lineage', lineage, 'epoch', ARGV[1], 'head', 0, 'bytes', 0, 'oldest', 0)
    redis.call('UNLINK', log)
    s = {lineage, ARGV[1], 0, 0, 0}
  end
  return s[2], tonumber(s[3]), tonumber(s[4]), tonumber(s[5])
end
)lua";

// Numbers runs, logs them and announces them. ARGV[4] is the bound on a log's bytes. Each run then
// has two KEYS (state, log) and three ARGV (channel, count, run). Returns each one's epoch and
// first offset.
inline constexpr std::string_view kPublishScript = R"lua(
local overhead, most, result = 48, tonumber(ARGV[4]), {}
for i = 1, #KEYS / 2 do
  local state, log = KEYS[2 * i - 1], KEYS[2 * i]
  local channel, count, run = ARGV[3 * i + 2], ARGV[3 * i + 3], ARGV[3 * i + 4]
  local epoch, head, bytes, oldest = open(state, log)
  local first, size, expired = head + 1, #run + overhead, 0
  -- The first write of a script is the one that a full server refuses.
  redis.call('HSET', state, 'head', head + count)

  while bytes > 0 and (bytes + size > most or (oldest < cutoff - 1000 and expired < 1000)) do
    local entry = redis.call('XRANGE', log, '-', '+', 'COUNT', 1)[1]
    if not entry then bytes = 0 break end
    oldest = tonumber(entry[2][4])
    if bytes + size <= most and oldest >= cutoff then break end
    redis.call('XDEL', log, entry[1])
    bytes, expired = bytes - #entry[2][6] - overhead, expired + 1
  end
  if size <= most then
    if bytes <= 0 then bytes, oldest = 0, now end
    bytes = bytes + size
    redis.call('XADD', log, string.format('%d-0', head + count), 'first', first, 'time', now, 'run', run)
    redis.call('PEXPIRE', log, ARGV[2])
  end
  redis.call('HSET', state, 'bytes', bytes, 'oldest', oldest)
  redis.call('PEXPIRE', state, ARGV[3])
  redis.call('PUBLISH', channel, string.format('%s %d ', epoch, first) .. run)
  result[2 * i - 1], result[2 * i] = epoch, first
end
return result
)lua";

// Keeps a topic's state (KEYS: state, log) alive, and reports it on channel ARGV[4], where it
// arrives in order with the announcements: "run FIRST AGE RUN" for each run read, then "end EPOCH
// HEAD". If ARGV[5] is the epoch, it reads a page of the runs from offset ARGV[6] towards ARGV[7].
inline constexpr std::string_view kReadScript = R"lua(
-- A full server allows this write, and then the rest: it must not turn a subscriber away.
redis.call('PEXPIRE', KEYS[1], ARGV[3])
local epoch, head = open(KEYS[1], KEYS[2])
redis.call('PEXPIRE', KEYS[1], ARGV[3])
local from, to, room = tonumber(ARGV[6]), tonumber(ARGV[7]), 256 * 1024
local forward = from < to
while epoch == ARGV[5] and room > 0 and from ~= to do
  local entry = forward and redis.call('XRANGE', KEYS[2], string.format('%d', from + 1), '+', 'COUNT', 1)[1]
    or not forward and redis.call('XREVRANGE', KEYS[2], string.format('%d', from), '-', 'COUNT', 1)[1]
  if not entry then break end
  local first, published, run = entry[2][2], tonumber(entry[2][4]), entry[2][6]
  if published < cutoff and not forward then break end
  redis.call('PUBLISH', ARGV[4], string.format('run %s %d ', first, math.max(now - published, 0)) .. run)
  from = forward and math.min(tonumber(string.match(entry[1], '%d+')), to) or math.max(first - 1, to)
  room = room - #run - 256
end
redis.call('PUBLISH', ARGV[4], string.format('end %s %d', epoch, head))
)lua";

// Changes one node's members of a topic, keeps them alive, and forgets the nodes whose members have
// expired. KEYS: the topic's index of nodes. ARGV: node, TTL, channel, an unused version, the
// version that the caller has, "1" to start from nothing, then "+NAME" or "-NAME" for each change.
// Returns the node's count, the version and, unless the caller has that, all members.
inline constexpr std::string_view kPresenceScript = R"lua(
local index = KEYS[1]
local own = index .. ':' .. ARGV[1]
local changed = ARGV[6] == '1' or #ARGV > 6
-- A full server allows this write, and then the rest.
redis.call('PEXPIRE', index, ARGV[2])
if ARGV[6] == '1' then redis.call('UNLINK', own) end
for i = 7, #ARGV do
  redis.call(ARGV[i]:sub(1, 1) == '+' and 'SADD' or 'SREM', own, ARGV[i]:sub(2))
end
if redis.call('PEXPIRE', own, ARGV[2]) == 1 and redis.call('HSETNX', index, ARGV[1], 1) == 1 then
  changed = true
end

local sets = {own}
for _, node in ipairs(redis.call('HKEYS', index)) do
  if redis.call('EXISTS', index .. ':' .. node) == 1 then
    sets[#sets + 1] = index .. ':' .. node
  elseif node ~= 'version' then
    redis.call('HDEL', index, node)
    changed = true
  end
end
local version = not changed and redis.call('HGET', index, 'version')
if not version then
  version = ARGV[4]
  redis.call('HSET', index, 'version', version)
  redis.call('PUBLISH', ARGV[3], version)
end
redis.call('PEXPIRE', index, ARGV[2])
return {redis.call('SCARD', own), version, version ~= ARGV[5] and redis.call('SUNION', unpack(sets))}
)lua";

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_H_
