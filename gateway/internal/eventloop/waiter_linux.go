//go:build linux && (amd64 || arm64)

package eventloop

import (
	"sync/atomic"
	"time"
)

// waiter is where a connection's reader or writer sleeps. Most never do, so the channel is made at the first wait.
type waiter struct {
	// deadline counts from the start of the loop. It is 0 for none.
	deadline atomic.Int64
	news     atomic.Pointer[chan struct{}]
}

func (w *waiter) setDeadline(l *loop, t time.Time) {
	var after time.Duration
	if !t.IsZero() {
		after = max(t.Sub(l.started), 1)
	}
	w.deadline.Store(int64(after))
	w.notify()
}

func (w *waiter) isLate(l *loop) bool {
	deadline := time.Duration(w.deadline.Load())
	return deadline != 0 && time.Since(l.started) >= deadline
}

// notify ends the current wait, or else the next.
func (w *waiter) notify() {
	if news := w.news.Load(); news != nil {
		select {
		case *news <- struct{}{}:
		default:
		}
	}
}

// wait returns when it is worth trying again.
func (w *waiter) wait(l *loop) {
	news := w.news.Load()
	if news == nil {
		w.news.Store(new(make(chan struct{}, 1)))
		return // news may have come before there was a channel for it
	}
	var late <-chan time.Time
	if deadline := time.Duration(w.deadline.Load()); deadline != 0 {
		timer := time.NewTimer(deadline - time.Since(l.started))
		defer timer.Stop()
		late = timer.C
	}
	select {
	case <-*news:
	case <-late:
	}
}
