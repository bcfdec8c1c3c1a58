-- take.lua decides a batch of entries on one item, in order.
--
-- KEYS[1]   the item's counter: "AVAILABLE SEQUENCE"
-- KEYS[2..] each entry's buyer mark: the units that the buyer has just taken
-- ARGV[1]   the marks' lifetime in ms
-- ARGV[2..] each entry's terms: "ACTION QUANTITY PER_BUYER KEYED"
--           ACTION is take, read (decide, but change nothing) or give (undo a take)
--           PER_BUYER is 0 for no limit; KEYED is 1 if the claim has an idempotency key, else 0
-- Replies   a string with a letter for each entry:
--           t taken         b over the buyer's limit     n none left     f too few left
--           r maybe a retry, which only the ledger can replay            - no decision
--
-- Only sync.lua creates a counter or extends its life.

local counted, sequence = string.match(redis.call('GET', KEYS[1]) or '', '^(%d+) (%d+)$')
counted = tonumber(counted)

local left, lifetime = counted, ARGV[1]
local verdicts = {}
local terms, action, quantityText, quantity, limit, keyed

for i = 2, #KEYS do
  if ARGV[i] ~= terms then -- most entries of a batch ask for the same, so parse it once
    terms = ARGV[i]
    action, quantityText, limit, keyed = string.match(terms, '^(%a+) (%d+) (%d+) (%d)$')
    quantity, limit, keyed = tonumber(quantityText), tonumber(limit), keyed == '1'
  end
  local marks = limit > 0 or keyed
  local mark = marks and tonumber(redis.call('GET', KEYS[i]) or 0) or 0
  local verdict = '-'

  if action == 'give' then
    left = left and left + quantity
    if mark > 0 then
      redis.call('SET', KEYS[i], math.max(mark - quantity, 0), 'KEEPTTL')
    end
  elseif left then
    if limit > 0 and mark + quantity > limit then
      verdict = 'b'
    elseif left == 0 then
      verdict = 'n'
    elseif left < quantity then
      verdict = 'f'
    elseif action == 'take' then
      verdict = 't'
      left = left - quantity
      if marks then
        -- Reuse the text if possible: turning a number into text costs as much as the write.
        redis.call('SET', KEYS[i], mark == 0 and quantityText or mark + quantity, 'PX', lifetime)
      end
    end
    if keyed and mark > 0 and verdict ~= 't' then
      verdict = 'r'
    end
  end
  verdicts[i - 1] = verdict
end

if left ~= counted then
  redis.call('SET', KEYS[1], string.format('%d %s', left, sequence), 'KEEPTTL')
end
return table.concat(verdicts)
