// Package stock has the three filters that guard a sale. The filter stock takes a hold for an order, sends or queues the
// order, and settles the hold. The filter stock_check only refuses early what stock would refuse. The filter payment,
// in payment.go, lets an order be paid only under a live hold.
//
// Start with filter.Serve. forms.go recognizes a form that a browser submits again, and follow.go answers it.
// The holds themselves are decided in internal/stock.
//
// It takes internal types, so other programs cannot use it, and its names are not promised.
package stock

import (
	"cmp"
	"sync"
	"time"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/queue"
	"github.com/stockgate/stockgate/internal/queue/ticket"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
	"github.com/stockgate/stockgate/upstream"
)

// filter takes a hold, forwards the order, and settles the hold.
type filter struct {
	saleOrder
	shop  *upstream.Pool
	judge *orders.Judge
	pages *page.Layout
	// sender sends winners through the breaker.
	sender *orders.Sender
	// queue is nil if orders are sent at once.
	queue   *queue.Queue
	tickets *queue.Tickets
	// repeating has the ids of the holds whose repeat this gateway is handling, so that a flood costs one lookup at a time.
	repeating *sync.Map
	followers *followers
	reader    *ticket.Reader
}

func newFilter(route *config.Route, parts *chain.Parts, sender *orders.Sender, queues *queues) *filter {
	return &filter{
		saleOrder: newSaleOrder(route, parts), shop: sender.Pool, sender: sender, pages: parts.Pages,
		repeating: chain.Keep(parts.Kept, "repeats "+route.Name, func() *sync.Map { return new(sync.Map) }),
		followers: chain.Keep(parts.Kept, "followers "+route.Name, newFollowers), reader: queues.reader,
		judge: sender.Judge, queue: queues.byRoute[route.Name], tickets: queues.tickets,
	}
}

func (f *filter) Serve(r *request.Request, next chain.Next) refusal.Refusal {
	var wants [usualLines]stock.Want
	attempt, refused := f.readWhole(r, wants[:0])
	switch {
	case r.Form.RepeatOf != "":
		return f.followID(r, r.Form.RepeatOf)
	case refused.IsSet():
		return refused
	case len(attempt.Wants) == 0:
		return next.Serve(r)
	case f.queue != nil:
		return f.enqueue(r, attempt, next)
	}
	return f.claim(r, attempt, next)
}

// claim takes a hold for a request that is sent at once, or answers it from an earlier hold.
func (f *filter) claim(r *request.Request, attempt stock.Attempt, next chain.Next) (refused refusal.Refusal) {
	// Nothing would be sent, so the crowd must not take and release holds. A winner may still have its replay.
	if f.sender.Refuses(attempt) && !f.stock.MayBeRetry(attempt) {
		return f.refuse(attempt, cmp.Or(f.stock.Check(attempt), refusal.Busy))
	}
	if refused = f.shed(attempt); refused.IsSet() {
		return refused
	}
	if attempt.OrderID, refused = f.nameOrder(r, attempt); refused.IsSet() {
		return refused
	}
	f.shop.ExpectOrder()
	grant, reason := f.stock.Claim(attempt, f.route.Name, f.shop.Timeout())
	f.shop.EndExpectedOrder()
	observeClaim(r, grant, reason)
	if f.passesAfterEnd(attempt, reason) {
		return next.Serve(r)
	}
	if f.isFormRepeat(r, attempt, grant) {
		return f.follow(r, &grant.Hold)
	}
	if reason != "" {
		return f.refuseClaim(attempt, grant, reason)
	}
	switch {
	case !grant.Replay:
		refused = f.send(r, grant)
	case f.judge.ForwardsRepeat(&grant.Hold):
		refused = f.repeat(r, &grant.Hold, string(attempt.OrderID))
	default:
		orders.Replay(&grant.Hold, r.HTTP)
	}
	return refused
}

// nameOrder gives the order id, where the shop has one before the order is placed.
func (f *filter) nameOrder(r *request.Request, a stock.Attempt) ([]byte, refusal.Refusal) {
	if a.Pays {
		return a.OrderID, refusal.None()
	}
	if !f.judge.NeedsIDFirst() {
		return f.judge.KnownID(r), refusal.None()
	}
	// A loser must not cost a lookup.
	if reason := f.stock.Check(a); reason != "" && !f.passesAfterEnd(a, reason) {
		return nil, f.refuse(a, reason)
	}
	id, refused := f.judge.LookUpID(r)
	if refused.IsSet() && f.stock.MayBeRetry(a) {
		return nil, refusal.None() // a winner's cart may be gone, and its replay is still due
	}
	return id, refused
}

