// Package bucket keeps one token bucket for each key, in bounded memory.
//
// It knows nothing of HTTP or of the config. Start with Set.Take. shard.go decides which key is evicted when there are
// too many, and shared.go shares buckets between gateways through Redis.
package bucket

import (
	"hash/maphash"
	"net/netip"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	maxShards = 16
	// A small set is not split: keys never spread evenly over tiny shards.
	minShardKeys = 1024
)

// Set is a group of buckets with one rate and burst. It is safe for concurrent use.
//
// Only a hash of each key is kept, so long keys cost nothing extra. The seeds are random,
// so nobody can work out a key that shares another's bucket.
type Set struct {
	valueSeed, addressSeed maphash.Seed
	shards                 []shard

	sharing atomic.Pointer[sharing] // nil unless the set is shared
}

// New makes a set that holds at most maxKeys buckets, and allocates them as keys arrive.
// All three numbers must be above zero.
func New(perSecond float64, burst, maxKeys int) *Set {
	n := min(max(maxKeys/minShardKeys, 1), maxShards)
	s := &Set{valueSeed: maphash.MakeSeed(), addressSeed: maphash.MakeSeed(), shards: make([]shard, n)}
	for i := range s.shards {
		s.shards[i].params = params{rate.Limit(perSecond), burst}
	}
	s.SetMaxKeys(maxKeys)
	return s
}

// SetMaxKeys evicts nothing: a set that is over the new bound only stops growing.
func (s *Set) SetMaxKeys(maxKeys int) {
	for i := range s.shards {
		sh := &s.shards[i]
		sh.mu.Lock()
		sh.capacity = (maxKeys + i) / len(s.shards) // the shares add up to maxKeys
		sh.mu.Unlock()
	}
}

// Take spends one of key's tokens, borrowing one that is due within maxDelay if need be.
// If ok, the caller goes on after wait. If not, nothing is spent, and wait is the time until a token is due.
func (s *Set) Take(key []byte, maxDelay time.Duration) (wait time.Duration, ok bool) {
	return s.take(maphash.Bytes(s.valueSeed, key), valueKey, key, maxDelay)
}

// TakeAddress is Take for a client's address. No key given to Take names the same bucket.
// An IPv6 client picks the last 64 bits freely, so they do not count.
func (s *Set) TakeAddress(address netip.Addr, maxDelay time.Duration) (wait time.Duration, ok bool) {
	bytes := address.As16()
	key := bytes[:]
	if address.Unmap().Is6() {
		key = key[:8]
	}
	return s.take(maphash.Bytes(s.addressSeed, key), addressKey, key, maxDelay)
}

func (s *Set) take(hash uint64, kind keyKind, key []byte, maxDelay time.Duration) (time.Duration, bool) {
	wait, ok := s.shardOf(hash).take(hash, maxDelay)
	with := s.sharing.Load()
	if !ok || with == nil || !with.fleet.conn.Available() {
		return wait, ok
	}
	return s.confirm(with.fleet, hash, with.digest(kind, key), wait, maxDelay)
}

func (s *Set) shardOf(hash uint64) *shard { return &s.shards[hash%uint64(len(s.shards))] }

// Tune changes the rate and burst, for known keys too. It adds no tokens to any bucket.
func (s *Set) Tune(perSecond float64, burst int) {
	for i := range s.shards {
		s.shards[i].tune(rate.Limit(perSecond), burst)
	}
}

// Len is the number of buckets in memory.
func (s *Set) Len() int {
	n := 0
	for i := range s.shards {
		n += s.shards[i].size()
	}
	return n
}
