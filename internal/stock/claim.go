package stock

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Claimer runs the first three steps of a claim: the check in memory, the pre-deduction and the hold.
type Claimer struct {
	counters Prededucter
	syncSoon wakeup
	clock    *ledgerClock
	health   *health
	caches   *itemCaches
	writer   *writer
}

// Want is some units of one item.
type Want struct {
	Cache    *ItemCache
	Quantity int
	// Others are the SKU's caches in the route's other sales. A winner there may be retrying here.
	Others []*ItemCache
}

// Attempt is a buyer's try at some items. It borrows the request's bytes, so that a loser costs no allocation.
type Attempt struct {
	Buyer []byte
	// Key is the idempotency key, or empty.
	Key []byte
	// Tag is set for a browser's form, and identifies the form with its browser.
	Tag uint32
	// Wants has at least one entry, and one for each SKU.
	Wants []Want
	// OrderID is set if the shop has named the order before it is sent.
	OrderID []byte
	// Pays is Claim.Pays.
	Pays bool
	// Queue, if set, packs the order for a hold. The grant is then a queued hold, which needs no settling.
	Queue func(holdID string) rules.QueuedRequest
	// Full means that the queue has no room, so all but a winner's retry are Busy.
	Full bool
}

// precheck is what memory says of an attempt.
type precheck struct {
	// refusal, if set, is the answer. likely is what memory would answer if the buyer were not a holder.
	refusal, likely refusal.Reason
	// holder is true of a buyer who has units, or who may have some that memory does not know of yet.
	holder       bool
	isForm       bool
	buyer, wants uint64
}

// Sheds reports whether a new claim would wait too long for the ledger. It takes no lock.
func (c *Claimer) Sheds() bool { return c.writer.queue.crowded.Load() }

// Check refuses from memory what Claim would refuse, and takes nothing.
func (c *Claimer) Check(a Attempt) refusal.Reason { return c.precheck(a).refusal }

// precheck is step 1.
func (c *Claimer) precheck(a Attempt) precheck {
	if c.health.down() {
		return precheck{refusal: refusal.Unavailable}
	}
	pre, now, behind := precheck{buyer: maphash.Bytes(c.caches.seed, a.Buyer), isForm: a.Tag != 0}, c.clock.now(), false
	for _, w := range a.Wants {
		line := w.Cache.check(pre.buyer, w.Quantity, now)
		if w.Cache.exceedsTotal(pre.buyer, a) {
			line.reason = rules.StrongerReason(line.reason, refusal.BuyerLimit)
		}
		pre.likely, pre.holder, behind = rules.StrongerReason(pre.likely, line.reason), pre.holder || line.holder, behind || line.behind
		for _, other := range w.Others {
			pre.holder = pre.holder || (len(a.Key) > 0 && other.isHolder(pre.buyer))
		}
	}
	if behind && len(a.Key) > 0 && pre.likely != "" && pre.likely != refusal.NotStarted {
		pre.holder = true // this may be a retry by a winner whom another gateway served a moment ago
		c.syncSoon.signal()
	}
	switch {
	case pre.likely == refusal.Unavailable:
		pre.refusal = refusal.Unavailable
	case pre.holder:
		for _, w := range a.Wants {
			pre.wants += maphash.Comparable(c.caches.seed, w.Cache.id) * uint64(2*w.Quantity+1)
		}
		pre.refusal = a.Wants[0].Cache.recall(pre.buyer, pre.wants, a.Key, pre.likely)
	default:
		pre.refusal = pre.likely
	}
	return pre
}

// Grant is the answer to an attempt. One that is won must be settled, once.
type Grant struct {
	rules.Outcome
	// SendBy is Hold.SendBy on this machine's clock, and never later than it.
	SendBy time.Time
	// deducted is what to give back to the pre-deduction, if anything.
	deducted *Ask
	// inDoubt is the units that count against the buyer until the hold is settled.
	inDoubt int
}

func (g *Grant) giveBack(counters Prededucter) {
	if g.deducted != nil {
		counters.GiveBack(*g.deducted)
	}
}

