package server

import "time"

const (
	drainPoll = 20 * time.Millisecond
	// idleGrace lets a request that is already on its way be answered.
	idleGrace = 100 * time.Millisecond
	// streamGrace is how long an upload, download, event stream or WebSocket may take to finish.
	streamGrace = 3 * time.Second
)

// Drain returns once every connection is closed, and the listener must be closed first.
// Handlers get up to limit, since one may be waiting to learn what became of an order.
// It reports how many were still running then.
func (s *Server) Drain(limit time.Duration) (abandoned int) {
	s.draining.Store(true)
	start := time.Now()
	type stay struct {
		conn  *conn
		phase phase
	}
	since := make(map[stay]time.Time)
	for open := s.pool.open(); len(open) > 0; open = s.pool.open() {
		now := time.Now()
		s.overdue.Store(now.Sub(start) >= streamGrace)
		for _, c := range open {
			at := stay{c, c.phase.Load()}
			if since[at].IsZero() {
				since[at] = now
			}
			switch {
			case now.Sub(start) >= limit:
				if at.phase == handling {
					abandoned++
				}
				_ = c.closeNow()
			case at.phase == idle && now.Sub(since[at]) >= idleGrace,
				at.phase != handling && now.Sub(since[at]) >= streamGrace:
				c.closeIfIn(at.phase)
			}
		}
		time.Sleep(drainPoll)
	}
	return abandoned
}

// closeIfIn closes c unless it has moved on, perhaps to placing an order.
func (c *conn) closeIfIn(p phase) {
	if p != closed && c.phase.CompareAndSwap(p, closed) {
		_ = c.release()
	}
}
