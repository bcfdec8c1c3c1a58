-- sync.lua overwrites counters with the ledger's, unless a newer sequence number is there.
--
-- KEYS      the items' counters
-- ARGV      for each counter "AVAILABLE SEQUENCE", then the counters' lifetime in ms
-- Replies   how many counters it wrote
--
-- A counter that is not written keeps its expiry: one from a ledger that has been reset must not live for ever.

local lifetime = ARGV[#KEYS + 1]
local written = 0

local function sequence(counter)
  return tonumber(string.match(counter, ' (%d+)$')) or 0
end

for i = 1, #KEYS do
  local old, new = redis.call('GET', KEYS[i]), ARGV[i]
  if not old or old == new or sequence(old) <= sequence(new) then
    redis.call('SET', KEYS[i], new, 'PX', lifetime)
    written = written + 1
  end
end
return written
