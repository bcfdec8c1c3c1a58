package queue

import "time"

// The fleet shares one schedule for each queue: a time on the ledger's clock, up to which sending is booked.
// A gateway that finds this time in the past books the next slot. So the rate does not depend on the number of
// gateways.
const (
	// slotLength is how far ahead a slot reaches, unless a single order takes longer.
	slotLength = 100 * time.Millisecond
	// catchUp is the most lost time that is made up for, and so bounds a burst.
	catchUp = 200 * time.Millisecond
	// idleAfter is how far the schedule may fall behind before the queue counts as idle, and no time is made up for.
	idleAfter = time.Second
	// maxSlot bounds the requests that a gateway reads at once.
	maxSlot = 512
)

// slot is the right to send some orders, one each gap from its start.
type slot struct {
	start  time.Time
	orders int
	gap    time.Duration
}

// nextSlot gives the slot that follows what is booked, or else how long to wait for it.
func nextSlot(booked, now time.Time, gap time.Duration) (s slot, wait time.Duration) {
	s = slot{start: booked, gap: gap}
	switch ahead := booked.Sub(now); {
	case ahead > gap+2*slotLength, ahead < -idleAfter: // a booking so far ahead was made at a lower rate
		s.start = now
	case ahead > 0:
		return slot{}, ahead
	case ahead < -catchUp:
		s.start = now.Add(-catchUp)
	}
	s.orders = int(min(max(1, now.Add(slotLength).Sub(s.start)/gap), maxSlot))
	return s, 0
}

// end is rounded up to the ledger's milliseconds.
func (s slot) end() time.Time {
	return s.start.Add(time.Duration(s.orders)*s.gap + time.Millisecond - 1).Truncate(time.Millisecond)
}

// due counts the slot's orders whose time has come.
func (s slot) due(now time.Time) int {
	return int(min(now.Sub(s.start)/s.gap+1, time.Duration(s.orders)))
}
