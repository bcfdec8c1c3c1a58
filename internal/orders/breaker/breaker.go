// Package breaker stops sending orders to a shop that does not answer them clearly, and finds out when it does again.
//
// An order without a clear answer keeps its units, so the breaker differs from the usual kind in three ways. It counts
// orders in flight, because a hang gives no failure until the timeout. It counts buyers and not failures, so that one
// buyer cannot open it. And it has a budget for probes, because each one that fails costs units.
//
// The package knows no HTTP and no ledger. Start with Breaker.Start and Breaker.End.
package breaker

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// limit is how many buyers with unclear answers open the breaker. Each clear answer cancels one of them.
	limit = 10
	// The shop is silent when it has owed an answer for twice its usual time, and at least minPatience. Until it has
	// answered once, it gets firstPatience.
	minPatience   = 50 * time.Millisecond
	firstPatience = time.Second
	// The gap between probes doubles from firstGap to usualGap. Once probes have cost a tenth of the item, and at least
	// minBudget units, each gap is a quarter longer than the last. The cost then grows with the logarithm of the outage.
	firstGap  = time.Second
	usualGap  = 5 * time.Second
	minBudget = 20
	// suspectDelay gives other buyers the first chance to be the probe, since a suspect's own orders may be at fault.
	suspectDelay = 2 * time.Second
	// maxWaiting bounds the orders that wait for a silent shop.
	maxWaiting = 1024
)

// Order is what the breaker needs to know about an order.
type Order struct {
	Buyer string
	// Units is what the order holds, and Total is the total of its item.
	Units, Total int
	// Exempt orders are counted, but never held back.
	Exempt bool
}

// Outcome is how an order ended.
type Outcome uint8

// The outcomes. A clear answer is a yes or a no.
const (
	Unclear Outcome = iota
	Clear
	NotSent
)

// Breaker watches the orders of one route on one gateway. The zero value is closed, and it is safe for concurrent use.
type Breaker struct {
	mu sync.Mutex
	// suspects are the buyers whose unclear answers have not been cancelled, oldest first.
	suspects []string
	// recovering is true from an opening until no suspect is left.
	recovering bool

	// unanswered counts the orders in flight that started after the last clear answer, and owedSince is when the
	// first of them did. Each clear answer begins a new round.
	unanswered int
	owedSince  time.Time
	round      uint64
	// usual is about the longest that a clear answer has taken lately.
	usual time.Duration

	probeAt time.Time
	gap     time.Duration
	// spent is the units that probes have put at risk since the shop was last well.
	spent int

	waiting int
	// changed is closed when an order ends. It is nil unless somebody waits for that.
	changed chan struct{}
	// refusing is written under mu, so that a crowd can pass a closed breaker without it.
	refusing atomic.Bool
}

// Pass is an order's leave to be sent.
type Pass struct {
	buyer   string
	round   uint64
	started time.Time
}

