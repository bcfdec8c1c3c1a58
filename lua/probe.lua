-- probe.lua shows that Redis can do the gateway's work.
--
-- KEYS[1]   a key that only probes use
-- KEYS[2..] keys that earlier probes have written, each by a call of its own
-- Replies   OK, or an error if KEYS[2..] are not all on this server
--
-- It writes, because a server that is read-only or out of memory still answers PING. It asks about the other
-- scripts' commands, so that a user who may not run one is told at once and not in mid-sale.

if redis.acl_check_cmd then -- from Redis 7
  if not (redis.acl_check_cmd('GET', KEYS[1]) and redis.acl_check_cmd('TIME')) then
    return redis.error_reply('NOPERM this user may not run GET on stockgate:* keys, or TIME')
  end
end

local written = redis.call('SET', KEYS[1], '1', 'PX', '60000')
for i = 1, #KEYS do
  local found = redis.pcall('SET', KEYS[i], '1', 'XX', 'KEEPTTL')
  if not found then
    return redis.error_reply('CROSSSLOT the keys are on different servers')
  elseif found.err and string.find(found.err, 'syntax error') then
    return redis.error_reply('ERR this server does not know the KEEPTTL option of SET')
  elseif found.err then
    return found
  end
end
return written
