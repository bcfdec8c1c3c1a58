package stock

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// rememberFor is how long a holder's refusal is repeated without asking the ledger.
	rememberFor = 500 * time.Millisecond
	// maxRemembered bounds the refusals kept for one holder.
	maxRemembered = 8
)

// ItemCache is what this gateway knows of one item. Only the ledger feeds it.
type ItemCache struct {
	id    rules.ItemID
	seed  maphash.Seed
	terms atomic.Pointer[rules.Terms]
	// doubt is the whole sale's.
	doubt *unknownCount
	// rivalled is set while another ledger sells the sale.
	rivalled atomic.Bool

	mu sync.RWMutex
	// item is the newest row seen, which may be ahead of tail.
	item rules.Item
	// tail is the last journal entry applied to holders.
	tail int64
	// last tells the entry at tail from another with the same number.
	last entryMark
	// stocked is the last change of total up to tail.
	stocked rules.SetTotal
	// everHeld means that there is a hold up to tail.
	everHeld bool
	// holders has each buyer's live units, under a hash: a collision only costs a trip to the ledger.
	holders map[uint64]int32
	// ahead has the sequence numbers of buyers who won here, past a gap in the journal.
	ahead    map[uint64]int64
	refusals map[uint64][]rememberedRefusal
}

// rememberedRefusal is the ledger's no to a holder.
type rememberedRefusal struct {
	reason refusal.Reason
	// guess is what memory alone said at the time. When that changes, so may the ledger's mind.
	guess refusal.Reason
	wants uint64
	// The refusal stands for onlyKey if that is set, and otherwise for all but liveKeys.
	onlyKey  string
	liveKeys []string
	until    time.Time
}

// view is a shelf's word on one line of one buyer.
type view struct {
	reason refusal.Reason
	holder bool
	// behind means that there may be holders whom the shelf does not know yet.
	behind bool
}

func newItemCache(id rules.ItemID, seed maphash.Seed, d *unknownCount) *ItemCache {
	return &ItemCache{
		id: id, seed: seed, doubt: d,
		holders: map[uint64]int32{}, ahead: map[uint64]int64{}, refusals: map[uint64][]rememberedRefusal{},
	}
}

func (s *ItemCache) check(buyer uint64, quantity int, now time.Time) view {
	terms := s.terms.Load()
	s.mu.RLock()
	item := s.item
	v := view{holder: s.holders[buyer] > 0 || s.ahead[buyer] > 0, behind: s.tail < item.Seq}
	s.mu.RUnlock()
	if terms == nil || item.Seq == 0 || s.rivalled.Load() {
		return view{reason: refusal.Unavailable}
	}
	if v.reason = terms.ClosedReason(now); v.reason != "" {
		return v
	}
	if v.reason = refusal.BuyerLimit; terms.PerBuyer == 0 || quantity <= terms.PerBuyer {
		v.reason = rules.Shortage(terms.Available(item.Counts, now), quantity)
	}
	return v
}

func (s *ItemCache) knows(buyer uint64) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.holders[buyer] > 0 || s.ahead[buyer] > 0
}

// setTerms forgets refusals, which were made under the old terms.
func (s *ItemCache) setTerms(t *rules.Terms) {
	s.terms.Store(t)
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.refusals)
}

// learn takes a row and some of the entries that led to it. Either may be left out.
func (s *ItemCache) learn(item rules.Item, entries []rules.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range entries {
		if e := &entries[i]; e.Seq > s.tail {
			s.apply(e)
		}
	}
	if item.Seq > s.item.Seq {
		s.item = item
	}
}

func (s *ItemCache) apply(e *rules.Entry) {
	buyer := maphash.String(s.seed, e.Buyer)
	delete(s.refusals, buyer)
	if e.Seq != s.tail+1 {
		if e.UnitsTaken() > 0 {
			s.ahead[buyer] = e.Seq
		}
		return
	}
	s.tail, s.last = e.Seq, markOfEntry(e)
	if e.HoldID == "" {
		s.stocked = rules.SetTotal{Total: e.After.Total, Cause: e.Cause, Actor: e.Actor}
	} else {
		s.everHeld = true
	}
	if units := s.holders[buyer] + int32(e.UnitsTaken()); units > 0 {
		s.holders[buyer] = units
	} else {
		delete(s.holders, buyer)
	}
	if s.ahead[buyer] <= e.Seq {
		delete(s.ahead, buyer)
	}
}

// entryMark is enough of a journal entry to tell it from another.
type entryMark struct {
	holdID string
	to     rules.State
	after  rules.Counts
}

func markOfEntry(e *rules.Entry) entryMark { return entryMark{e.HoldID, e.To, e.After} }

// lastEntry gives the number and the mark of the last entry applied.
func (s *ItemCache) lastEntry() (int64, entryMark) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.tail, s.last
}

// position gives the newest row and the last entry applied.
func (s *ItemCache) position() (rules.Item, int64) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.item, s.tail
}

// forget empties the shelf, for a ledger that has gone back in time.
func (s *ItemCache) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.item, s.tail, s.stocked, s.everHeld = rules.Item{}, 0, rules.SetTotal{}, false
	clear(s.holders)
	clear(s.ahead)
	clear(s.refusals)
}

func (s *ItemCache) remember(buyer uint64, r rememberedRefusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.refusals[buyer]
	s.refusals[buyer] = append(old[max(0, len(old)-maxRemembered+1):], r)
}

// recall repeats the ledger's refusal of the same lines, unless the key could be replayed.
func (s *ItemCache) recall(buyer, wants uint64, key []byte, guess refusal.Reason) refusal.Reason {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for i := range s.refusals[buyer] {
		if r := &s.refusals[buyer][i]; r.wants == wants && r.guess == guess && r.covers(key) && time.Now().Before(r.until) {
			return r.reason
		}
	}
	return ""
}

func (r *rememberedRefusal) covers(key []byte) bool {
	if r.onlyKey != "" {
		return r.onlyKey == string(key)
	}
	return !slices.ContainsFunc(r.liveKeys, func(k string) bool { return k == string(key) })
}

func (s *ItemCache) dropOldRefusals() {
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.refusals, func(_ uint64, rs []rememberedRefusal) bool { return now.After(rs[len(rs)-1].until) })
}