// Refuses reports whether a new order of this buyer would not be sent, and so should take no hold.
func (b *Breaker) Refuses(buyer []byte) bool {
	if !b.refusing.Load() {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Now().Before(b.probeTime(string(buyer)))
}

// Wait returns true as soon as the order may start. An order waits for a shop that is only silent, which may be a short
// pause. Wait returns false if the breaker is open, or at the deadline.
func (b *Breaker) Wait(o Order, deadline time.Time) bool {
	b.mu.Lock()
	defer b.unlock()
	for now := time.Now(); !b.allows(o, now); now = time.Now() {
		if b.open() && now.Before(b.probeAt) || b.waiting >= maxWaiting || !now.Before(deadline) {
			return false
		}
		b.sleep(min(deadline.Sub(now), b.probeTime(o.Buyer).Sub(now)))
	}
	return true
}

// sleep gives up mu until an order ends, or for the time given.
func (b *Breaker) sleep(most time.Duration) {
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	changed, timer := b.changed, time.NewTimer(most)
	defer timer.Stop()
	b.waiting++
	b.unlock()
	select {
	case <-changed:
	case <-timer.C:
	}
	b.mu.Lock()
	b.waiting--
}

// Start is called just before an order is written. If it gives a pass, End must follow.
func (b *Breaker) Start(o Order) (Pass, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if !b.allows(o, now) {
		return Pass{}, false
	}
	if !o.Exempt {
		if b.holdsBack(now) {
			b.chargeProbe(o)
		}
		b.probeAt = now.Add(max(b.gap, usualGap)) // an order that hangs must not keep the next probe waiting
	}
	if b.unanswered == 0 {
		b.owedSince = now
	}
	b.unanswered++
	return Pass{buyer: o.Buyer, round: b.round, started: now}, true
}

func (b *Breaker) chargeProbe(o Order) {
	b.spent += o.Units
	if b.spent < max(minBudget, o.Total/10) {
		b.gap = min(2*max(b.gap, firstGap), usualGap)
	} else {
		b.gap = max(b.gap+b.gap/4, usualGap)
	}
}

// End records how an order ended.
func (b *Breaker) End(p Pass, outcome Outcome) {
	b.mu.Lock()
	defer b.unlock()
	now, wasOpen := time.Now(), b.open()
	if p.round == b.round {
		b.unanswered--
	}
	switch outcome {
	case Clear:
		b.cancelSuspect()
		b.round, b.unanswered = b.round+1, 0
		b.usual = max(now.Sub(p.started), b.usual-b.usual/16)
	case Unclear:
		b.addSuspect(p.buyer)
	case NotSent:
	}
	if next := now.Add(max(b.gap, firstGap)); b.open() && (!wasOpen || b.unanswered == 0 && next.Before(b.probeAt)) {
		b.probeAt = next
	}
	b.wakeAll()
}

func (b *Breaker) addSuspect(buyer string) {
	if slices.Contains(b.suspects, buyer) {
		return
	}
	if b.open() {
		b.suspects = slices.Delete(b.suspects, 0, 1)
	}
	b.suspects = append(b.suspects, buyer)
	b.recovering = b.recovering || b.open()
}

func (b *Breaker) cancelSuspect() {
	if len(b.suspects) > 0 {
		b.suspects = slices.Delete(b.suspects, 0, 1)
	}
	// A shop that answers at all is probed often. The budget is renewed only when it is well.
	b.gap = 0
	if len(b.suspects) == 0 {
		b.recovering, b.spent = false, 0
	}
}

// ProbeNow makes the next order a probe, for when an operator may have repaired the shop.
func (b *Breaker) ProbeNow() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open() {
		b.probeAt = time.Now()
	}
}

// Room is how many more orders may start now.
func (b *Breaker) Room() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	switch {
	case b.holdsBack(now) && now.Before(b.probeAt):
		return 0
	case b.holdsBack(now):
		return 1
	case b.recovering:
		return limit - b.inDoubt()
	}
	return math.MaxInt
}

// Open reports whether only probes are sent, and the time until the next may be.
func (b *Breaker) Open() (open bool, nextProbe time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.open(), max(0, time.Until(b.probeAt))
}

// ShopIsDown reports whether the breaker is open, or the shop has been silent for more than a moment.
func (b *Breaker) ShopIsDown() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.open() || b.unanswered > 0 && time.Since(b.owedSince) > max(b.patience(), firstPatience)
}

func (b *Breaker) allows(o Order, now time.Time) bool {
	return o.Exempt || !b.holdsBack(now) || !now.Before(b.probeTime(o.Buyer))
}

// holdsBack is the rule of the breaker. Orders in flight count against a shop that is silent. They also count against
// one that is recovering, so each clear answer lets a few more orders go.
func (b *Breaker) holdsBack(now time.Time) bool {
	return b.inDoubt() >= limit && (b.recovering || now.Sub(b.owedSince) > b.patience())
}

func (b *Breaker) open() bool { return len(b.suspects) >= limit }

func (b *Breaker) inDoubt() int { return len(b.suspects) + b.unanswered }

func (b *Breaker) patience() time.Duration {
	if b.round == 0 {
		return firstPatience
	}
	return max(2*b.usual, minPatience)
}

func (b *Breaker) probeTime(buyer string) time.Time {
	if slices.Contains(b.suspects, buyer) {
		return b.probeAt.Add(suspectDelay)
	}
	return b.probeAt
}

func (b *Breaker) wakeAll() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

// unlock releases mu after a change.
func (b *Breaker) unlock() {
	b.refusing.Store(b.open() || b.waiting >= maxWaiting)
	b.mu.Unlock()
}
