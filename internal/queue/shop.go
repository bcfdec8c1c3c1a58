package queue

import (
	"bufio"
	"bytes"
	"errors"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

type shop struct {
	*orders.Sender
	window *Window
}

// ToShop sends each order over HTTP, at most once.
func ToShop(s *orders.Sender, w *Window) Receiver { return shop{s, w} }

func (shop) repeatable() bool         { return false }
func (s shop) timeout() time.Duration { return s.Pool.Timeout() }

// down does not wait for the breaker to open. After a restart that takes several orders, and the rest must not age meanwhile.
func (s shop) down() bool { return s.ShopIsDown() || s.window.unclear.Load() }

// capacity keeps orders in the ledger until the shop can take them. There, a gateway's crash cannot make them unknown.
func (s shop) capacity(inFlight int, failing bool) int {
	most := s.Pool.MaxInFlight()
	switch {
	case !s.Pool.Healthy():
		return 0
	case failing:
		most = 1
	}
	return min(most-inFlight, s.window.room(inFlight, s.timeout()), s.Room())
}

func (s shop) send(all []order, settle func(order, rules.Move, error)) {
	s.window.noteSent()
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
	// The head says whether a browser waits for the reply. If it cannot be read, the reply is stored as an API client's is.
	_ = r.HTTP.Request.Header.Read(bufio.NewReaderSize(bytes.NewReader(o.packed), len(o.packed)))

	outcome, refused := s.Send(&r, o.packed, o.Grant)
	switch {
	case outcome.Cause != rules.NeverSent:
		s.window.unclear.Store(outcome.To == rules.Unknown)
		if outcome.To != rules.Unknown {
			s.window.noteAnswer(s.timeout())
		}
		return outcome, nil
	case refused.Reason == refusal.BuyerLimit:
		return outcome, nil
	}
	outcome.To = rules.Queued
	if s.Room() <= 0 { // the breaker decides when to try again
		return outcome, nil
	}
	return outcome, errors.New(string(refused.Reason))
}