// Claim runs steps 1 to 3. The timeout is the upstream's.
func (c *Claimer) Claim(a Attempt, route string, timeout time.Duration) (*Grant, refusal.Reason) {
	pre := c.precheck(a)
	if pre.refusal != "" {
		return nil, pre.refusal
	}
	// A queued order can wait until the unknown holds are settled.
	if !pre.mayBeRetry(a) && (a.Full || a.Queue == nil && slices.ContainsFunc(a.Wants, func(w Want) bool { return w.Cache.tooManyUnknown() })) {
		return nil, cmp.Or(pre.likely, refusal.Busy)
	}
	claim := &rules.Claim{Buyer: string(a.Buyer), Key: string(a.Key), Lines: linesOf(a.Wants), Route: route, OrderID: string(a.OrderID), Timeout: timeout}
	claim.ReadsAllHolds, claim.QueueFull, claim.Pays = pre.holder && pre.likely != "", a.Full, a.Pays
	grant := &Grant{}
	// A holder skips Redis, which would refuse a winner's retry.
	if c.counters != nil && !pre.holder {
		var reason refusal.Reason
		if grant.deducted, reason = c.prededuct(claim, a.Wants); reason != "" {
			return nil, reason
		}
	}
	claim.HoldID = newHoldID(a.Tag)
	if a.Queue != nil {
		claim.Queued = a.Queue(claim.HoldID)
	}
	var refused func(*rules.Outcome)
	if pre.holder {
		cache, seen := a.Wants[0].Cache, pre // copies, so that only a holder's claim moves them to the heap
		refused = func(o *rules.Outcome) { seen.remember(cache, claim, o) }
	}
	grant.Outcome, grant.SendBy = c.writer.claim(claim, refused)
	if grant.Won() {
		return grant, ""
	}
	grant.giveBack(c.counters)
	return grant, grant.Reason
}

// remember keeps the ledger's refusal of a holder, so that the same request can be refused from memory.
func (pre precheck) remember(cache *ItemCache, claim *rules.Claim, o *rules.Outcome) {
	r := rememberedRefusal{reason: o.Reason, likely: pre.likely, wants: pre.wants, until: time.Now().Add(rememberFor)}
	switch {
	case r.reason == refusal.InProgress && claim.Pays:
		return // that is about the order, and not about its buyer
	case r.reason == refusal.InProgress && (claim.Queued.Request != nil || pre.isForm):
		return // each retry is given its ticket or the first one's reply, and that needs the hold from the ledger
	case r.reason == refusal.InProgress || r.reason == refusal.IdempotencyMismatch:
		r.onlyKey = claim.Key
	case r.reason == refusal.BuyerLimit || (claim.ReadsAllHolds && r.reason == pre.likely): // all of the buyer's holds were read
		r.liveKeys = o.LiveKeys
	default:
		return
	}
	cache.remember(pre.buyer, r)
}

// MayBeRetry reports whether the attempt may be a winner's retry.
func (c *Claimer) MayBeRetry(a Attempt) bool { return c.precheck(a).mayBeRetry(a) }

func (pre precheck) mayBeRetry(a Attempt) bool { return pre.holder && len(a.Key) > 0 }

func linesOf(wants []Want) []rules.Line {
	lines := make([]rules.Line, len(wants))
	for i, w := range wants {
		lines[i] = rules.Line{Sale: w.Cache.id.Sale, SKU: w.Cache.id.SKU, Quantity: w.Quantity}
	}
	slices.SortFunc(lines, func(a, b rules.Line) int { return cmp.Compare(a.SKU, b.SKU) })
	return lines
}

// prededuct is step 2.
func (c *Claimer) prededuct(claim *rules.Claim, wants []Want) (*Ask, refusal.Reason) {
	ask := Ask{Buyer: claim.Buyer, Keyed: claim.Key != "", Lines: make([]AskLine, len(wants))}
	for i, w := range wants {
		w.Cache.markUsed()
		terms := w.Cache.terms.Load()
		ask.Lines[i] = AskLine{Item: w.Cache.id, Quantity: w.Quantity, PerBuyer: terms.PerBuyer, Shards: terms.Shards}
	}
	switch c.counters.Take(ask) {
	case Taken:
		return &ask, ""
	case OverBuyerLimit:
		return nil, refusal.BuyerLimit
	case NoneLeft:
		return nil, refusal.SoldOut
	case TooFewLeft:
		return nil, refusal.NotEnoughStock
	default:
		return nil, ""
	}
}
