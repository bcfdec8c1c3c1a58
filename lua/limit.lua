-- limit.lua spends one token for each entry of a batch, in order.
--
-- KEYS      each entry's bucket: "TOKENS STAMP RATE BURST", stamped in microseconds. A missing key is a full bucket
-- ARGV      each entry's terms: "RATE BURST MAX_DELAY", in tokens a second, tokens and seconds
-- Replies   for each entry "taken" or "refused", then the tokens left, which are below 0 when borrowed
--
-- Only Redis's clock counts, and a stamp never moves back, so no second is refilled twice.

local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local longestLife = 365 * 24 * 3600 * 1000

local function read(text, rate, burst)
  local tokens, stamp, oldRate, oldBurst = string.match(text or '', '^(%S+) (%d+) (%S+) (%d+)$')
  tokens, stamp, oldRate, oldBurst = tonumber(tokens), tonumber(stamp), tonumber(oldRate), tonumber(oldBurst)
  if not (tokens and oldRate) then
    return {tokens = burst, stamp = now, rate = rate, burst = burst}
  end
  -- The time of a change of rate is not known, so the time since the stamp earns at the lower rate.
  local earned = math.max(now - stamp, 0) / 1000000 * math.min(rate, oldRate)
  return {tokens = math.min(tokens + earned, oldBurst), stamp = math.max(now, stamp), rate = oldRate, burst = oldBurst}
end

local buckets, replies = {}, {}
local terms, rate, burst, maxDelay

for i, key in ipairs(KEYS) do
  if ARGV[i] ~= terms then -- most entries of a batch have the same limit, so parse it once
    terms = ARGV[i]
    rate, burst, maxDelay = string.match(terms, '^(%S+) (%d+) (%S+)$')
    rate, burst, maxDelay = tonumber(rate), tonumber(burst), tonumber(maxDelay)
  end
  local b = buckets[key] or read(redis.call('GET', KEYS[i]), rate, burst)
  buckets[key] = b
  if b.rate ~= rate or b.burst ~= burst then
    b.tokens, b.rate, b.burst, b.changed = math.min(b.tokens, burst), rate, burst, true
  end
  local verdict = 'refused'
  if (1 - b.tokens) / rate <= maxDelay then
    verdict, b.tokens, b.changed = 'taken', b.tokens - 1, true
  end
  replies[2 * i - 1], replies[2 * i] = verdict, string.format('%.17g', b.tokens)
end

for i, key in ipairs(KEYS) do
  local b = buckets[key]
  if b.changed then
    b.changed = false
    local untilFull = math.ceil((b.stamp - now) / 1000 + (b.burst - b.tokens) / b.rate * 1000)
    redis.call('SET', KEYS[i], string.format('%.17g %.0f %.17g %.0f', b.tokens, b.stamp, b.rate, b.burst),
      'PX', string.format('%.0f', math.min(untilFull + 1, longestLife)))
  end
end
return replies
