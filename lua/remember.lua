-- remember.lua keeps, reads or forgets the rows that a gateway has remembered from a reply.
--
-- KEYS[1]   the rows as text; empty if they were given two different texts; or "-" once forgotten
-- ARGV[1]   "keep", "get" or "forget"
-- ARGV[2]   the text to keep        ARGV[3]  its lifetime from now in ms
-- Replies   for "get", the text, or nil if there is none
--
-- The rows are forgotten by SET, so that a minimal ACL needs no DEL.

local stored = redis.call('GET', KEYS[1])
if stored == '-' then
  stored = false
end

if ARGV[1] == 'get' then
  return stored
elseif ARGV[1] == 'forget' then
  redis.call('SET', KEYS[1], '-', 'PX', '1')
elseif stored and stored ~= ARGV[2] then
  redis.call('SET', KEYS[1], '', 'PX', ARGV[3])
else
  redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
end
return 'done'
