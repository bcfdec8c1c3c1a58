package filters

import (
	"cmp"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/queue"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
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

func (f *stockFilter) Check(r *request.Request) *request.Refusal {
	var wants [usualLines]stock.Want
	attempt, refusal := f.readWhole(r, wants[:0])
	if refusal != nil || len(attempt.Wants) == 0 {
		return refusal
	}
	if f.queue != nil {
		return f.enqueue(r, attempt)
	}
	// Nothing would be sent, so the crowd must not take and release holds. A winner may still have its replay.
	if !f.shop.Healthy() && !f.keeper.Holds(attempt) {
		return f.refuse(r, attempt, cmp.Or(f.keeper.Check(attempt), stock.Busy))
	}
	if refusal = f.shed(r, attempt); refusal != nil {
		return refusal
	}
	if attempt.OrderID, refusal = f.nameOrder(r, attempt); refusal != nil {
		return refusal
	}
	f.shop.ExpectOrder()
	grant, reason := f.keeper.Claim(attempt, f.route, f.shop.Timeout())
	f.shop.OrderCame()
	observeClaim(r, grant, reason)
	if f.passesAfterEnd(attempt, reason) {
		return nil
	}
	if reason != "" {
		return f.refuse(r, attempt, reason)
	}
	switch {
	case !grant.Replay:
		refusal = f.send(r, grant)
	case f.judge.ForwardsRepeat(&grant.Hold):
		refusal = f.repeat(r, &grant.Hold, string(attempt.OrderID))
	default:
		orders.Replay(&grant.Hold, r.HTTP)
	}
	if refusal == nil {
		r.MarkAnswered()
	}
	return refusal
}

// nameOrder gives the order id, where the shop has one before the order is placed.
func (f *stockFilter) nameOrder(r *request.Request, a stock.Attempt) ([]byte, *request.Refusal) {
	if !f.judge.NeedsIDFirst() {
		return f.judge.KnownID(r), nil
	}
	// A loser must not cost a lookup.
	if reason := f.keeper.Check(a); reason != "" && !f.passesAfterEnd(a, reason) {
		return nil, f.refuse(r, a, reason)
	}
	id, refusal := f.judge.LookUpID(r)
	if refusal != nil && f.keeper.Holds(a) {
		return nil, nil // a winner's cart may be gone, and its replay is still due
	}
	return id, refusal
}

func (f *stockFilter) send(r *request.Request, grant *stock.Grant) *request.Refusal {
	// The word stands as it is here if sending panics.
	word := stock.Move{To: stock.Unknown, Cause: stock.NoClearAnswer}
	defer func() { f.keeper.Settle(grant, word) }()

	if f.judge.NeedsIDFirst() && grant.Hold.OrderID == "" { // taken for a retry, which it is not
		word = stock.Move{To: stock.Released, Cause: stock.NeverSent}
		if _, refusal := f.judge.LookUpID(r); refusal != nil {
			return refusal
		}
		return r.Refuse(request.Unavailable, "")
	}
	word, refusal := f.forward(r, &grant.Hold, grant.Hold.OrderID, grant.SendBy)
	return refusal
}

// repeat sends a winner's order again if it is still unpaid, and replays it otherwise.
// If the shop makes a second order of it, that order takes its own units and no further repeat is sent.
func (f *stockFilter) repeat(r *request.Request, h *stock.Hold, orderID string) *request.Refusal {
	timeout := f.shop.Timeout()
	if h.RepeatAtShop(f.keeper.Now(), timeout) {
		return f.refuse(r, stock.Attempt{}, stock.InProgress)
	}
	if _, busy := f.repeating.LoadOrStore(h.ID, nil); busy {
		return f.refuse(r, stock.Attempt{}, stock.InProgress)
	}
	defer f.repeating.Delete(h.ID)
	if h.Repeat != stock.RepeatAllowed || !f.judge.IsStillPayable(h, orderID, f.keeper.Now()) {
		orders.Replay(h, r.HTTP)
		return nil
	}

	sendBy := time.Now().Add(timeout)
	begun, reason := f.keeper.BeginRepeat(h, timeout)
	if reason != "" {
		return f.refuse(r, stock.Attempt{}, reason)
	}
	word, refusal := f.forward(r, begun, orderID, sendBy)
	if yes := word.To == stock.Unpaid || word.To == stock.Sold; yes && word.OrderID != "" && word.OrderID != h.OrderID {
		f.keeper.Adopt(h, word)
	}
	f.keeper.EndRepeat(begun, f.judge.AfterRepeat(h, word))
	return refusal
}

func (f *stockFilter) forward(r *request.Request, h *stock.Hold, orderID string, by time.Time) (stock.Move, *request.Refusal) {
	result, refusal := f.shop.Send(r, upstream.Order{Hold: h.ID, SendBy: by, Allowed: func() bool { return f.keeper.MaySend(h) }})
	if result == upstream.NotSent {
		return stock.Move{To: stock.Released, Cause: stock.NeverSent}, refusal
	}
	observeSending(r)
	sent := orders.Sent{Hold: h, OrderID: orderID}
	if result == upstream.Answered {
		sent.Response = &r.HTTP.Response
	} else {
		refusal = new(*refusal) // a request has room for one refusal, and a failed lookup would take it
	}
	return f.judge.Word(r, sent), refusal
}
