package upstream

import "time"

// overloadLasts is how long a lane counts as overloaded after it last shed a request.
const overloadLasts = 5 * time.Second

// ShedsOrders reports whether a new order would wait too long for a slot, and so should take no hold.
// It takes no lock.
func (p *Pool) ShedsOrders() bool { return p.sheds(orderLane) }

// ExpectOrder counts an order that is waiting for the ledger as if it were already queued here. Otherwise, during a slow
// commit, any number of orders would be let in.
func (p *Pool) ExpectOrder() { p.expected.Add(1) }

// EndExpectedOrder undoes ExpectOrder once the ledger has answered, whether the order won or lost.
func (p *Pool) EndExpectedOrder() { p.expected.Add(-1) }

// sheds reports whether a new request in the lane should be refused at once. In a short burst, requests may wait up to
// the timeout. Once the lane is overloaded, they may wait only max_wait: in a long queue that never empties, every
// client would be served just as it gives up.
func (p *Pool) sheds(l lane) bool {
	if p.slots.isFull(l) {
		p.markOverloaded(l)
		return true
	}
	if l == priorityLane || p.slots.expectedWait(l, p.expected.Load()) <= p.maxWait {
		return false
	}
	// Without overload, expected orders do not count, because most of them are about to lose at the ledger.
	if p.slots.expectedWait(l, 0) <= p.timeout && !p.isOverloaded(l) {
		return false
	}
	p.markOverloaded(l)
	return true
}

func (p *Pool) isOverloaded(l lane) bool { return p.age() < time.Duration(p.overloadedUntil[l].Load()) }

// markOverloaded records a sign that the lane's queue is too long.
func (p *Pool) markOverloaded(l lane) { p.overloadedUntil[l].Store(int64(p.age() + overloadLasts)) }

// age is the pool's monotonic clock.
func (p *Pool) age() time.Duration { return time.Since(p.created) }
