package queue

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// minWindow orders may always be in flight.
	minWindow = 4
	// longestPause is how long a full window holds the queue. Orders that hang must not hide that the shop is back.
	longestPause = 5 * time.Second
)

// Window slows a queue to the pace of its shop, whatever rate and max_in_flight allow. It lets as many orders be in
// flight as the shop has lately answered in half of the timeout, so that the last of them is still answered in time.
// The zero value is ready for use.
type Window struct {
	mu sync.Mutex
	// answers is a count that fades with time, as it was at the last answer.
	answers  float64
	last     time.Time
	lastSent time.Time
	// unclear is true from an unclear answer until the next clear one.
	unclear atomic.Bool
}

func (w *Window) noteAnswer(timeout time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answers, w.last = w.faded(timeout)+1, time.Now()
}

func (w *Window) noteSent() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastSent = time.Now()
}

// room is how many more orders may be sent.
func (w *Window) room(inFlight int, timeout time.Duration) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	room := minWindow + int(w.faded(timeout)) - inFlight
	if time.Since(w.lastSent) >= longestPause {
		return max(room, 1)
	}
	return room
}

func (w *Window) faded(timeout time.Duration) float64 {
	return w.answers * math.Exp(-2*time.Since(w.last).Seconds()/timeout.Seconds())
}
