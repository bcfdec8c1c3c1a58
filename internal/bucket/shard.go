package bucket

import (
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	slabSize = 32
	// A new key examines this many buckets for one to reuse: a few while the shard may still grow, and more when it is
	// full.
	shortSearch, longSearch = 2, 16
	// protectFor is how long a refusal protects a bucket that has not filled up again.
	protectFor = time.Minute
	// longestWait keeps the slowest rates from overflowing a Duration.
	longestWait = 365 * 24 * time.Hour
)

// bucket is held by value in a slab: a million pointers would slow every garbage collection.
type bucket struct {
	limiter rate.Limiter
	hash    uint64
	// limitedAt is when the key last found no token, in Unix nanoseconds; 0 for never.
	limitedAt int64
}

type params struct {
	limit rate.Limit
	burst int
}

func (t params) timeToEarn(tokens float64) time.Duration {
	return time.Duration(min(math.Ceil(max(tokens, 0)/float64(t.limit)*float64(time.Second)), float64(longestWait)))
}

type shard struct {
	mu sync.Mutex
	params
	capacity int
	index    map[uint64]int // from a key's hash to its place in slabs
	slabs    []*[slabSize]bucket
	cursor   int     // where the last search for a bucket ended
	overflow *bucket // shared by the keys that find no room
}

func (s *shard) take(hash uint64, maxDelay time.Duration) (time.Duration, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now() // under the lock: a limiter that is given times out of order creates extra tokens

	b := s.find(hash, now)
	var wait time.Duration
	if tokens := b.limiter.TokensAt(now); tokens < 1 {
		b.limitedAt = now.UnixNano()
		wait = s.timeToEarn(1 - tokens)
		if wait > maxDelay {
			return wait, false
		}
	}
	b.limiter.ReserveN(now, 1)
	return wait, true
}

func (s *shard) find(hash uint64, now time.Time) *bucket {
	if place, ok := s.index[hash]; ok {
		return s.at(place)
	}
	place, ok := s.makeRoom(now)
	if !ok {
		if s.overflow == nil {
			s.overflow = &bucket{limiter: *rate.NewLimiter(s.limit, s.burst)}
		}
		return s.overflow
	}
	s.index[hash] = place
	b := s.at(place)
	*b = bucket{limiter: *rate.NewLimiter(s.limit, s.burst), hash: hash}
	return b
}

// makeRoom finds a place for a new key. A full bucket is the same as none, so those are reused
// first, and memory use follows the number of active keys. At the cap, it evicts the key that gains least from getting
// a full bucket, and never one that was limited recently.
func (s *shard) makeRoom(now time.Time) (place int, ok bool) {
	used, searchLength := len(s.index), longSearch
	if used < s.capacity {
		searchLength = shortSearch
	}
	best := math.Inf(-1)
	for range min(searchLength, used) {
		s.cursor = (s.cursor + 1) % used
		b := s.at(s.cursor)
		tokens := b.limiter.TokensAt(now)
		if tokens >= float64(s.burst) {
			delete(s.index, b.hash)
			return s.cursor, true
		}
		if b.limitedAt != 0 {
			if now.UnixNano()-b.limitedAt < int64(protectFor) {
				continue
			}
			tokens -= float64(s.burst) // after every key that was never limited
		}
		if tokens > best {
			best, place, ok = tokens, s.cursor, true
		}
	}
	if used < s.capacity {
		return s.grow(), true
	}
	if ok {
		delete(s.index, s.at(place).hash)
	}
	return place, ok
}

func (s *shard) grow() (place int) {
	if s.index == nil {
		s.index = map[uint64]int{}
	}
	place = len(s.index)
	if place == len(s.slabs)*slabSize {
		s.slabs = append(s.slabs, new([slabSize]bucket))
	}
	return place
}

func (s *shard) at(place int) *bucket { return &s.slabs[place/slabSize][place%slabSize] }

func (s *shard) tune(limit rate.Limit, burst int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit == s.limit && burst == s.burst {
		return
	}
	s.limit, s.burst = limit, burst
	now := time.Now()
	tune := func(b *bucket) {
		b.limiter.SetBurstAt(now, burst)
		b.limiter.SetLimitAt(now, limit) // second, so that it stores the tokens cut to the new burst
	}
	for place := range len(s.index) {
		tune(s.at(place))
	}
	if s.overflow != nil {
		tune(s.overflow)
	}
}

func (s *shard) size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.index)
}
