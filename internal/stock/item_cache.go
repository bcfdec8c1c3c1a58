package stock

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/report/tally"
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
	// unknown and totals are shared by all items of the sale.
	unknown *unknownCount
	totals  *buyerTotals
	demand  *tally.Item
	// otherLedger is set while another ledger sells the sale.
	otherLedger atomic.Bool
	// page is nil for an item that has been in none of this gateway's files.
	page atomic.Pointer[itemPage]

	mu sync.RWMutex
	// item is the newest row seen, which may be ahead of tail.
	item rules.Item
	// tail is the last journal entry applied to holders.
	tail int64
	// last tells the entry at tail from another with the same number.
	last entryID
	// lastTotal is the last change of total up to tail.
	lastTotal rules.SetTotal
	// everHeld means that there is a hold up to tail.
	everHeld bool
	// holders has each buyer's live units, under a hash: a collision only costs a trip to the ledger.
	holders map[uint64]int32
	// inTotals means that totals counts the holders.
	inTotals bool
	// tags has the live units that were won with each tag.
	tags map[uint32]int32
	// ahead has the sequence numbers of buyers who won on this gateway, in entries after one that has not been read yet.
	ahead    map[uint64]int64
	refusals map[uint64][]rememberedRefusal
}

// rememberedRefusal is a refusal that the ledger gave to a holder.
type rememberedRefusal struct {
	reason refusal.Reason
	// likely is what memory alone said at the time. When that changes, the ledger's answer may change too.
	likely refusal.Reason
	// wants is a hash of the lines that were refused.
	wants uint64
	// The refusal applies to onlyKey if that is set, and otherwise to every key but liveKeys.
	onlyKey  string
	liveKeys []string
	until    time.Time
}

// lineCheck is what a cache says about one line of one buyer.
type lineCheck struct {
	reason refusal.Reason
	holder bool
	// behind means that there may be holders whom the cache does not know yet.
	behind bool
}

func newItemCache(id rules.ItemID, seed maphash.Seed, unknown *unknownCount, totals *buyerTotals) *ItemCache {
	return &ItemCache{
		id: id, seed: seed, unknown: unknown, totals: totals,
		holders: map[uint64]int32{}, tags: map[uint32]int32{}, ahead: map[uint64]int64{}, refusals: map[uint64][]rememberedRefusal{},
	}
}

// ID names the item.
func (c *ItemCache) ID() rules.ItemID { return c.id }

// Demand counts the orders that ask for the item.
func (c *ItemCache) Demand() *tally.Item { return c.demand }

// Sale is the name of the item's sale.
func (c *ItemCache) Sale() string { return c.id.Sale }

func (c *ItemCache) check(buyer uint64, quantity int, now time.Time) lineCheck {
	terms := c.terms.Load()
	c.mu.RLock()
	item := c.item
	result := lineCheck{holder: c.holders[buyer] > 0 || c.ahead[buyer] > 0, behind: c.tail < item.Seq}
	c.mu.RUnlock()
	if terms == nil || item.Seq == 0 || c.otherLedger.Load() {
		return lineCheck{reason: refusal.Unavailable}
	}
	if result.reason = terms.ClosedReason(now); result.reason != "" {
		return result
	}
	result.reason = refusal.BuyerLimit
	if (terms.PerBuyer == 0 || quantity <= terms.PerBuyer) && !c.unknown.buyers.atLimit(buyer, terms.UnknownPerBuyer) {
		result.reason = rules.Shortage(terms.Available(item.Counts, now), quantity)
	}
	return result
}

// markUsed has the next sync read the item, and write its counter.
func (c *ItemCache) markUsed() {
	if p := c.page.Load(); p != nil && !p.used.Load() {
		p.used.Store(true)
	}
}

func (c *ItemCache) isHolder(buyer uint64) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.holders[buyer] > 0 || c.ahead[buyer] > 0
}

// setTerms forgets refusals, which were made under the old terms.
func (c *ItemCache) setTerms(t *rules.Terms) {
	c.terms.Store(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.refusals)
	c.countInTotals(t.PerBuyerTotal > 0)
}

// learn takes a row and some of the entries that led to it. Either may be left out.
func (c *ItemCache) learn(item rules.Item, entries []rules.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range entries {
		if e := &entries[i]; e.Seq > c.tail {
			c.apply(e)
		}
	}
	if item.Seq > c.item.Seq {
		c.item = item
	}
}

