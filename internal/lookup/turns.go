package lookup

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// At most waitersPerSlot times max_in_flight lookups of each class may wait for a turn.
	waitersPerSlot = 256
	// For overloadLasts after a lookup has run out of time in the queue, others may spend only one part in overloadedWait
	// of their time there. In a long queue that never empties, each would start just as its time ran out.
	overloadLasts  = 5 * time.Second
	overloadedWait = 4
)

// turns bounds how many calls of one lookup run at once. Urgent calls go before the others.
type turns struct {
	slots chan struct{}
	// handOver passes a slot straight to an urgent call that is waiting.
	handOver         chan struct{}
	ordinary, urgent class
}

// class is the calls of one urgency.
type class struct {
	pending atomic.Int64 // running or waiting
	// overloadedAt is nil until a call has run out of time.
	overloadedAt atomic.Pointer[time.Time]
}

func newTurns(limit int) *turns {
	return &turns{slots: make(chan struct{}, limit), handOver: make(chan struct{})}
}

// do runs work in a slot, or not at all if no slot comes in time. ctx ends after timeout.
func (t *turns) do(ctx context.Context, timeout time.Duration, isUrgent bool, work func()) {
	c, handOver := &t.ordinary, chan struct{}(nil)
	if isUrgent {
		c, handOver = &t.urgent, t.handOver
	}
	defer c.pending.Add(-1)
	pending := c.pending.Add(1)
	if pending > int64(cap(t.slots))*(1+waitersPerSlot) {
		return
	}
	var cutShort <-chan time.Time
	if at := c.overloadedAt.Load(); at != nil && time.Since(*at) < overloadLasts {
		cutShort = time.After(timeout / overloadedWait)
	}
	select {
	case t.slots <- struct{}{}:
	case <-handOver:
	case <-cutShort:
		c.overloadedAt.Store(new(time.Now()))
		return
	case <-ctx.Done():
		c.overloadedAt.Store(new(time.Now()))
		return
	}
	defer t.release()
	work()
	if ctx.Err() != nil && pending > int64(cap(t.slots)) {
		c.overloadedAt.Store(new(time.Now()))
	}
}

func (t *turns) release() {
	select {
	case t.handOver <- struct{}{}:
	default:
		<-t.slots
	}
}
