package orders

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/form"
	"github.com/stockgate/stockgate/internal/orders/breaker"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
	"github.com/stockgate/stockgate/upstream"
)

// Sender sends the won orders of one route, each at most once, and says how to settle them.
// The breaker holds back only the orders of sales that have no max_unknown.
type Sender struct {
	Pool    *upstream.Pool
	Judge   *Judge
	Stock   *stock.Service
	Breaker *breaker.Breaker
	// Anonymous means that the route has no buyer. Many people may then share an address, so each order counts as a buyer.
	Anonymous bool
	// Seal adds to a stored reply what a browser needs to be shown it later.
	Seal func(stored []byte, holdID string, order *fasthttp.RequestCtx) []byte
}

// Refuses reports whether the attempt's order would not be sent, and so should take no hold.
func (s *Sender) Refuses(a stock.Attempt) bool {
	return !s.Pool.Healthy() || s.Breaker.Refuses(a.Buyer) && s.usesBreaker(a.Wants[0].Cache.ID().Sale)
}

// ShopIsDown reports whether orders are not getting clear answers, or could not be sent.
func (s *Sender) ShopIsDown() bool { return !s.Pool.Healthy() || s.Breaker.ShopIsDown() }

// Room is how many more orders the breaker lets through now.
func (s *Sender) Room() int {
	if !slices.ContainsFunc(s.Judge.order.Sale, s.usesBreaker) {
		return math.MaxInt
	}
	return s.Breaker.Room()
}

// Problem is empty unless the breaker is open.
func (s *Sender) Problem() string {
	open, nextProbe := s.Breaker.Open()
	if !open || !slices.ContainsFunc(s.Judge.order.Sale, s.usesBreaker) {
		return ""
	}
	return fmt.Sprintf("the next probe is in %v", nextProbe.Round(time.Second))
}

func (s *Sender) usesBreaker(sale string) bool {
	c := s.Judge.sales[sale]
	return c != nil && c.MaxUnknown == 0
}

// Send sends the request's order, or else the packed one. The move has the cause NeverSent if nothing was written.
func (s *Sender) Send(r *request.Request, packed []byte, g *stock.Grant) (rules.Move, refusal.Refusal) {
	h, neverSent := &g.Hold, rules.Move{To: rules.Released, Cause: rules.NeverSent}
	if reason := s.Stock.AwaitBuyersTurn(g); reason != "" {
		return neverSent, refusal.New(reason, "")
	}
	t := try{sender: s, hold: h, order: breaker.Order{
		Buyer: h.Buyer, Units: h.UnitsIn(h.Sale), Total: s.Stock.Item(h.Lines[0].Item()).Total, Exempt: !s.usesBreaker(h.Sale),
	}}
	if s.Anonymous {
		t.order.Buyer = h.ID
	}
	defer t.end()
	result, refused := t.send(r, packed, g.SendBy)
	if result == upstream.NotSent {
		t.outcome = breaker.NotSent
		return neverSent, refused
	}
	sent := Sent{Hold: h, OrderID: h.OrderID, ByForm: form.IsSubmitted(r.HTTP)}
	if result == upstream.Answered {
		sent.Response = &r.HTTP.Response
	}
	took := time.Since(t.written)
	move := s.Judge.Classify(r, sent)
	if sent.ByForm || packed != nil {
		move.Reply = s.Seal(move.Reply, h.ID, r.HTTP)
	}
	if move.To == rules.Unknown {
		s.Stock.NoteUnclear(h.Sale, describe(sent.Response, took, s.Pool.Timeout()))
	} else {
		t.outcome = breaker.Clear
	}
	return move, refused
}

// try is one order's way through the breaker.
type try struct {
	sender *Sender
	hold   *rules.Hold
	order  breaker.Order

	// written is zero until the breaker has given a pass.
	written  time.Time
	pass     breaker.Pass
	heldBack bool
	outcome  breaker.Outcome
}

// send waits again if the shop fell silent while the order waited for a slot. Nothing was written then.
func (t *try) send(r *request.Request, packed []byte, by time.Time) (result upstream.Delivery, refused refusal.Refusal) {
	for t.sender.Breaker.Wait(t.order, by) {
		t.heldBack = false
		o := upstream.Order{Hold: t.hold.ID, SendBy: by, Allowed: t.allowed}
		if packed == nil {
			result, refused = t.sender.Pool.Send(r, o)
		} else {
			result, refused = t.sender.Pool.SendPacked(r, packed, o)
		}
		if result != upstream.NotSent || !t.heldBack {
			return result, refused
		}
	}
	return upstream.NotSent, refusal.New(refusal.Busy, "").After(time.Second)
}

// allowed may be asked more than once, if a connection turns out to be dead.
func (t *try) allowed() bool {
	if !t.sender.Stock.MaySend(t.hold) {
		return false
	}
	if t.written.IsZero() {
		pass, ok := t.sender.Breaker.Start(t.order)
		if !ok {
			t.heldBack = true
			return false
		}
		t.pass, t.written = pass, time.Now()
	}
	return true
}

func (t *try) end() {
	if !t.written.IsZero() {
		t.sender.Breaker.End(t.pass, t.outcome)
	}
}
