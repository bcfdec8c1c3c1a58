package upstream

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"
)

// A lane queues at most waitersPerSlot times max_in_flight requests, or minWaiters if that is more.
const (
	waitersPerSlot = 64
	minWaiters     = 1024
)

// lane is a first-come queue for slots.
type lane uint8

// Orders and priority requests go before ordinary ones. Those two lanes alternate, since orders may never stop coming.
const (
	ordinaryLane lane = iota
	orderLane
	priorityLane
	lanes
)

// slots is a semaphore with lanes. The atomics are written under mu, and let shed.go read without it.
type slots struct {
	mu     sync.Mutex
	taken  int
	queues [lanes]list.List // of chan struct{}, closed to hand a slot over
	// lastServed is orderLane or priorityLane, whichever got a slot more recently.
	lastServed lane
	samples    int64

	limit, maxWaiting atomic.Int64
	waiting           [lanes]atomic.Int64
	// usualDuration is a moving mean of the nanoseconds for which a slot is kept, or 0 while that is not known.
	usualDuration atomic.Int64
	meanDuration  time.Duration
}

func newSlots(limit int) *slots {
	s := &slots{}
	s.resize(limit)
	return s
}

func (s *slots) resize(limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit.Store(int64(limit))
	s.maxWaiting.Store(int64(max(minWaiters, waitersPerSlot*limit)))
	s.grant()
}

// take fails when the lane is full, or no slot came within wait.
func (s *slots) take(l lane, wait time.Duration) (ok, waited bool) {
	s.mu.Lock()
	if s.hasFree() {
		s.taken++
		s.mu.Unlock()
		return true, false
	}
	if s.isFull(l) {
		s.mu.Unlock()
		return false, false
	}
	granted := make(chan struct{})
	place := s.queues[l].PushBack(granted)
	s.waiting[l].Add(1)
	s.mu.Unlock()

	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-granted:
		return true, true
	case <-timer.C:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-granted:
		return true, true
	default:
		s.queues[l].Remove(place)
		s.waiting[l].Add(-1)
		return false, true
	}
}

func (s *slots) hasFree() bool { return int64(s.taken) < s.limit.Load() }

func (s *slots) isFull(l lane) bool { return s.waiting[l].Load() >= s.maxWaiting.Load() }

// release returns a slot. held is how long the shop took, or 0 if the time says nothing about the shop's speed.
func (s *slots) release(held time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held > 0 {
		s.recordDuration(held)
	}
	s.taken--
	s.grant()
}

// grant hands free slots straight to the next in line, so that no newcomer can jump the queue.
func (s *slots) grant() {
	for s.hasFree() {
		l := s.nextLane()
		if s.queues[l].Len() == 0 {
			return
		}
		granted, _ := s.queues[l].Remove(s.queues[l].Front()).(chan struct{})
		s.waiting[l].Add(-1)
		close(granted)
		s.taken++
	}
}

func (s *slots) nextLane() lane {
	orders, priority := s.queues[orderLane].Len() > 0, s.queues[priorityLane].Len() > 0
	switch {
	case orders && (!priority || s.lastServed != orderLane):
		s.lastServed = orderLane
	case priority:
		s.lastServed = priorityLane
	default:
		return ordinaryLane
	}
	return s.lastServed
}

func (s *slots) count() (taken, waiting int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for l := range lanes {
		waiting += s.queues[l].Len()
	}
	return s.taken, waiting
}

// expectedWait estimates how long a new request in the lane would wait for a slot.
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
	return time.Duration(s.usualDuration.Load() / s.limit.Load() * ahead)
}

// recordDuration updates the mean time for which a slot is kept. The caller holds mu.
func (s *slots) recordDuration(held time.Duration) {
	s.samples = min(s.samples+1, meanWindow)
	s.meanDuration += (held - s.meanDuration) / time.Duration(s.samples)
	if s.samples >= minSamples {
		s.usualDuration.Store(int64(s.meanDuration))
	}
}
