package stock

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Want is some units of one item.
type Want struct {
	Cache    *ItemCache
	Quantity int
	// Others are the SKU's shelves in the route's other sales. A winner there may be retrying here.
	Others []*ItemCache
}

// Attempt is a buyer's try at some items. It borrows the request's bytes, so that a loser costs no allocation.
type Attempt struct {
	Buyer []byte
	// Key is the idempotency key, or empty.
	Key []byte
	// Wants has at least one entry, and one for each SKU.
	Wants []Want
	// OrderID is set if the shop has named the order before it is sent.
	OrderID []byte
	// Queue, if set, packs the order for a hold. The grant is then a queued hold, which needs no settling.
	Queue func(holdID string) rules.QueuedRequest
	// Full means that the queue has no room, so all but a winner's retry are Busy.
	Full bool
}

// precheck is what memory says of an attempt.
type precheck struct {
	// refusal is final. guess is what memory would say if it could be sure.
	refusal, guess refusal.Reason
	// holder is true of a buyer who has units, or who may have some that memory has yet to hear of.
	holder       bool
	buyer, wants uint64
}

// Check refuses from memory what Claim would refuse, and takes nothing.
func (k *Service) Check(a Attempt) refusal.Reason { return k.precheck(a).refusal }

// precheck is step 1.
func (k *Service) precheck(a Attempt) precheck {
	if k.health.down() {
		return precheck{refusal: refusal.Unavailable}
	}
	g, now, behind := precheck{buyer: maphash.Bytes(k.seed, a.Buyer)}, k.Now(), false
	for _, w := range a.Wants {
		v := w.Cache.check(g.buyer, w.Quantity, now)
		g.guess, g.holder, behind = rules.StrongerReason(g.guess, v.reason), g.holder || v.holder, behind || v.behind
		for _, other := range w.Others {
			g.holder = g.holder || (len(a.Key) > 0 && other.knows(g.buyer))
		}
	}
	if behind && len(a.Key) > 0 && g.guess != "" && g.guess != refusal.NotStarted {
		g.holder = true // this may be a retry by a winner whom another gateway served a moment ago
		k.syncSoon()
	}
	switch {
	case g.guess == refusal.Unavailable:
		g.refusal = refusal.Unavailable
	case g.holder:
		for _, w := range a.Wants {
			g.wants += maphash.Comparable(k.seed, w.Cache.id) * uint64(2*w.Quantity+1)
		}
		g.refusal = a.Wants[0].Cache.recall(g.buyer, g.wants, a.Key, g.guess)
	default:
		g.refusal = g.guess
	}
	return g
}

// Grant is the answer to an attempt. One that is won must be settled, once.
type Grant struct {
	rules.Outcome
	// SendBy is Hold.SendBy on this machine's clock, and never later than it.
	SendBy time.Time
	// deducted is what to give back to the pre-deduction, if anything.
	deducted *Ask
}

// Claim runs steps 1 to 3. Timeout is the upstream's.
func (k *Service) Claim(a Attempt, route string, timeout time.Duration) (*Grant, refusal.Reason) {
	g := k.precheck(a)
	if g.refusal != "" {
		return nil, g.refusal
	}
	// A queued order can wait for the doubt to clear.
	if !g.retries(a) && (a.Full || a.Queue == nil && slices.ContainsFunc(a.Wants, func(w Want) bool { return w.Cache.inDoubt() })) {
		return nil, cmp.Or(g.guess, refusal.Busy)
	}
	c := &rules.Claim{Buyer: string(a.Buyer), Key: string(a.Key), Lines: linesOf(a.Wants), Route: route, OrderID: string(a.OrderID), Timeout: timeout}
	c.ReadsAllHolds, c.QueueFull = g.holder && g.guess != "", a.Full
	grant := &Grant{}
	// A holder skips Redis, which would take a retry for a loser.
	if k.counters != nil && !g.holder {
		var reason refusal.Reason
		if grant.deducted, reason = k.prededuct(c, a.Wants); reason != "" {
			return nil, reason
		}
	}
	if c.HoldID = uuid.Must(uuid.NewV7()).String(); a.Queue != nil {
		c.Queued = a.Queue(c.HoldID)
	}
	var refused func(*rules.Outcome)
	if g.holder {
		shelf, seen := a.Wants[0].Cache, g // copies, so that only a holder's go to the heap
		refused = func(o *rules.Outcome) { seen.remember(shelf, c, o) }
	}
	grant.Outcome, grant.SendBy = k.writer.claim(c, refused)
	if grant.Won() {
		return grant, ""
	}
	k.giveBack(grant)
	return grant, grant.Reason
}

// remember makes a holder's repeats cheap.
func (g precheck) remember(shelf *ItemCache, c *rules.Claim, o *rules.Outcome) {
	r := rememberedRefusal{reason: o.Reason, guess: g.guess, wants: g.wants, until: time.Now().Add(rememberFor)}
	switch {
	case r.reason == refusal.InProgress && c.Queued.Request != nil:
		return // each repeat is told its ticket, which takes the hold
	case r.reason == refusal.InProgress || r.reason == refusal.IdempotencyMismatch:
		r.onlyKey = c.Key
	case r.reason == refusal.BuyerLimit || (c.ReadsAllHolds && r.reason == g.guess): // all of the buyer's holds were read
		r.liveKeys = o.LiveKeys
	default:
		return
	}
	shelf.remember(g.buyer, r)
}

// MayBeRetry reports whether the attempt may be a winner's retry.
func (k *Service) MayBeRetry(a Attempt) bool { return k.precheck(a).retries(a) }

func (g precheck) retries(a Attempt) bool { return g.holder && len(a.Key) > 0 }

func linesOf(wants []Want) []rules.Line {
	lines := make([]rules.Line, len(wants))
	for i, w := range wants {
		lines[i] = rules.Line{w.Cache.id.Sale, w.Cache.id.SKU, w.Quantity}
	}
	slices.SortFunc(lines, func(a, b rules.Line) int { return cmp.Compare(a.SKU, b.SKU) })
	return lines
}

// prededuct is step 2.
func (k *Service) prededuct(c *rules.Claim, wants []Want) (*Ask, refusal.Reason) {
	ask := Ask{Buyer: c.Buyer, Keyed: c.Key != "", Lines: make([]AskLine, len(wants))}
	for i, w := range wants {
		terms := w.Cache.terms.Load()
		ask.Lines[i] = AskLine{Item: w.Cache.id, Quantity: w.Quantity, PerBuyer: terms.PerBuyer, Shards: terms.Shards}
	}
	switch k.counters.Take(ask) {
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

func (k *Service) giveBack(g *Grant) {
	if g.deducted != nil {
		k.counters.GiveBack(*g.deducted)
	}
}
