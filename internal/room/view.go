package room

import (
	"sync"
	"time"
)

const (
	// paceWindow is how far back the pace of the line is measured, and paceSample how often.
	paceWindow = 5 * time.Minute
	paceSample = 5 * time.Second
	// maxKnownPasses bounds the rows that a gateway remembers.
	maxKnownPasses = 50_000
)

// view is a round as this gateway last read it. It is replaced, never changed.
type view struct {
	Round
	draw  Draw
	alive int64
	// readAt is in milliseconds. A later round may have been on its way into the ledger then, for up to commitTimeout.
	readAt int64
	// pace is how many passes stop counting each second, which is how fast a full room lets the line move.
	pace    float64
	samples []sample
	known   *knownPasses
}

// sample is how many passes had stopped counting at some time.
type sample struct {
	at       time.Time
	finished int64
}

// next returns the view that follows v, which may be nil. Alive is negative if it was not counted.
func (v *view) next(r Round, alive int64, now time.Time) *view {
	if v == nil || v.Opened != r.Opened {
		v = &view{known: &knownPasses{rows: map[int64]knownPass{}}}
	}
	next := *v
	next.Round, next.readAt = r, now.UnixMilli()
	if int64(len(v.draw)) != r.Entrants {
		next.draw = NewDraw(r.Seed, r.Entrants)
	}
	if alive >= 0 {
		next.alive = alive
		next.measurePace(now)
	}
	return &next
}

func (v *view) measurePace(now time.Time) {
	latest := sample{now, v.Front + v.Recalled - v.alive}
	if v.alive == 0 { // time in which nobody is inside says nothing about how long visitors stay
		v.samples, v.pace = []sample{latest}, 0
		return
	}
	if len(v.samples) == 0 || now.Sub(v.samples[len(v.samples)-1].at) >= paceSample {
		v.samples = append(v.samples[max(0, len(v.samples)-int(paceWindow/paceSample)):], latest)
	}
	first := v.samples[0]
	v.pace = float64(latest.finished-first.finished) / max(now.Sub(first.at), paceSample).Seconds()
}

// knownPasses remembers the rows that this gateway has read, so that showing an old token again costs no I/O.
type knownPasses struct {
	mu   sync.RWMutex
	rows map[int64]knownPass
}

type knownPass struct {
	Pass
	// readAt is in milliseconds.
	readAt int64
}

func (k *knownPasses) get(position int64) knownPass {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.rows[position]
}

func (k *knownPasses) put(p Pass, now time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.rows) >= maxKnownPasses {
		clear(k.rows)
	}
	k.rows[p.Position] = knownPass{p, now.UnixMilli()}
}

// recheckAfter is how long a row that another gateway may change is believed, in milliseconds.
const recheckAfter = 500

// answersPoll reports whether the row still says all that its visitor needs to know.
func (p knownPass) answersPoll(v *view, now int64) bool {
	switch p.State {
	case Used:
		return true
	case Late:
		return p.Turn > v.Recalled
	case Collected: // a pass that has expired can still become Used, if its order is placed late
		isFinal := p.Uses == 0 || p.readAt >= p.Expires+LateOrder.Milliseconds()
		return now < p.Expires || p.readAt >= p.Expires && (isFinal || now < p.readAt+recheckAfter)
	default:
		return false
	}
}
