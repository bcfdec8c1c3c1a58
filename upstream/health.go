package upstream

import (
	"context"
	"fmt"
	"net/textproto"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	watchEvery = 250 * time.Millisecond
	// maxLostOrders in a row, unanswered or answered 502, 503 or 504, give a server a rest of restFor.
	maxLostOrders = 5
	restFor       = time.Second
	// maxFailedChecks in a row take a server out; it is then checked at least every recheckEvery.
	maxFailedChecks = 2
	recheckEvery    = time.Second
)

// unhealthyReason is a set of reasons to send a server no orders. Each has its own cure, so that
// a server that accepts connections and answers nothing is not taken for well.
type unhealthyReason uint32

const (
	unreachable unhealthyReason = 1 << iota
	losingOrders
	failingChecks
	onTrial // its one trial order is under way
)

func (a unhealthyReason) String() string {
	switch {
	case a&unreachable != 0:
		return "cannot be connected to"
	case a&losingOrders != 0:
		return "loses orders"
	case a&failingChecks != 0:
		return "fails its health check"
	case a&onTrial != 0:
		return "has yet to answer a trial order"
	}
	return ""
}

func (s *server) healthy() bool { return s.ailments.Load() == 0 }

func (s *server) has(a unhealthyReason) bool { return unhealthyReason(s.ailments.Load())&a != 0 }

// note records that the server has the ailment, or with a nil cause that it has not. Only changes are logged.
func (s *server) note(a unhealthyReason, cause error) {
	bit := uint32(a)
	if cause != nil {
		if s.ailments.Or(bit)&bit == 0 {
			s.log.Warn("server "+a.String()+"; it gets no orders until it recovers", zap.Error(cause))
		}
	} else if s.has(a) && s.ailments.And(^bit) == bit {
		s.log.Info("server is back in use")
	}
}

// admit reports whether the server takes an order now. After a rest it takes one at a time, since
// each that it loses leaves units in doubt; the caller must end such a trial.
func (s *server) admit() (ok, trial bool) {
	if s.lostOrders.Load() < maxLostOrders {
		return s.healthy(), false
	}
	ok = s.ailments.CompareAndSwap(0, uint32(onTrial))
	return ok, ok
}

func (s *server) endTrial() { s.ailments.And(^uint32(onTrial)) }

// noteOrder counts lost orders. A rest does not reset the count: one more loss starts the next.
// Any other 5xx proves nothing either way, since one buyer's odd order can cause it.
func (s *server) noteOrder(status int, lost error) {
	if lost == nil && status >= fasthttp.StatusBadGateway && status <= fasthttp.StatusGatewayTimeout {
		lost = fmt.Errorf("an order was answered with status %d", status)
	}
	if lost == nil {
		if status < fasthttp.StatusInternalServerError && s.lostOrders.Load() != 0 {
			s.lostOrders.Store(0)
		}
		return
	}
	if s.lostOrders.Add(1) >= maxLostOrders {
		s.lastLoss.Store(new(time.Now()))
		s.note(losingOrders, lost)
	}
}

// watch brings a server back without the help of traffic, since a sick one is sent no orders.
func (s *server) watch(ctx context.Context) {
	for sleep.For(ctx, watchEvery) {
		s.closeExpired(time.Now())
		if s.has(losingOrders) && time.Since(*s.lastLoss.Load()) >= restFor {
			s.note(losingOrders, nil)
		}
		if s.has(unreachable) {
			if c, err := s.dial(ctx); err == nil {
				c.close()
				s.note(unreachable, nil)
			}
		}
	}
}

func (p *Pool) checkOften(ctx context.Context, s *server, h config.Health) {
	failures := 0
	for wait := min(h.Every, recheckEvery); sleep.For(ctx, wait); {
		err := p.check(ctx, s, &h)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			failures, wait = 0, h.Every
		} else {
			failures, wait = failures+1, min(h.Every, recheckEvery)
		}
		if err == nil || failures >= maxFailedChecks {
			s.note(failingChecks, err)
		}
	}
}

// check takes no slot: a full pool is not a sick one.
func (p *Pool) check(ctx context.Context, s *server, h *config.Health) error {
	c, err := s.dial(ctx)
	if err != nil {
		return err
	}
	x := p.newExchange()
	defer x.finish()
	defer context.AfterFunc(ctx, c.close)()
	x.conn = c
	header := map[string]string{"Host": s.host, "Accept": "*/*", "Connection": "close"}
	for name, value := range h.Headers {
		header[textproto.CanonicalMIMEHeaderKey(name)] = value
	}
	x.composeQuestion(&Question{Method: fasthttp.MethodGet, Target: h.Path, Header: header})
	x.write(time.Now(), false)
	if err := x.readHead(); err != nil {
		return err
	}
	if status := x.head.StatusCode(); status >= fasthttp.StatusBadRequest {
		return fmt.Errorf("the health check was answered with status %d", status)
	}
	return nil
}
