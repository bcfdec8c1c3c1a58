-- own.lua says which ledger sells a sale, and takes or keeps the sale for the caller's if it may.
--
-- KEYS[1]   the sale's owner: "SINCE LEDGER", where SINCE is in ms on Redis's clock
-- ARGV[1]   the caller's ledger id
-- ARGV[2]   since when the caller has known its ledger to be the owner, or 0
-- ARGV[3]   1 to only read the owner of a sale that has none, and not take it; else 0
-- ARGV[4]   the key's lifetime in ms
-- Replies   the key's value afterwards, or "0 " if nobody owns the sale
--
-- The earlier SINCE wins, so a ledger that takes the sale just after Redis lost its data has to give it back.

local ledger, mine = ARGV[1], tonumber(ARGV[2])
local stored = redis.call('GET', KEYS[1])
local since, owner = string.match(stored or '', '^(%d+) (.+)$')
since = tonumber(since)

if not owner and ARGV[3] == '1' then
  return '0 '
elseif mine > 0 and (not owner or mine < since) then
  since = mine
elseif not owner then
  local now = redis.call('TIME')
  since = now[1] * 1000 + math.floor(now[2] / 1000)
elseif owner ~= ledger then
  return stored
end

local value = string.format('%.0f %s', since, ledger)
redis.call('SET', KEYS[1], value, 'PX', ARGV[4])
return value
