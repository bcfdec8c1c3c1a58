package bucket

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"time"

	"golang.org/x/time/rate"
)

// keyKind keeps a value that a client types from naming an address's bucket in Redis.
type keyKind byte

const (
	valueKey   keyKind = 'v'
	addressKey keyKind = 'a'
)

type sharing struct {
	fleet *Fleet
	name  string
}

// Share makes every gateway that has a set of this name use the same buckets. A nil fleet ends the sharing.
//
// The local bucket is spent first, and is then lowered to what Redis has left. Other gateways only remove tokens, so a
// local refusal needs no call to Redis. If Redis fails, the local bucket goes on from the last count it got.
func (s *Set) Share(fleet *Fleet, name string) {
	if fleet == nil {
		s.sharing.Store(nil)
		return
	}
	s.sharing.Store(&sharing{fleet, name})
}

// confirm asks the fleet about a token that the local bucket has given, due after wait.
func (s *Set) confirm(fleet *Fleet, hash uint64, digest [sha256.Size]byte, wait, maxDelay time.Duration) (time.Duration, bool) {
	sh, due := s.shardOf(hash), time.Now().Add(wait)
	t := sh.currentParams()
	a, ok := fleet.spend(digest, t, maxDelay)
	wait = max(time.Until(due), 0)
	if !ok {
		return wait, true
	}
	sh.syncWith(hash, a)
	if !a.taken {
		return t.timeToEarn(1 - a.left), false
	}
	return max(wait, t.timeToEarn(-a.left)), true
}

// digest is the same on every gateway, so it has no secret seed and must resist collisions by itself.
func (s *sharing) digest(kind keyKind, key []byte) [sha256.Size]byte {
	text := binary.AppendUvarint(make([]byte, 0, 128), uint64(len(s.name)))
	text = append(append(text, s.name...), byte(kind))
	return sha256.Sum256(append(text, key...))
}

func (s *shard) currentParams() params {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.params
}

// syncWith gives back the local token if the fleet refused, and lowers the bucket to the fleet's count.
// It never raises the bucket to that count, so a Redis that restarts empty refills no bucket here.
func (s *shard) syncWith(hash uint64, a result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	place, ok := s.index[hash]
	if !ok {
		return // one key's count says nothing of the others in the overflow bucket
	}
	b, now := s.at(place), time.Now()
	tokens := b.limiter.TokensAt(now)
	if !a.taken {
		tokens++
	}
	tokens = min(tokens, a.left+now.Sub(a.sent).Seconds()*float64(s.limit), float64(s.burst))
	if !a.taken {
		b.limitedAt = now.UnixNano()
	}
	b.set(tokens, s.params, now)
}

// set sets the number of tokens, for which a Limiter has no method. It starts a new one with the whole tokens, far
// enough in the past to have earned the fraction.
func (b *bucket) set(tokens float64, t params, now time.Time) {
	whole := math.Floor(tokens)
	then, n := now.Add(-t.timeToEarn(tokens-whole)), int(math.Abs(whole))
	b.limiter = *rate.NewLimiter(t.limit, n)
	if whole < 0 {
		b.limiter.ReserveN(then, n) // down to none
		b.limiter.ReserveN(then, n) // and into debt
	}
	b.limiter.SetBurstAt(then, t.burst)
}
