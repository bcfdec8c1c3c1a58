// Package pace finds how many requests a shop can work on at once, from the latency of its replies.
//
// The limit starts low, and doubles until the shop slows down. From then on it grows while latency stays near a
// baseline, and shrinks when it does not. A probe halves the limit for a moment to measure the baseline again, so a
// shop that is slow for some other reason than its load keeps its limit. Probes follow the wall clock, so that gateways
// that share a shop probe together, and none takes the others' queue for the shop's own latency.
//
// The package has no clock and no lock. Start with Limiter.Observe. The constants trade a shop that is left idle
// against one that is slow, so try any change on the simulated shops of the tests.
package pace

import (
	"math"
	"math/bits"
	"time"
)

const (
	initialLimit = 8
	minLimit     = 2
	// gain is the part of the way to its target that the limit goes after one window.
	gain = 1.0 / 3
	// unusedHalfLife is how fast a limit that traffic does not need is forgotten.
	unusedHalfLife = 30 * time.Second

	// Probes are at least minProbePeriod and probeLatencies times the latency apart.
	minProbePeriod = 8 * time.Second
	probeLatencies = 16

	// Until replies show otherwise, latencies are taken to vary widely.
	initialSpread = 2
	// The spread remembers so many replies, and so does the baseline of each kind under light traffic.
	spreadMemory, baselineMemory = 500, 200
)

// These are ratios of two latencies. Where there is a pair, the first is for a fast shop, and the second for one whose
// latency reaches max_wait. A limit that is too low wastes the shop, and one that is too high mostly adds latency, which
// a fast shop can afford.
const (
	// Up to calm, the shop has no queue.
	calm = 1.1
	// jump is a change that cannot be put down to drift.
	jump = 1.3
	// The limit settles where latency is so many times the baseline, since many shops serve most with a short queue.
	fastTolerance, slowTolerance = 1.45, 1.2
	// A doubling that slows the shop so much ends the climb, however much latencies vary.
	fastClimbEnd, slowClimbEnd = 1.7, jump
	// A probe that gains so much speed shows that half of the limit is still too much.
	fastStillQueued, slowStillQueued = 1.8, 1.4
)

// So many standard errors of a difference in latency are put down to chance.
const fastErrors, slowErrors = 1.5, 0.5

// Patience is how long a request should wait before it calls Limiter.Stalled, and then between calls.
const Patience = time.Second

// Reply describes a request that has ended.
type Reply struct {
	At time.Time
	// Kind is below Kinds.
	Kind int
	// Took is 0 if the request says nothing about the shop's speed.
	Took time.Duration
	// InFlight includes this request.
	InFlight int
}

// Limiter adapts a limit on the requests in flight. It is not safe for concurrent use.
type Limiter struct {
	most             float64
	maxWait, timeout time.Duration

	limit float64
	// current is being measured, and previous is the last complete window.
	current, previous window
	baseline          latencies
	best              bestLimit
	// spread is how much latencies vary. It has a long memory, since one window may miss the rare slow replies.
	spread, spreadReplies float64
	// calmWindows counts the full windows in a row in which the shop had no queue.
	calmWindows int
	// hasQueued means that a probe has gained speed since traffic was last light.
	hasQueued            bool
	lastReply, lastStall time.Time
	// probePeriod is the base 2 logarithm of the nanoseconds between probes, or 0 while none is needed.
	probePeriod int
}

// New returns a limiter that starts low, and never exceeds most. maxWait and timeout are the upstream's.
func New(most int, maxWait, timeout time.Duration) *Limiter {
	return &Limiter{
		most: float64(most), maxWait: maxWait, timeout: timeout, limit: initialLimit,
		current: window{purpose: glance, limit: initialLimit}, spread: initialSpread, spreadReplies: minReplies,
	}
}

// Allowed is how many requests may be in flight at this moment. During a probe it is less than Limit.
func (l *Limiter) Allowed() int { return l.current.limit }

// Limit is how many requests the shop is believed to take at once.
func (l *Limiter) Limit() int { return int(l.limit + 0.5) }

// IsClimbing reports whether the limit doubles as soon as it is reached, so that the shop may take far more.
func (l *Limiter) IsClimbing() bool { return l.current.purpose == glance }

// Observe learns from a request that has ended.
func (l *Limiter) Observe(r Reply) {
	l.current.record(r)
	// Periods are powers of two, so gateways whose periods differ still meet.
	isProbeDue := l.probePeriod > 0 && r.At.UnixNano()>>l.probePeriod != l.lastReply.UnixNano()>>l.probePeriod
	l.lastReply = r.At
	switch {
	case isProbeDue:
		l.begin(probe, r)
	case l.current.isComplete(r.At, l.spread):
		l.begin(l.decide(), r)
	}
}

// Stalled is called while requests wait. If the shop has been silent for long, it lets one more in: the requests in
// flight may be slow by nature, as long polls are, and only another one can show that.
func (l *Limiter) Stalled(now time.Time, inFlight int) {
	silence := max(longEnough, 4*l.previous.mean())
	if now.Sub(l.lastReply) < silence || now.Sub(l.lastStall) < silence {
		return
	}
	l.lastStall = now
	l.limit = min(l.most, max(l.limit, float64(inFlight+1)))
	l.current.limit = l.Limit()
	if l.current.purpose == probe {
		l.current.purpose = measure
	}
}

// begin starts a window after the reply r.
func (l *Limiter) begin(next purpose, r Reply) {
	last := &l.previous
	l.limit, l.probePeriod = min(max(l.limit, minLimit), l.most), 0
	allowed := l.Limit()
	if next == probe {
		allowed = max(1, last.limit/2)
	} else if last.purpose != probe && last.isFull() && last.mean() > harmless {
		l.probePeriod = bits.Len64(uint64(max(minProbePeriod, probeLatencies*last.mean())))
	}
	l.current = newWindow(r.At, next, allowed, r.InFlight-1, 2*last.slowMean())
}

