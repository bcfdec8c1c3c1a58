package upstream

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"
)

// Each lane takes waitersPerSlot times max_in_flight, and at least minWaiters.
const (
	waitersPerSlot = 64
	minWaiters     = 1024
)

// lane is a first-come queue for slots.
type lane uint8

// The last two go first. They take turns, since a crowd of orders may never end.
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
	// served is the lane that had the last slot to go to an order or to a request with priority.
	served  lane
	samples int64

	limit, maxWaiting atomic.Int64
	waiting           [lanes]atomic.Int64
	// usualHold is a moving mean of the nanoseconds for which a slot is kept, or 0 while that is not known.
	usualHold atomic.Int64
	meanHold  time.Duration
}

func newSlots(limit int) *slots {
	s := &slots{}
	s.resize(limit)
	return s
}

// SetMaxInFlight binds at once. Requests that are in flight over a lower bound finish first.
func (p *Pool) SetMaxInFlight(n int) {
	p.slots.resize(n)
	p.uploads.resize(max(1, n/2))
}

// MaxInFlight is the bound in force.
func (p *Pool) MaxInFlight() int { return int(p.slots.limit.Load()) }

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

// give returns a slot that the shop kept busy for held, which is 0 if that says nothing of the shop's pace.
func (s *slots) give(held time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held > 0 {
		s.learn(held)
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
	case orders && (!priority || s.served != orderLane):
		s.served = orderLane
	case priority:
		s.served = priorityLane
	default:
		return ordinaryLane
	}
	return s.served
}

func (s *slots) count() (taken, waiting int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for l := range lanes {
		waiting += s.queues[l].Len()
	}
	return s.taken, waiting
}
