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
	monitorEvery = 250 * time.Millisecond
	// An order is lost if it gets no reply, or a 502, 503 or 504. After maxLostOrders in a row, a server gets no orders
	// for coolDown.
	maxLostOrders = 5
	coolDown      = time.Second
	// longestTrial is how long a trial order keeps other orders away. One that hangs must not hide that the server is back.
	longestTrial = 5 * time.Second
	// After maxFailedChecks in a row a server is taken out of use, and is checked at least every recheckEvery.
	maxFailedChecks = 2
	recheckEvery    = time.Second
)

// unhealthyReason is a set of reasons to send a server no orders. Each is cleared separately, so that a server which
// accepts connections but never replies does not count as healthy.
type unhealthyReason uint32

const (
	unreachable unhealthyReason = 1 << iota
	losingOrders
	failingChecks
	onTrial // its one trial order is under way
)

func (reason unhealthyReason) String() string {
	switch {
	case reason&unreachable != 0:
		return "cannot be connected to"
	case reason&losingOrders != 0:
		return "loses orders"
	case reason&failingChecks != 0:
		return "fails its health check"
	case reason&onTrial != 0:
		return "has yet to answer a trial order"
	}
	return ""
}

func (s *server) healthy() bool { return s.unhealthy.Load() == 0 }

func (s *server) has(reason unhealthyReason) bool {
	return unhealthyReason(s.unhealthy.Load())&reason != 0
}

// setHealth sets the reason, or clears it if cause is nil. Only changes are logged.
func (s *server) setHealth(reason unhealthyReason, cause error) {
	bit := uint32(reason)
	if cause != nil {
		if s.unhealthy.Or(bit)&bit == 0 {
			s.log.Warn("server "+reason.String()+"; it gets no orders until it recovers", zap.Error(cause))
		}
	} else if s.has(reason) && s.unhealthy.And(^bit) == bit {
		s.log.Info("server is back in use")
	}
}

// admit reports whether the server takes an order now. After a cool-down it takes one trial order at a time, because
// each lost order leaves a hold with an unknown outcome. The caller must end a trial with endTrial.
func (s *server) admit() (ok, trial bool) {
	if s.lostOrders.Load() < maxLostOrders {
		return s.healthy(), false
	}
	ok = s.unhealthy.CompareAndSwap(0, uint32(onTrial))
	return ok, ok
}

func (s *server) endTrial() { s.unhealthy.And(^uint32(onTrial)) }

// recordOrder counts lost orders. A cool-down does not reset the count, so one more loss starts the next cool-down.
// Any other 5xx status changes nothing, since one buyer's unusual order can cause it.
func (s *server) recordOrder(status int, lost error) {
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
		s.setHealth(losingOrders, lost)
	}
}

// monitor closes expired connections, and brings an unhealthy server back into use. Orders cannot do that, since an
// unhealthy server gets none.
func (s *server) monitor(ctx context.Context) {
	lastWithoutTrial := time.Now()
	for sleep.For(ctx, monitorEvery) {
		s.closeExpired(time.Now())
		if !s.has(onTrial) {
			lastWithoutTrial = time.Now()
		} else if time.Since(lastWithoutTrial) >= longestTrial {
			s.endTrial()
			lastWithoutTrial = time.Now()
		}
		if s.has(losingOrders) && time.Since(*s.lastLoss.Load()) >= coolDown {
			s.setHealth(losingOrders, nil)
		}
		if s.has(unreachable) {
			if c, err := s.dial(ctx); err == nil {
				c.close()
				s.setHealth(unreachable, nil)
			}
		}
	}
}

func (p *Pool) runHealthChecks(ctx context.Context, s *server, h config.Health) {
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
			s.setHealth(failingChecks, err)
		}
	}
}

// check requests the health page. It takes no slot, so that a busy server does not look unhealthy.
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
	x.composeOwn(&OwnRequest{Method: fasthttp.MethodGet, Target: h.Path, Header: header})
	x.write(time.Now(), false)
	if err := x.readHead(); err != nil {
		return err
	}
	if status := x.head.StatusCode(); status >= fasthttp.StatusBadRequest {
		return fmt.Errorf("the health check was answered with status %d", status)
	}
	return nil
}

// Try connects to the server with this index, and asks for the health page if there is one.
func (p *Pool) Try(ctx context.Context, server int, health *config.Health) error {
	if health != nil {
		return p.check(ctx, p.servers[server], health)
	}
	c, err := p.servers[server].dial(ctx)
	if err == nil {
		c.close()
	}
	return err
}
