package stock

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// rememberFor is how long a holder's refusal is repeated without asking the ledger.
	rememberFor = 500 * time.Millisecond
	// maxRemembered bounds the refusals kept for one holder.
	maxRemembered = 8
)

// Shelf is what this gateway knows of one item. Only the ledger feeds it.
type Shelf struct {
	id    ItemID
	seed  maphash.Seed
	terms atomic.Pointer[Terms]
	// doubt is the whole sale's.
	doubt *doubt
	// rivalled is set while another ledger sells the sale.
	rivalled atomic.Bool

	mu sync.RWMutex
	// item is the newest row seen, which may be ahead of tail.
	item Item
	// tail is the last journal entry applied to holders.
	tail int64
	// last tells the entry at tail from another with the same number.
	last entryMark
	// stocked is the last change of total up to tail.
	stocked Stocking
	// everHeld means that there is a hold up to tail.
	everHeld bool
	// holders has each buyer's live units, under a hash: a collision only costs a trip to the ledger.
	holders map[uint64]int32
	// ahead has the sequence numbers of buyers who won here, past a gap in the journal.
	ahead    map[uint64]int64
	refusals map[uint64][]refusal
}

// refusal is the ledger's no to a holder.
type refusal struct {
	reason Reason
	// guess is what memory alone said at the time. When that changes, so may the ledger's mind.
	guess Reason
	wants uint64
	// The refusal stands for onlyKey if that is set, and otherwise for all but liveKeys.
	onlyKey  string
	liveKeys []string
	until    time.Time
}

// view is a shelf's word on one line of one buyer.
type view struct {
	reason Reason
	holder bool
	// behind means that there may be holders whom the shelf does not know yet.
	behind bool
}

func newShelf(id ItemID, seed maphash.Seed, d *doubt) *Shelf {
	return &Shelf{
		id: id, seed: seed, doubt: d,
		holders: map[uint64]int32{}, ahead: map[uint64]int64{}, refusals: map[uint64][]refusal{},
	}
}

func (s *Shelf) look(buyer uint64, quantity int, now time.Time) view {
	terms := s.terms.Load()
	s.mu.RLock()
	item := s.item
	v := view{holder: s.holders[buyer] > 0 || s.ahead[buyer] > 0, behind: s.tail < item.Seq}
	s.mu.RUnlock()
	if terms == nil || item.Seq == 0 || s.rivalled.Load() {
		return view{reason: Unavailable}
	}
	if v.reason = terms.closed(now); v.reason != "" {
		return v
	}
	if v.reason = BuyerLimit; terms.PerBuyer == 0 || quantity <= terms.PerBuyer {
		v.reason = shortage(terms.available(item.Counts, now), quantity)
	}
	return v
}

func (s *Shelf) knows(buyer uint64) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.holders[buyer] > 0 || s.ahead[buyer] > 0
}

// setTerms forgets refusals, which were made under the old terms.
func (s *Shelf) setTerms(t *Terms) {
	s.terms.Store(t)
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.refusals)
}

// learn takes a row and some of the entries that led to it. Either may be left out.
func (s *Shelf) learn(item Item, entries []Entry) {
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

func (s *Shelf) apply(e *Entry) {
	buyer := maphash.String(s.seed, e.Buyer)
	delete(s.refusals, buyer)
	if e.Seq != s.tail+1 {
		if e.taken() > 0 {
			s.ahead[buyer] = e.Seq
		}
		return
	}
	s.tail, s.last = e.Seq, e.mark()
	if e.HoldID == "" {
		s.stocked = Stocking{Total: e.After.Total, Cause: e.Cause, Actor: e.Actor}
	} else {
		s.everHeld = true
	}
	if units := s.holders[buyer] + int32(e.taken()); units > 0 {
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
	to     State
	after  Counts
}

func (e *Entry) mark() entryMark { return entryMark{e.HoldID, e.To, e.After} }

// lastEntry gives the number and the mark of the last entry applied.
func (s *Shelf) lastEntry() (int64, entryMark) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.tail, s.last
}

// position gives the newest row and the last entry applied.
func (s *Shelf) position() (Item, int64) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.item, s.tail
}

// forget empties the shelf, for a ledger that has gone back in time.
func (s *Shelf) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.item, s.tail, s.stocked, s.everHeld = Item{}, 0, Stocking{}, false
	clear(s.holders)
	clear(s.ahead)
	clear(s.refusals)
}

func (s *Shelf) remember(buyer uint64, r refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.refusals[buyer]
	s.refusals[buyer] = append(old[max(0, len(old)-maxRemembered+1):], r)
}

// recall repeats the ledger's refusal of the same lines, unless the key could be replayed.
func (s *Shelf) recall(buyer, wants uint64, key []byte, guess Reason) Reason {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for i := range s.refusals[buyer] {
		if r := &s.refusals[buyer][i]; r.wants == wants && r.guess == guess && r.covers(key) && time.Now().Before(r.until) {
			return r.reason
		}
	}
	return ""
}

func (r *refusal) covers(key []byte) bool {
	if r.onlyKey != "" {
		return r.onlyKey == string(key)
	}
	return !slices.ContainsFunc(r.liveKeys, func(k string) bool { return k == string(key) })
}

func (s *Shelf) dropOldRefusals() {
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.refusals, func(_ uint64, rs []refusal) bool { return now.After(rs[len(rs)-1].until) })
}
