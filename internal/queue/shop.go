package queue

import (
	"errors"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
	"github.com/stockgate/stockgate/upstream"
)

type shop struct {
	pool  *upstream.Pool
	judge *orders.Judge
	stock *stock.Service
}

// ToShop sends each order over HTTP, at most once.
func ToShop(pool *upstream.Pool, judge *orders.Judge, service *stock.Service) Receiver {
	return shop{pool, judge, service}
}

func (shop) repeatable() bool         { return false }
func (s shop) timeout() time.Duration { return s.pool.Timeout() }

// capacity keeps orders in the ledger until the shop has a free slot. There, a gateway's crash cannot make them
// unknown.
func (s shop) capacity(inFlight int, failing bool) int {
	switch {
	case !s.pool.Healthy():
		return 0
	case failing:
		return 1 - inFlight
	}
	return s.pool.MaxInFlight() - inFlight
}

func (s shop) send(all []order, settle func(order, rules.Move, error)) {
	var sending sync.WaitGroup
	for _, o := range all {
		sending.Go(func() {
			outcome, problem := s.sendOne(o)
			settle(o, outcome, problem)
		})
	}
	sending.Wait()
}

func (s shop) sendOne(o order) (rules.Move, error) {
	var r request.Request
	r.Reset(&fasthttp.RequestCtx{}, &request.Settings{})
	defer r.HTTP.Response.Reset() // which closes a body that is still a stream

	h := &o.Hold
	result, refused := s.pool.SendPacked(&r, o.packed, upstream.Order{Hold: h.ID, SendBy: o.SendBy, Allowed: func() bool { return s.stock.MaySend(h) }})
	if result == upstream.NotSent {
		return rules.Move{To: rules.Queued, Cause: rules.NeverSent}, errors.New(string(refused.Reason))
	}
	sent := orders.Sent{Hold: h}
	if result == upstream.Answered {
		sent.Response = &r.HTTP.Response
	}
	return s.judge.Classify(&r, sent), nil
}