func (f *filter) send(r *request.Request, grant *stock.Grant) refusal.Refusal {
	// If sending panics, the hold is settled as unknown.
	outcome := rules.Move{To: rules.Unknown, Cause: rules.NoClearAnswer}
	defer func() { f.stock.Settle(grant, outcome) }()

	if f.judge.NeedsIDFirst() && grant.Hold.OrderID == "" { // the order looked like a retry, so its id was not looked up
		outcome = rules.Move{To: rules.Released, Cause: rules.NeverSent}
		if _, refused := f.judge.LookUpID(r); refused.IsSet() {
			return refused
		}
		return refusal.Failed("the order looked like a retry but was new, so it had no order id; the next try looks one up")
	}
	outcome, refused := f.sender.Send(r, nil, grant)
	if outcome.Cause != rules.NeverSent {
		observeSending(r)
	}
	if grant.Hold.Payment != rules.NoPayment {
		outcome = f.judge.ForPayment(&grant.Hold, outcome)
	}
	if outcome.To != rules.Released {
		f.forms.giveReceipt(r, grant.Hold.ID)
	}
	return refused
}

// repeat sends a winner's order again if it is still unpaid, and replays it otherwise.
// If the shop makes a second order of it, that order takes its own units and no further repeat is sent.
func (f *filter) repeat(r *request.Request, h *rules.Hold, orderID string) refusal.Refusal {
	timeout := f.shop.Timeout()
	if h.IsBusy(f.stock.Now(), timeout) {
		return f.refuse(stock.Attempt{}, refusal.InProgress)
	}
	if _, busy := f.repeating.LoadOrStore(h.ID, nil); busy {
		return f.refuse(stock.Attempt{}, refusal.InProgress)
	}
	defer f.repeating.Delete(h.ID)
	if h.Repeat != rules.RepeatAllowed || !f.judge.IsStillPayable(h, orderID, f.stock.Now()) {
		orders.Replay(h, r.HTTP)
		return refusal.None()
	}

	sendBy := time.Now().Add(timeout)
	begun, refused := f.stock.BeginRepeat(h, timeout)
	if refused.IsSet() {
		return refused.After(time.Second)
	}
	outcome, refused := f.forwardRepeat(r, begun, orderID, sendBy)
	f.stock.EndRepeat(begun, f.afterRepeat(h, outcome))
	return refused
}

// afterRepeat gives a hold to a second order, if the shop made one, and says whether another repeat may follow.
func (f *filter) afterRepeat(h *rules.Hold, outcome rules.Move) rules.RepeatState {
	if yes := outcome.To == rules.Unpaid || outcome.To == rules.Sold; yes && outcome.OrderID != "" && outcome.OrderID != h.OrderID {
		f.stock.Adopt(h, outcome)
	}
	return f.judge.AfterRepeat(h, outcome)
}

// forwardRepeat goes past the breaker, because the order has its units already and its buyer wants to pay.
func (f *filter) forwardRepeat(r *request.Request, h *rules.Hold, orderID string, by time.Time) (rules.Move, refusal.Refusal) {
	result, refused := f.shop.Send(r, upstream.Order{Hold: h.ID, SendBy: by, Allowed: func() bool { return f.stock.MaySend(h) }})
	if result == upstream.NotSent {
		return rules.Move{To: rules.Released, Cause: rules.NeverSent}, refused
	}
	sent := orders.Sent{Hold: h, OrderID: orderID}
	if result == upstream.Answered {
		sent.Response = &r.HTTP.Response
	}
	return f.judge.Classify(r, sent), refused
}

func (f *filter) Shadow(r *request.Request) chain.Verdict {
	var wants [usualLines]stock.Want
	attempt, refused := f.readWhole(r, wants[:0])
	if refused.IsSet() || len(attempt.Wants) == 0 {
		return chain.Verdict{Refused: refused}
	}
	if reason := f.stock.Check(attempt); reason != "" && !f.passesAfterEnd(attempt, reason) {
		return chain.Verdict{Refused: f.refuse(attempt, reason)}
	}
	return chain.Verdict{}
}

// observeWants notes the items that the request asks for, for the sale's report.
func observeWants(r *request.Request, wants []stock.Want) {
	r.Trail.Asked = r.Trail.Asked[:0] // several filters may read one order
	for _, w := range wants {
		r.Trail.Asked = append(r.Trail.Asked, w.Cache.Demand())
	}
}

// observeClaim notes the ledger's answer. The grant is nil if the claim did not get there.
func observeClaim(r *request.Request, grant *stock.Grant, reason refusal.Reason) {
	if grant == nil {
		return
	}
	r.Trail.Stage = metrics.ReachedLedger
	if reason != "" {
		return
	}
	r.Trail.Hold, r.Trail.Replayed = grant.Hold.ID, grant.Replay
	if !grant.Replay {
		r.Trail.Stage = metrics.Held
	}
}

// observeSending notes that the shop may have the order.
func observeSending(r *request.Request) {
	if r.Trail.Stage == metrics.Held {
		r.Trail.Stage = metrics.Sent
	}
}
