package pace

import "time"

const (
	// A window wants minReplies, minWindow, and a mean whose relative error is at most wantedError.
	minReplies  = 8
	minWindow   = 100 * time.Millisecond
	wantedError = 0.1
	// longEnough ends a wait for rare or slow replies.
	longEnough = 2 * time.Second
)

// purpose is what a window is for.
type purpose uint8

const (
	// measure finds the latency at the limit.
	measure purpose = iota
	// probe finds the latency at half of the limit.
	probe
	// glance trades precision for speed while the limit doubles: it does not wait for the shop to settle.
	glance
)

// window measures the shop under one limit.
//
// The shop has settled under the limit when most of the requests that were in flight at the start have ended. A window
// lasts at least until then. Otherwise, quick replies could end it while slow ones fill the shop.
type window struct {
	latencies
	purpose purpose
	limit   int
	// peak is the most requests that were in flight.
	peak int

	start, settledAt time.Time
	maxSettling      time.Duration
	// pending is how many more requests from before the start must end. fresh counts the replies to later ones, and
	// ended counts all.
	pending, fresh, ended int
	// lasted is the time until the last reply. busy sums the time in flight, also of requests that have not ended.
	lasted, busy time.Duration
}

func newWindow(now time.Time, p purpose, limit, inFlight int, maxSettling time.Duration) window {
	w := window{purpose: p, limit: limit, start: now, maxSettling: max(longEnough, maxSettling), pending: inFlight - inFlight/8}
	if p == glance {
		w.pending = inFlight / 2
	}
	return w
}

func (w *window) record(r Reply) {
	if w.start.IsZero() {
		w.start = r.At.Add(-r.Took)
	}
	age := max(w.lasted, r.At.Sub(w.start))
	w.busy += time.Duration(r.InFlight) * min(age-w.lasted, r.Took)
	w.lasted, w.peak = age, max(w.peak, r.InFlight)
	w.ended++
	if r.Took == 0 || r.Took > age {
		w.pending--
	} else {
		w.fresh++
	}
	if r.Took > 0 && (w.purpose == glance || w.isSettled()) {
		w.add(r.Kind, r.Took)
	}
	if !w.isSettled() && (w.pending <= 0 || age >= w.maxSettling) {
		w.settledAt = r.At
	}
}

func (w *window) isSettled() bool { return !w.settledAt.IsZero() }

// latency is the mean, unless the requests in flight show that the slow replies are still to come.
func (w *window) latency() time.Duration { return max(w.mean(), w.busy/time.Duration(max(1, w.ended))) }

// isFull reports whether the limit held anything back.
func (w *window) isFull() bool { return w.peak >= w.limit }

// isComplete reports whether the mean is precise enough for latencies of this spread, or has had its time.
func (w *window) isComplete(now time.Time, spread float64) bool {
	count, age := w.count(), now.Sub(w.settledAt)
	switch {
	case !w.isSettled() || count < minReplies:
		return false
	case w.purpose == glance && w.isFull():
		return w.fresh >= w.limit/2
	case age < minWindow || w.fresh < w.peak:
		return false
	}
	return max(spread, w.spread()) <= count*wantedError*wantedError || count >= 2*minReplies && age >= longEnough
}
