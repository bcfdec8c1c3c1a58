package queue

import (
	"sync"
	"time"
)

const (
	firstBackOff = 100 * time.Millisecond
	maxBackOff   = 2 * time.Second
)

// backOff pauses sending while this gateway's orders do not get through. The whole queue waits, not one order, so that
// each order keeps its place.
type backOff struct {
	mu    sync.Mutex
	delay time.Duration
	until time.Time
}

// fail doubles the delay, once for all the orders that fail together. It reports whether this is the first failure.
func (b *backOff) fail() (first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	first = b.delay == 0
	if now := time.Now(); !now.Before(b.until) {
		b.delay = min(max(2*b.delay, firstBackOff), maxBackOff)
		b.until = now.Add(b.delay)
	}
	return first
}

func (b *backOff) succeed() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.delay, b.until = 0, time.Time{}
}

// read gives what is left of the delay, and whether the last order failed.
func (b *backOff) read() (left time.Duration, failing bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Until(b.until), b.delay > 0
}
