package request

import "sync/atomic"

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
