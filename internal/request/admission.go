package request

import "sync/atomic"

// Admission is a request's slot among the requests in flight. It remembers where the slot came from, so Release always
// returns it there. The zero value holds nothing.
type Admission struct {
	inFlight *atomic.Int64 // nil without a slot
	limit    int64
}

// TakeSlot adds the request to inFlight, and reports false if that count is at its limit.
func (a *Admission) TakeSlot(inFlight *atomic.Int64, limit int64) bool {
	a.Release()
	if inFlight.Load() >= limit { // Under overload most requests end here, without a write to shared memory.
		return false
	}
	if inFlight.Add(1) > limit {
		inFlight.Add(-1)
		return false
	}
	a.inFlight, a.limit = inFlight, limit
	return true
}

// Release gives back the slot, if there is one.
func (a *Admission) Release() {
	if a.inFlight != nil {
		a.inFlight.Add(-1)
		a.inFlight = nil
	}
}

// WithoutSlot gives back the slot while read waits for the client, so that slow senders cannot take all the slots.
// It reports false if no slot is free afterwards.
func (a *Admission) WithoutSlot(read func()) (admitted bool) {
	inFlight := a.inFlight
	a.Release()
	read()
	return inFlight == nil || a.TakeSlot(inFlight, a.limit)
}
