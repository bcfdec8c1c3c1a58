package upstream

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/upstream/internal/pace"
)

const (
	// A lane queues at most waitersPerSlot times max_in_flight requests, or minWaiters if that is more.
	waitersPerSlot = 64
	minWaiters     = 1024
	// nominalLimit stands in for max_in_flight in the bounds that follow from it, while the limit adapts.
	nominalLimit = 256
	// While the limit is still climbing, waits are estimated for one that is climbAhead times as high. Otherwise the
	// opening second would be refused by a shop that can take it.
	climbAhead = 8
	// An error is quick if it takes less than a good reply usually does. Until that is known, quickError stands in.
	quickError = time.Second
)

// slots is a semaphore with lanes, whose limit is fixed or adapts. The atomics are written under mu, and let shed.go
// read without it.
type slots struct {
	mu sync.Mutex
	line
	// allowed is the limit, except that it is lower during the limiter's probes.
	taken, allowed int
	// limiter is nil while the limit is fixed.
	limiter *pace.Limiter
	// served is how long a good reply takes in each lane. Errors are left out, or a run of them would become the norm.
	served [lanes]movingMean

	limit, expectedLimit, maxWaiting atomic.Int64
	adaptive                         atomic.Bool
}

// usage is what a request did with its slot. The zero value says nothing about the shop's speed.
type usage struct {
	lane        lane
	sent, ended time.Time
	// failed means that the shop gave no reply, or a server error.
	failed bool
}

// fix sets a fixed limit.
func (s *slots) fix(limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limiter, s.allowed = nil, limit
	s.adaptive.Store(false)
	s.limit.Store(int64(limit))
	s.expectedLimit.Store(int64(limit))
	s.maxWaiting.Store(int64(max(minWaiters, waitersPerSlot*limit)))
	s.grant()
}

// adapt lets the limiter set the limit, unless another one does already.
func (s *slots) adapt(limiter *pace.Limiter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limiter == nil {
		s.limiter = limiter
		s.adaptive.Store(true)
		s.maxWaiting.Store(waitersPerSlot * nominalLimit)
		s.followLimiter()
		s.grant()
	}
}

func (s *slots) followLimiter() {
	s.allowed = s.limiter.Allowed()
	limit := int64(s.limiter.Limit())
	s.limit.Store(limit)
	if s.limiter.IsClimbing() {
		limit *= climbAhead
	}
	s.expectedLimit.Store(limit)
}

// take fails when the lane is full, or no slot came within wait.
func (s *slots) take(l lane, wait time.Duration) (ok, waited bool) {
	s.mu.Lock()
	if s.taken < s.allowed {
		s.taken++
		s.mu.Unlock()
		return true, false
	}
	if s.isFull(l) {
		s.mu.Unlock()
		return false, false
	}
	granted := make(chan struct{})
	place := s.join(l, granted)
	s.mu.Unlock()

	if s.await(granted, wait) {
		return true, true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-granted:
		return true, true
	default:
		s.leave(l, place)
		return false, true
	}
}

// await also tells the limiter that time is passing, which it cannot learn from a silent shop.
func (s *slots) await(granted <-chan struct{}, wait time.Duration) bool {
	deadline := time.Now().Add(wait)
	timer := time.NewTimer(min(wait, pace.Patience))
	defer timer.Stop()
	for {
		select {
		case <-granted:
			return true
		case <-timer.C:
		}
		left := time.Until(deadline)
		if left <= 0 {
			return false
		}
		timer.Reset(min(left, pace.Patience))
		s.reportStall()
	}
}

func (s *slots) reportStall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limiter != nil {
		s.limiter.Stalled(time.Now(), s.taken)
		s.followLimiter()
		s.grant()
	}
}

func (s *slots) isFull(l lane) bool { return s.waiting[l].Load() >= s.maxWaiting.Load() }

// release returns a slot.
func (s *slots) release(u usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := u.ended.Sub(u.sent)
	if held > 0 {
		s.recordDuration(u.lane, held)
	}
	switch served := &s.served[u.lane]; {
	case !u.failed && held > 0:
		served.add(held)
	case held < cmp.Or(served.load(), quickError): // a shop that fails quickly is not a fast shop
		held = 0
	}
	if s.limiter != nil {
		if u.ended.IsZero() {
			u.ended = time.Now()
		}
		s.limiter.Observe(pace.Reply{At: u.ended, Kind: int(u.lane), Took: held, InFlight: s.taken})
		s.followLimiter()
	}
	s.taken--
	s.grant()
}

// grant hands free slots straight to the next in line, so that no newcomer can jump the queue.
func (s *slots) grant() {
	for s.taken < s.allowed {
		granted := s.next()
		if granted == nil {
			return
		}
		close(granted)
		s.taken++
	}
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
	return s.workAhead(l, moreOrders) / time.Duration(s.expectedLimit.Load())
}
