-- One buyer's try. KEYS: the units left, the winners. ARGV: the buyer. Replies 1 for a win, else 0.
if tonumber(redis.call('GET', KEYS[1])) <= 0 or redis.call('SADD', KEYS[2], ARGV[1]) == 0 then return 0 end
redis.call('DECR', KEYS[1])
return 1
