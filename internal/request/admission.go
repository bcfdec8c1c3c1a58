package request

import "sync/atomic"

const (
	// freeBody is how many bytes of a body are not counted, so that ordinary orders never compete with large ones.
	freeBody = 32 << 10
	// maxLargeBodies is how many bodies of the largest size fit in a BodyMemory.
	maxLargeBodies = 128
)

// BodyMemory bounds the total size of the request bodies that are held in memory.
type BodyMemory struct{ used atomic.Int64 }

// Admission is a request's share of what the gateway bounds: a slot among the requests in flight, and memory for the
// body. It remembers where each came from, so Release always returns them there. The zero value holds nothing.
type Admission struct {
	inFlight *atomic.Int64 // nil without a slot
	limit    int64
	memory   *BodyMemory
	reserved int64
}

// TakeSlot adds the request to inFlight, and reports false if that count is at its limit.
func (a *Admission) TakeSlot(inFlight *atomic.Int64, limit int64) bool {
	a.ReleaseSlot()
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

// ReleaseSlot gives back the slot, if there is one. The body keeps its memory.
func (a *Admission) ReleaseSlot() {
	if a.inFlight != nil {
		a.inFlight.Add(-1)
		a.inFlight = nil
	}
}

// WithoutSlot gives back the slot while read waits for the client, so that slow senders cannot take all the slots.
// It reports false if no slot is free afterwards.
func (a *Admission) WithoutSlot(read func()) (admitted bool) {
	inFlight := a.inFlight
	a.ReleaseSlot()
	read()
	return inFlight == nil || a.TakeSlot(inFlight, a.limit)
}

// Release gives back the slot and the memory. It does nothing the second time.
func (a *Admission) Release() {
	a.releaseMemory()
	a.ReleaseSlot()
}

// reserveMemory grows the reservation to cover size bytes. If too little is left, it gives back all of it.
func (a *Admission) reserveMemory(size int, s *Settings) bool {
	more := int64(size-freeBody) - a.reserved
	if s.BodyMemory == nil || more <= 0 {
		return true
	}
	a.memory = s.BodyMemory
	a.reserved += more
	if a.memory.used.Add(more) > maxLargeBodies*int64(s.MaxBodySize) {
		a.releaseMemory()
		return false
	}
	return true
}

func (a *Admission) releaseMemory() {
	if a.reserved > 0 {
		a.memory.used.Add(-a.reserved)
		a.reserved = 0
	}
}
