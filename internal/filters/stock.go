package filters

import (
	"cmp"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/queue"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
	"github.com/stockgate/stockgate/upstream"
)

// stockFilter takes a hold, forwards the order, and settles the hold.
type stockFilter struct {
	saleOrder
	route string
	shop  *upstream.Pool
	judge *orders.Judge
	// queue is nil if orders are sent at once.
	queue   *queue.Queue
	tickets *queue.Tickets
	// repeating has the ids of the holds whose repeat this gateway is handling, so that a flood costs one lookup at a time.
	repeating *sync.Map
}

func newStock(route *config.Route, parts Parts) Filter {
	return &stockFilter{
		saleOrder: newSaleOrder(route, parts), route: route.Name, shop: parts.Upstream, repeating: new(sync.Map),
		judge: orders.NewJudge(route.Order, parts.Config.Sales, parts.Lookups, parts.Log), queue: parts.Queue, tickets: parts.Tickets,
	}
}

func (f *stockFilter) Check(r *request.Request) refusal.Refusal {
	var wants [usualLines]stock.Want
	attempt, refused := f.readWhole(r, wants[:0])
	if refused.IsSet() || len(attempt.Wants) == 0 {
		return refused
	}
	if f.queue != nil {
		return f.enqueue(r, attempt)
	}
	// Nothing would be sent, so the crowd must not take and release holds. A winner may still have its replay.
	if !f.shop.Healthy() && !f.keeper.MayBeRetry(attempt) {
		return f.refuse(r, attempt, cmp.Or(f.keeper.Check(attempt), refusal.Busy))
	}
	if refused = f.shed(r, attempt); refused.IsSet() {
		return refused
	}
	if attempt.OrderID, refused = f.nameOrder(r, attempt); refused.IsSet() {
		return refused
	}
	f.shop.ExpectOrder()
	grant, reason := f.keeper.Claim(attempt, f.route, f.shop.Timeout())
	f.shop.OrderCame()
	observeClaim(r, grant, reason)
	if f.passesAfterEnd(attempt, reason) {
		return refusal.None()
	}
	if reason != "" {
		return f.refuse(r, attempt, reason)
	}
	switch {
	case !grant.Replay:
		refused = f.send(r, grant)
	case f.judge.ForwardsRepeat(&grant.Hold):
		refused = f.repeat(r, &grant.Hold, string(attempt.OrderID))
	default:
		orders.Replay(&grant.Hold, r.HTTP)
	}
	if !refused.IsSet() {
		r.MarkAnswered()
	}
	return refused
}

// nameOrder gives the order id, where the shop has one before the order is placed.
func (f *stockFilter) nameOrder(r *request.Request, a stock.Attempt) ([]byte, refusal.Refusal) {
	if !f.judge.NeedsIDFirst() {
		return f.judge.KnownID(r), refusal.None()
	}
	// A loser must not cost a lookup.
	if reason := f.keeper.Check(a); reason != "" && !f.passesAfterEnd(a, reason) {
		return nil, f.refuse(r, a, reason)
	}
	id, refused := f.judge.LookUpID(r)
	if refused.IsSet() && f.keeper.MayBeRetry(a) {
		return nil, refusal.None() // a winner's cart may be gone, and its replay is still due
	}
	return id, refused
}

func (f *stockFilter) send(r *request.Request, grant *stock.Grant) refusal.Refusal {
	// The word stands as it is here if sending panics.
	word := rules.Move{To: rules.Unknown, Cause: rules.NoClearAnswer}
	defer func() { f.keeper.Settle(grant, word) }()

	if f.judge.NeedsIDFirst() && grant.Hold.OrderID == "" { // taken for a retry, which it is not
		word = rules.Move{To: rules.Released, Cause: rules.NeverSent}
		if _, refused := f.judge.LookUpID(r); refused.IsSet() {
			return refused
		}
		return refusal.New(refusal.Unavailable, "")
	}
	word, refused := f.forward(r, &grant.Hold, grant.Hold.OrderID, grant.SendBy)
	return refused
}

// repeat sends a winner's order again if it is still unpaid, and replays it otherwise.
// If the shop makes a second order of it, that order takes its own units and no further repeat is sent.
func (f *stockFilter) repeat(r *request.Request, h *rules.Hold, orderID string) refusal.Refusal {
	timeout := f.shop.Timeout()
	if h.RepeatAtShop(f.keeper.Now(), timeout) {
		return f.refuse(r, stock.Attempt{}, refusal.InProgress)
	}
	if _, busy := f.repeating.LoadOrStore(h.ID, nil); busy {
		return f.refuse(r, stock.Attempt{}, refusal.InProgress)
	}
	defer f.repeating.Delete(h.ID)
	if h.Repeat != rules.RepeatAllowed || !f.judge.IsStillPayable(h, orderID, f.keeper.Now()) {
		orders.Replay(h, r.HTTP)
		return refusal.None()
	}

	sendBy := time.Now().Add(timeout)
	begun, reason := f.keeper.BeginRepeat(h, timeout)
	if reason != "" {
		return f.refuse(r, stock.Attempt{}, reason)
	}
	word, refused := f.forward(r, begun, orderID, sendBy)
	if yes := word.To == rules.Unpaid || word.To == rules.Sold; yes && word.OrderID != "" && word.OrderID != h.OrderID {
		f.keeper.Adopt(h, word)
	}
	f.keeper.EndRepeat(begun, f.judge.AfterRepeat(h, word))
	return refused
}

func (f *stockFilter) forward(r *request.Request, h *rules.Hold, orderID string, by time.Time) (rules.Move, refusal.Refusal) {
	result, refused := f.shop.Send(r, upstream.Order{Hold: h.ID, SendBy: by, Allowed: func() bool { return f.keeper.MaySend(h) }})
	if result == upstream.NotSent {
		return rules.Move{To: rules.Released, Cause: rules.NeverSent}, refused
	}
	observeSending(r)
	sent := orders.Sent{Hold: h, OrderID: orderID}
	if result == upstream.Answered {
		sent.Response = &r.HTTP.Response
	}
	return f.judge.Classify(r, sent), refused
}
