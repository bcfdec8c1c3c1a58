package request

import (
	"math/rand/v2"
	"sync/atomic"
)

// minSpread is the fewest seconds over which the retries of a shed crowd are spread.
const minSpread = 4

// Admit counts r in inFlight until Discharge, unless limit are there already.
func (r *Request) Admit(inFlight *atomic.Int64, limit int64) bool {
	if inFlight.Load() >= limit { // so that a crowd which is turned away only reads
		return false
	}
	if inFlight.Add(1) > limit {
		inFlight.Add(-1)
		return false
	}
	r.admittedTo, r.admittedBelow = inFlight, limit
	return true
}

// AwaitClient leaves r out of the count while read waits for the client, so that slow senders cannot fill it.
// It reports false if the count is full afterwards.
func (r *Request) AwaitClient(read func()) (counted bool) {
	inFlight := r.admittedTo
	r.LeaveCount()
	read()
	return inFlight == nil || r.Admit(inFlight, r.admittedBelow)
}

// Release undoes Admit, and gives back the body's room. It does nothing the second time.
func (r *Request) Release() {
	r.giveRoom()
	r.LeaveCount()
}

// LeaveCount undoes Admit. The body keeps its room.
func (r *Request) LeaveCount() {
	if r.admittedTo != nil {
		r.admittedTo.Add(-1)
		r.admittedTo = nil
	}
}

// jitter keeps those who were refused together from coming back together. It never shortens a wait.
func jitter(seconds int64) int64 {
	seconds = max(seconds, 1)
	return seconds + rand.Int64N(max(seconds, minSpread)+1)
}