// decide moves the limit after a complete window, and says what the next window is for.
func (l *Limiter) decide() (next purpose) {
	w := &l.current
	l.learnSpread()
	switch {
	case w.purpose == probe:
		next = l.endProbe()
	case 3*w.peak <= w.limit:
		next = l.rest()
	case w.purpose == glance && w.isFull():
		next = l.climb()
	default:
		next = l.adjust()
	}
	l.avoidTimeouts()
	l.previous = *w
	return next
}

// rest handles light traffic, which shows the baseline without a probe.
func (l *Limiter) rest() purpose {
	w := &l.current
	l.baseline.merge(&w.latencies, baselineMemory)
	l.best, l.hasQueued = bestLimit{}, false
	faded := l.limit * math.Exp2(-w.lasted.Seconds()/unusedHalfLife.Seconds())
	l.limit = max(faded, initialLimit, float64(3*w.peak))
	return glance
}

// climb doubles the limit for as long as that does not slow the shop down.
func (l *Limiter) climb() purpose {
	w, last := &l.current, &l.previous.latencies
	slowedNow := w.slowdown(last) > min(jump*l.doubt(last), l.between(fastClimbEnd, slowClimbEnd))
	// A gateway with a small part of a shared shop slows it only a little with each doubling.
	slowedInAll := w.slowdown(&l.baseline) > 2*l.doubt(&l.baseline)
	// A glance lags, so the latency may still grow fourfold.
	isRisky := w.pending > 0 || w.latency() > l.timeout/7 || w.slowMean() > l.timeout/3
	if slowedNow || slowedInAll || isRisky || l.limit == l.most {
		return measure
	}
	l.limit *= 2
	return glance
}

// adjust compares a window with the baseline.
func (l *Limiter) adjust() purpose {
	w := &l.current
	if l.baseline.count() == 0 && w.isFull() {
		return probe
	}
	l.baseline.complete(&w.latencies)
	slowdown, doubt := w.slowdown(&l.baseline), l.doubt(&l.baseline)
	if slowdown*calm*doubt*doubt < 1 {
		l.baseline, l.best, slowdown = w.latencies, bestLimit{}, 1
	}
	l.calmWindows++
	if slowdown > calm*doubt || !w.isFull() {
		l.calmWindows = 0
	}
	excess := slowdown / doubt / l.between(fastTolerance, slowTolerance)
	// The one request that is added lets small limits move, and evens out the shares of gateways.
	target := l.limit * min(2, math.Pow(1/excess+1/l.limit, gain*float64(max(1, l.calmWindows-1))))
	switch {
	case !w.isFull():
		// The limit holds nothing back, so it is not the cause of the latency. It grows as far as traffic has tested it.
		l.limit = max(l.limit, min(target, float64(2*w.peak)))
	case excess > jump:
		return probe
	default:
		l.best.note(float64(w.limit), slowdown, doubt)
		l.limit = l.best.bound(target)
	}
	return measure
}

// endProbe drops the part of the limit that was only queueing in the shop. By Little's law, that part is what the probe
// gained in speed.
func (l *Limiter) endProbe() purpose {
	w, before := &l.current, &l.previous
	speedup := before.slowdown(&w.latencies)
	sureSpeedup := speedup / l.doubt(&before.latencies)
	foundQueue := sureSpeedup > calm
	if foundQueue {
		l.limit = min(l.limit, max(float64(w.limit), float64(before.limit)/sureSpeedup))
	}
	// The shop may have had a queue during the probe too, and then the lower baseline is the better one.
	if !foundQueue || w.slowdown(&l.baseline) <= calm*l.doubt(&l.baseline) {
		l.baseline = w.latencies
	}
	// A slow shop has few windows between two probes, so its calm ones count on.
	if foundQueue || w.latency() < l.maxWait/4 {
		l.calmWindows = 0
	}
	l.best, l.hasQueued = bestLimit{}, l.hasQueued || foundQueue
	switch {
	case sureSpeedup > l.between(fastStillQueued, slowStillQueued) && w.limit > minLimit:
		return probe
	case !l.hasQueued && speedup < jump/calm:
		return glance
	}
	return measure
}

// avoidTimeouts keeps the mean latency under half of the timeout, whatever the baseline says, because an order that
// times out leaves its units in doubt.
func (l *Limiter) avoidTimeouts() {
	w := &l.current
	safe := float64(w.limit) * l.timeout.Seconds() / 2 / max(w.latency(), time.Nanosecond).Seconds()
	if safe < l.limit {
		// The shop may have hung, so the limit may climb again afterwards.
		l.limit, l.hasQueued = min(l.limit, max(safe, initialLimit)), false
	}
}

// doubt is the ratio between the current latency and another that is put down to chance.
func (l *Limiter) doubt(other *latencies) float64 {
	standardError := math.Sqrt(l.spread/l.current.count() + l.spread/max(1, other.count()))
	return math.Exp(l.between(fastErrors, slowErrors) * standardError)
}

// between picks a value by how near the current latency is to max_wait.
func (l *Limiter) between(fast, slow float64) float64 {
	return fast + (slow-fast)*min(1, l.current.latency().Seconds()/l.maxWait.Seconds())
}

func (l *Limiter) learnSpread() {
	count := l.current.count()
	l.spreadReplies = min(l.spreadReplies, spreadMemory) + count
	l.spread += (l.current.spread() - l.spread) * count / l.spreadReplies
}
