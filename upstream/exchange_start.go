package upstream

import (
	"errors"
	"time"
)

// start waits for a slot and writes the request to one server. It returns nil as soon as a byte
// may have left, even if the write then failed: the shop may have replied early.
func (x *exchange) start() error {
	p := x.pool
	wait := p.timeout
	if x.isOrder && !p.Healthy() {
		return errUnhealthy
	}
	if !x.order.SendBy.IsZero() {
		wait = min(wait, time.Until(x.order.SendBy))
	}
	if err := x.takeSlot(wait); err != nil {
		return err
	}
	first, anyHealthy := p.nextServer()
	err := errUnhealthy
	for i := range p.servers {
		s := p.servers[(first+i)%len(p.servers)]
		// An ordinary request risks no unit, so it tries a sick server when there is no other.
		if x.isOrder && !x.admitTo(s) || !x.isOrder && anyHealthy && !s.healthy() {
			continue
		}
		if err = x.startOn(s); !errors.Is(err, errUnreachable) {
			return err
		}
		x.endTrial()
	}
	if !x.isOrder {
		return errUnreachable
	}
	return err
}

func (x *exchange) admitTo(s *server) bool {
	ok, trial := s.admit()
	if trial {
		x.trialOf = s
	}
	return ok
}

func (x *exchange) endTrial() {
	if x.trialOf != nil {
		x.trialOf.endTrial()
		x.trialOf = nil
	}
}

// nextServer takes the healthy servers in turn.
func (p *Pool) nextServer() (index int, anyHealthy bool) {
	if len(p.servers) == 1 {
		return 0, p.servers[0].healthy()
	}
	turn := int(p.turn.Add(1) % (1 << 30))
	if healthy := p.countHealthy(); healthy > 0 {
		skip := turn % healthy
		for i, s := range p.servers {
			if s.healthy() {
				if skip--; skip < 0 {
					return i, true
				}
			}
		}
	}
	return turn % len(p.servers), false
}

func (x *exchange) startOn(s *server) error {
	asks := x.onlyWaits && len(x.tail) == 0
	for {
		now := time.Now()
		c, reused, err := s.connect(now, x.isOrder, asks)
		if err != nil {
			return errUnreachable
		}
		allowed := x.order.Allowed == nil || x.order.Allowed()
		if x.isOrder || !reused {
			now = time.Now()
		}
		if !allowed || (!x.order.SendBy.IsZero() && now.After(x.order.SendBy)) {
			if reused {
				s.keep(c, c.expires.Sub(now))
			} else {
				c.close()
			}
			return errWithdrawn
		}
		x.conn = c
		if x.write(now, asks && reused) {
			x.sentAt = now
			return nil
		}
		c.close()
		x.conn = nil
		if !reused {
			return errUnreachable
		}
	}
}

// write reports false only when the kernel took no byte. TLS does not tell, so there it is always true.
func (x *exchange) write(now time.Time, asks bool) (written bool) {
	c := x.conn
	_ = c.socket.SetDeadline(now.Add(x.pool.timeout))
	var n int
	var err error
	if asks && c.asker != nil {
		n, err = c.asker.Ask(x.out)
	} else {
		n, err = c.wire.Write(x.out)
	}
	if err == nil && len(x.tail) > 0 {
		_, err = c.wire.Write(x.tail)
	}
	x.spoiled = err != nil || x.upgrade || x.isLast
	return err == nil || n > 0 || c.server.tls != nil
}
