package stock

import (
	"context"
	"sync"
	"time"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// paymentWait is how long a payment waits for another one of the same order, and paymentPoll how often it looks.
	// A provider's webhook and the buyer's browser often arrive together.
	paymentWait = 2 * time.Second
	paymentPoll = 50 * time.Millisecond
)

// paymentFilter forwards a request that pays for an order, while that order has a live hold. If it has none, the filter
// takes one as the filter stock would.
type paymentFilter struct {
	*filter
	config  *config.Payment
	orderID *request.Source
	ledger  *ledger.Ledger
	sales   map[string]*config.Sale
	// beforeStock means that the request may also be a new order, which is left to the filter stock.
	beforeStock bool
	// paying has the ids of the orders that this route is handling, so that a flood reads the ledger once at a time.
	paying *sync.Map
}

func newPaymentFilter(c *config.Payment, f *filter, parts *chain.Parts) *paymentFilter {
	return &paymentFilter{
		filter: f, config: c, orderID: request.NewSource(c.OrderID), ledger: parts.Ledger, sales: parts.Config.Sales,
		beforeStock: f.route.Has(config.StockFilter),
		paying:      chain.Keep(parts.Kept, "payments "+f.route.Name, func() *sync.Map { return new(sync.Map) }),
	}
}

// way is how a payment goes on.
type way int

const (
	underHold way = iota
	withNewHold
	asNewOrder
)

func (f *paymentFilter) Serve(r *request.Request, next chain.Next) refusal.Refusal {
	p, refused := f.read(r)
	switch {
	case refused.IsSet():
		return refused
	case p.OrderID == nil:
		return next.Serve(r)
	}
	for giveUp := time.Now().Add(paymentWait); ; time.Sleep(paymentPoll) {
		var isNew bool
		if isNew, refused = f.try(r, p, next); isNew {
			return next.Serve(r)
		}
		if refused.Reason != refusal.InProgress || time.Now().After(giveUp) {
			return refused
		}
	}
}

// read returns an attempt that has no buyer yet. It has no order id if the request is not this filter's to handle.
func (f *paymentFilter) read(r *request.Request) (p stock.Attempt, refused refusal.Refusal) {
	p.Wants, _, refused = f.readWants(r, nil)
	if f.beforeStock && (refused.IsSet() || r.Form.RepeatOf != "") {
		return stock.Attempt{}, refusal.None() // the filter stock answers it
	}
	if refused.IsSet() || len(p.Wants) == 0 {
		return p, refused
	}
	if _, refused = r.Body(); refused.IsSet() { // a client that never finishes its upload must not hold a unit
		return p, refused
	}
	p.Pays = true
	if p.OrderID, refused = f.orderID.Identifier(r); p.OrderID == nil && !refused.IsSet() && !f.beforeStock {
		refused = refusal.New(refusal.BadRequest, "The request does not say which order it pays for.")
	}
	return p, refused
}

// try answers the payment, unless it is a new order. If it refuses with InProgress, nothing was sent.
func (f *paymentFilter) try(r *request.Request, p stock.Attempt, next chain.Next) (isNew bool, _ refusal.Refusal) {
	id := string(p.OrderID)
	if _, busy := f.paying.LoadOrStore(id, nil); busy {
		return false, f.refuse(p, refusal.InProgress)
	}
	defer f.paying.Delete(id)
	h, refused := f.find(p)
	if refused.IsSet() {
		return false, refused
	}
	switch way, refused := f.choose(r, &p, h); {
	case refused.IsSet():
		return false, refused
	case way == withNewHold:
		observeWants(r, p.Wants)
		return false, f.claim(r, p, next)
	case way == asNewOrder:
		return true, refusal.None()
	}
	if !f.beforeStock {
		return false, f.forward(r, h, id)
	}
	named := f.judge.KnownID(r)
	if f.judge.NeedsIDFirst() {
		named, _ = f.judge.LookUpID(r) // if that fails, the order is not payable, and the filter stock says why
	}
	if !f.judge.IsStillPayable(h, string(named), f.stock.Now()) {
		return true, refusal.None()
	}
	return false, f.forward(r, h, string(named))
}

