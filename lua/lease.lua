-- lease.lua takes, shortens or ends the lease on one value of a one_at_a_time filter.
--
-- KEYS[1]   the lease: its owner's "GATEWAY TURN", or empty once it has ended
-- ARGV[1]   the caller's gateway    ARGV[2]  its turn, a number that only grows
-- ARGV[3]   "take", or "leave" to end the lease or keep it a little longer
-- ARGV[4]   the lease's lifetime from now in ms; 0 ends it
-- Replies   "done", or "owned" if the lease is somebody else's
--
-- A gateway asks only while it has its own lock on the value, so an earlier turn of its own is one whose
-- "leave" was lost. A lease ends by SET, so that a minimal ACL needs no DEL.

local mine = ARGV[1] .. ' ' .. ARGV[2]
local stored = redis.call('GET', KEYS[1]) or ''
local gateway, turn = string.match(stored, '^(%S+) (%d+)$')
local free = not gateway or (gateway == ARGV[1] and tonumber(turn) < tonumber(ARGV[2]))

if stored ~= mine and not (ARGV[3] == 'take' and free) then
  return 'owned'
end
if ARGV[4] == '0' then
  redis.call('SET', KEYS[1], '', 'PX', '1')
else
  redis.call('SET', KEYS[1], mine, 'PX', ARGV[4])
end
return 'done'
