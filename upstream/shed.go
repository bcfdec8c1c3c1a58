package upstream

import (
	"net"
	"time"
)

const (
	// The shop's pace is trusted after minSamples replies, and is about the mean of the last paceWindow.
	minSamples = 8
	paceWindow = 32
	// calmAfter is how long a lane has to shed nothing before it may grow long again.
	calmAfter = 5 * time.Second
)

// ShedsOrders reports whether a new order would wait too long for a slot, and so should take no hold.
// It takes no lock.
func (p *Pool) ShedsOrders() bool { return p.sheds(orderLane) }

// ExpectOrder counts an order that is still at the ledger as ahead of newcomers, until OrderCame.
// Otherwise a slow commit would let in as many orders as arrive meanwhile.
func (p *Pool) ExpectOrder() { p.expected.Add(1) }

// OrderCame ends ExpectOrder, whether the order has won or lost.
func (p *Pool) OrderCame() { p.expected.Add(-1) }

// sheds lets a burst wait for up to timeout. A lane that has overflowed is in for more than a burst, and is
// kept to max_wait: in a long queue that never empties, everybody is served just as they give up.
func (p *Pool) sheds(l lane) bool {
	if p.slots.isFull(l) {
		p.overflow(l)
		return true
	}
	if l == priorityLane || p.slots.expectedWait(l, p.expected.Load()) <= p.maxWait {
		return false
	}
	// Outside overload the expected do not count: most of a crowd at the ledger is about to lose.
	if p.slots.expectedWait(l, 0) <= p.timeout && p.age() >= time.Duration(p.calmAt[l].Load()) {
		return false
	}
	p.overflow(l)
	return true
}

// overflow notes a sign that the lane is longer than is useful.
func (p *Pool) overflow(l lane) { p.calmAt[l].Store(int64(p.age() + calmAfter)) }

// age is the pool's monotonic clock.
func (p *Pool) age() time.Duration { return time.Since(p.made) }

// expectedWait is the time that the shop needs for those ahead of a newcomer to the lane.
func (s *slots) expectedWait(l lane, moreOrders int64) time.Duration {
	ahead := s.waiting[orderLane].Load() + moreOrders
	if priority := s.waiting[priorityLane].Load(); l == ordinaryLane {
		ahead += priority + s.waiting[ordinaryLane].Load()
	} else {
		ahead += min(ahead, priority)
	}
	if ahead == 0 {
		return 0
	}
	return time.Duration(s.usualHold.Load() / s.limit.Load() * ahead)
}

// learn needs mu.
func (s *slots) learn(held time.Duration) {
	s.samples = min(s.samples+1, paceWindow)
	s.meanHold += (held - s.meanHold) / time.Duration(s.samples)
	if s.samples >= minSamples {
		s.usualHold.Store(int64(s.meanHold))
	}
}

// takeSlot spends none of the shop's time on an ordinary request whose client left while it waited.
// An order or a payment callback is worth sending all the same.
func (x *exchange) takeSlot(wait time.Duration) error {
	p := x.pool
	ok, waited := p.slots.take(x.lane, wait)
	if x.hasSlot = ok; !ok {
		p.overflow(x.lane)
		return errNoSlot
	}
	if waited && hasLeft(x.client) {
		if p.overflow(x.lane); x.lane == ordinaryLane {
			return errClientLeft
		}
	}
	return nil
}

func (x *exchange) giveSlot() {
	if !x.hasSlot {
		return
	}
	var held time.Duration
	if !x.sentAt.IsZero() {
		held = min(time.Since(x.sentAt), x.pool.timeout)
	}
	x.hasSlot = false
	x.pool.slots.give(held)
}

// hasLeft reports whether the client has closed its end. It says no where that cannot be told.
func hasLeft(client net.Conn) bool {
	// Under TLS a close starts with a record, which only TLS can tell from a request.
	secure, isSecure := client.(interface{ SaidGoodbye() bool })
	for {
		wrapper, ok := client.(interface{ NetConn() net.Conn })
		if !ok {
			closed, unread := peerClosed(client)
			return closed || unread && isSecure && secure.SaidGoodbye()
		}
		client = wrapper.NetConn()
	}
}
