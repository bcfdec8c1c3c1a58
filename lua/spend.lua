-- spend.lua spends one use of a captcha's token or solution.
--
-- KEYS[1]   what has been spent: "REPEATS MARKS", with a mark of 16 characters for each use
-- ARGV[1]   the request's mark; all zeros if it cannot be a repeat
-- ARGV[2]   the uses allowed    ARGV[3]  the repeats allowed    ARGV[4]  how long to remember, in ms
-- Replies   {"granted"}, {"repeated"}, or {"spent", MARKS}
--
-- A mark that has had a use is a repeat, and takes a use only once the repeats have run out.

local mark = ARGV[1]
local repeats, marks = string.match(redis.call('GET', KEYS[1]) or '0 ', '^(%d+) (%x*)$')
repeats = tonumber(repeats)

local known = false
if string.find(mark, '[^0]') then
  for i = 1, #marks, #mark do
    known = known or string.sub(marks, i, i + #mark - 1) == mark
  end
end

local answer = 'granted'
if known and repeats < tonumber(ARGV[3]) then
  repeats, answer = repeats + 1, 'repeated'
elseif #marks / #mark < tonumber(ARGV[2]) then
  marks = marks .. mark
else
  return {'spent', marks}
end
redis.call('SET', KEYS[1], repeats .. ' ' .. marks, 'PX', ARGV[4])
return {answer}