func (c *ItemCache) apply(e *rules.Entry) {
	buyer := maphash.String(c.seed, e.Buyer)
	delete(c.refusals, buyer)
	if e.Seq != c.tail+1 {
		if e.UnitsTaken() > 0 {
			c.ahead[buyer] = e.Seq
		}
		return
	}
	c.tail, c.last = e.Seq, idOfEntry(e)
	c.unknown.buyers.learn(buyer, e)
	if e.HoldID == "" {
		c.lastTotal = rules.SetTotal{Total: e.After.Total, Cause: e.Cause, Actor: e.Actor}
	} else {
		c.everHeld = true
	}
	c.setUnits(buyer, max(0, c.holders[buyer]+int32(e.UnitsTaken())))
	c.countTag(e)
	if c.ahead[buyer] <= e.Seq {
		delete(c.ahead, buyer)
	}
}

// setUnits needs the lock.
func (c *ItemCache) setUnits(buyer uint64, units int32) {
	if c.inTotals {
		c.totals.add(buyer, units-c.holders[buyer])
	}
	if units > 0 {
		c.holders[buyer] = units
	} else {
		delete(c.holders, buyer)
	}
}

// entryID is enough of a journal entry to tell it from another that got the same number after a restore.
type entryID struct {
	holdID string
	to     rules.State
	after  rules.Counts
}

func idOfEntry(e *rules.Entry) entryID { return entryID{e.HoldID, e.To, e.After} }

// lastEntry gives the number and the id of the last entry applied.
func (c *ItemCache) lastEntry() (int64, entryID) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tail, c.last
}

// row is the newest row seen.
func (c *ItemCache) row() rules.Item {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.item
}

// forget empties the cache, after the ledger has lost commits.
func (c *ItemCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.item, c.tail, c.lastTotal, c.everHeld = rules.Item{}, 0, rules.SetTotal{}, false
	c.unknown.buyers.forget()
	for buyer := range c.holders {
		c.setUnits(buyer, 0)
	}
	clear(c.tags)
	clear(c.ahead)
	clear(c.refusals)
}

func (c *ItemCache) remember(buyer uint64, r rememberedRefusal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.refusals[buyer]
	c.refusals[buyer] = append(old[max(0, len(old)-maxRemembered+1):], r)
}

// recall repeats the ledger's refusal of the same lines, unless the key could be replayed.
func (c *ItemCache) recall(buyer, wants uint64, key []byte, likely refusal.Reason) refusal.Reason {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for i := range c.refusals[buyer] {
		if r := &c.refusals[buyer][i]; r.wants == wants && r.likely == likely && r.covers(key) && time.Now().Before(r.until) {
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

func (c *ItemCache) dropOldRefusals() {
	now := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.refusals, func(_ uint64, rs []rememberedRefusal) bool { return now.After(rs[len(rs)-1].until) })
}

// totalIsFromFile is false for an operator's total, and while the entry that set the total is still to be read.
func (c *ItemCache) totalIsFromFile() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.lastTotal.Cause != rules.ByOperator && c.lastTotal.Total == c.item.Total
}

func (c *ItemCache) lastSetTotal() rules.SetTotal {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.lastTotal
}

// noHoldUpTo is the sequence number up to which the item is known to have had no hold, or 0.
func (c *ItemCache) noHoldUpTo() int64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.everHeld {
		return 0
	}
	return c.tail
}

// Wait is the time until the item opens or has its next wave, or 0 if neither is to come.
func (c *ItemCache) Wait(now time.Time) time.Duration {
	t := c.terms.Load()
	if t == nil {
		return 0
	}
	if now.Before(t.Starts) {
		return t.Starts.Sub(now)
	}
	var wait time.Duration
	for _, w := range t.Waves {
		if until := w.At.Sub(now); until > 0 && (wait == 0 || until < wait) {
			wait = until
		}
	}
	return wait
}

// tooManyUnknown reports whether the sale has so many unknown holds that nothing more may be sent.
func (c *ItemCache) tooManyUnknown() bool {
	t := c.terms.Load()
	return t != nil && t.MaxUnknown > 0 && c.unknown.holds() >= t.MaxUnknown
}

// Current picks, of one SKU's caches in several sales, the first that is open. If none is, it picks the next to
// open, or else the last to have ended.
func Current(caches []*ItemCache, now time.Time) (current *ItemCache, ended bool) {
	var next, last *rules.Terms
	var nextCache, lastCache *ItemCache
	for _, c := range caches {
		t := c.terms.Load()
		if t == nil {
			return c, false // a claim on it is refused as unavailable
		}
		switch t.ClosedReason(now) {
		case refusal.NotStarted:
			if next == nil || t.Starts.Before(next.Starts) {
				next, nextCache = t, c
			}
		case refusal.Ended:
			if last == nil || !t.Ends.Before(last.Ends) {
				last, lastCache = t, c
			}
		default:
			return c, false
		}
	}
	return cmp.Or(nextCache, lastCache), nextCache == nil
}