// find reads the order's hold from the ledger. It is nil if the order never had one.
func (f *paymentFilter) find(p stock.Attempt) (*rules.Hold, refusal.Refusal) {
	if f.stock.Check(p) == refusal.Unavailable {
		return nil, f.refuse(p, refusal.Unavailable)
	}
	ctx, cancel := context.WithTimeout(context.Background(), searchTimeout)
	defer cancel()
	holds, err := f.ledger.OrderHolds(ctx, string(p.OrderID))
	if err != nil {
		return nil, refusal.Failed("the ledger could not be asked for the order's hold: " + err.Error()).After(time.Second)
	}
	return f.currentOf(holds), refusal.None()
}

func (f *paymentFilter) currentOf(holds []rules.Hold) *rules.Hold {
	return orders.CurrentHold(holds, f.route.Order.Sale...)
}

// choose decides by the order's hold, which may be nil. For a new hold, it gives the attempt its buyer.
func (f *paymentFilter) choose(r *request.Request, p *stock.Attempt, h *rules.Hold) (_ way, refused refusal.Refusal) {
	live, now := h != nil && h.State.Live(), f.stock.Now()
	switch {
	case live && h.IsBusy(now, f.shop.Timeout()):
		return underHold, f.refuse(*p, refusal.InProgress)
	case f.beforeStock && (!live || h.State != rules.Unpaid || h.Repeat != rules.RepeatAllowed || !p.IsFor(h)):
		return asNewOrder, refusal.None()
	case live && !p.IsCoveredBy(h):
		return underHold, refusal.New(refusal.IdempotencyMismatch, "This order has changed since its items were reserved.").As(refusal.ChangedOrder)
	case live && orders.PolicyOf(f.sales[h.Sale]).TooLateToPay(h, now):
		return underHold, refusal.New(refusal.Ended, "The time to pay for this order is over.").As(refusal.OverdueOrder)
	case live:
		return underHold, refusal.None()
	case h != nil && h.Buyer != "": // whoever pays, the order counts against the buyer who placed it
		p.Buyer = []byte(h.Buyer)
	default:
		p.Buyer, refused = r.Buyer()
	}
	return withNewHold, refused
}

// forward sends a payment under the order's own hold. The reply never releases that hold, because the order is still
// open after a decline. If orderID is empty, the reply says which order the shop took the request for.
func (f *paymentFilter) forward(r *request.Request, h *rules.Hold, orderID string) refusal.Refusal {
	timeout := f.shop.Timeout()
	sendBy := time.Now().Add(rules.SendWindow(timeout))
	begun, refused := f.stock.BeginPayment(h, f.beforeStock, timeout)
	if refused.IsSet() {
		return refused.After(time.Second)
	}
	r.Trail.Stage, r.Trail.Hold, r.Trail.HeldBefore = metrics.ReachedLedger, h.ID, true
	observeWants(r, nil) // this is no new attempt, although stock_check may have taken it for one
	outcome, refused := f.forwardRepeat(r, begun, orderID, sendBy)
	mark := rules.PaymentMark{State: rules.PaymentSent}
	if outcome.To == rules.Released {
		mark = rules.PaymentMark{State: h.Payment, SendBy: h.SendBy}
	}
	var repeat *rules.RepeatState
	if f.beforeStock {
		repeat = new(f.afterRepeat(h, outcome))
	}
	f.stock.EndPayment(begun, mark, repeat)
	return refused
}

func (f *paymentFilter) Shadow(r *request.Request) chain.Verdict {
	p, refused := f.read(r)
	if refused.IsSet() || p.OrderID == nil {
		return chain.Verdict{Refused: refused}
	}
	h, refused := f.find(p)
	if refused.IsSet() {
		return chain.Verdict{Refused: refused}
	}
	way, refused := f.choose(r, &p, h)
	if refused.IsSet() || way != withNewHold {
		return chain.Verdict{Refused: refused, Skips: way == underHold}
	}
	if reason := f.stock.CheckAnother(p); reason != "" {
		return chain.Verdict{Refused: f.refuse(p, reason)}
	}
	return chain.Verdict{}
}
