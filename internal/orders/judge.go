// Package orders decides what the shop's answers mean for a hold.
//
// Start with Sender, which sends an order through the route's breaker, and Judge, which classifies the reply. Settler
// applies what the shop, a broker's consumer or an operator reports later, and Policy holds the rules for that.
// Retention erases the buyers of finished sales.
//
// Package follow polls the shop for the status of orders, package reconcile compares the shop's counts with the
// ledger's, and package audit checks the ledger against itself.
package orders

import (
	"context"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/config/condition"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/shopreply"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Judge turns the shop's reply to an order into the move that settles its hold.
type Judge struct {
	order   *config.Order
	orderID *request.Source
	sales   map[string]*config.Sale
	lookups *lookup.Set
	log     *zap.Logger
}

// Sent is an order that was written to the shop.
type Sent struct {
	Hold *rules.Hold
	// OrderID is set if it was known beforehand.
	OrderID string
	// Response is nil if no whole reply came.
	Response *fasthttp.Response
	// ByForm means that a browser submitted the order, and may be shown the reply later.
	ByForm bool
}

// isFinal reports whether the shop itself has finished with the order. A 5xx is not final: it may come from a proxy
// that stopped waiting for the shop.
func (s Sent) isFinal() bool {
	return s.Response != nil && !s.Response.IsBodyStream() && s.Response.StatusCode() < fasthttp.StatusInternalServerError
}

// NewJudge builds the judge of a route's order.
func NewJudge(c *config.Order, sales map[string]*config.Sale, lookups *lookup.Set, log *zap.Logger) *Judge {
	return &Judge{order: c, orderID: request.NewSource(c.OrderID), sales: sales, lookups: lookups, log: log}
}

// Classify returns the move for an order that was sent. If the reply is unclear, the hold becomes unknown and keeps its
// units.
func (j *Judge) Classify(r *request.Request, s Sent) rules.Move {
	var reply *shopreply.Reply
	if s.Response != nil {
		reply = shopreply.New(s.Response)
	}
	outcome := rules.Move{To: rules.Unknown, Cause: rules.NoClearAnswer, OrderID: s.OrderID}
	if reply != nil {
		outcome.To = j.byReply(s.Hold, reply)
	}
	if outcome.OrderID == "" && outcome.To != rules.Released {
		outcome.OrderID = j.readID(r, reply)
	}
	if j.order.Outcome.Kind == config.ByOrderStatus && outcome.OrderID != "" {
		outcome.To = j.byOrderStatus(s, outcome.OrderID)
	} else if j.order.Outcome.Finds && s.isFinal() {
		outcome.To, outcome.OrderID = j.byFinding(s)
		outcome.FoundOrderID = outcome.OrderID != ""
	}

	yes := outcome.To == rules.Unpaid || outcome.To == rules.Sold
	switch {
	case yes:
		outcome.Cause = rules.ShopSaidYes
	case outcome.To == rules.Released:
		outcome.Cause = rules.ShopSaidNo
	}
	// The reply is stored for replay after a yes, and after an unknown outcome, which may become a yes later. It is not
	// stored if it came from a proxy and only the order's status showed the yes.
	proxied := s.Response == nil || (!s.isFinal() && j.order.Outcome.Kind == config.ByOrderStatus)
	// A no is stored if the buyer may have no other way to learn why: with a ticket, or after a double click.
	shown := (j.order.Queue != nil || s.ByForm) && outcome.To == rules.Released && s.Response != nil
	if (yes && !proxied) || (outcome.To == rules.Unknown && s.isFinal()) || shown {
		outcome.Reply = encodeReply(s.Response, s.ByForm)
	}
	if outcome.To != rules.Released || outcome.OrderID != "" { // otherwise there is no order to follow
		outcome.LookAgain = FirstCheck(j.ordersOf(s.Hold), outcome.To)
	}
	return outcome
}

// ForPayment adapts the move that settles a hold which a payment took. Its order exists even if the payment failed, so
// it is still followed, but the status unpaid must not give it units. No repeat will ask for the reply.
func (j *Judge) ForPayment(h *rules.Hold, outcome rules.Move) rules.Move {
	if outcome.To == rules.Released {
		outcome.LookAgain = FirstCheck(j.ordersOf(h), rules.Released)
	}
	if outcome.Cause == rules.ShopSaidNo {
		outcome.Cause = rules.PaymentFailed
	}
	outcome.Reply = nil
	return outcome
}

// ordersOf is nil if nobody follows the hold's order.
func (j *Judge) ordersOf(h *rules.Hold) *config.Orders {
	if sale := j.sales[h.Sale]; sale != nil {
		return sale.Orders
	}
	return nil
}

// placed is the state that a yes leads to.
func (j *Judge) placed(h *rules.Hold) rules.State {
	if j.ordersOf(h) != nil {
		return rules.Unpaid
	}
	return rules.Sold
}

func (j *Judge) byReply(h *rules.Hold, reply *shopreply.Reply) rules.State {
	var yes, no bool
	switch j.order.Outcome.Kind {
	case config.ByHTTPStatus:
		yes, no = reply.Status()/100 == 2, reply.Status()/100 == 4
	case config.ByConditions:
		yes, no = j.test(h, reply)
	case config.ByOrderStatus:
	}
	switch {
	case yes == no:
		return rules.Unknown
	case yes:
		return j.placed(h)
	}
	return rules.Released
}

func (j *Judge) test(h *rules.Hold, reply *shopreply.Reply) (yes, no bool) {
	subject := &condition.Subject{Reply: reply}
	yes, err := j.order.Outcome.Succeeded.Test(subject)
	if err == nil {
		no, err = j.order.Outcome.Failed.Test(subject)
	}
	if err != nil || yes == no {
		j.log.Warn("the outcome's conditions do not decide this reply, so its units stay held", zap.String("hold", h.ID),
			zap.Int("status", reply.Status()), zap.Bool("succeeded", yes), zap.Bool("failed", no), zap.Error(err))
		return false, false
	}
	return yes, no
}

func (j *Judge) byOrderStatus(s Sent, orderID string) rules.State {
	// The lookup has its own timeout, and the answer matters even if the buyer has left.
	answer, err := NewStatusReader(j.ordersOf(s.Hold), j.lookups).Read(context.Background(), s.Hold, orderID)
	switch {
	case err != nil:
		j.log.Warn("an order's status could not be read, so its units stay held", zap.String("hold", s.Hold.ID), zap.Error(err))
	case answer.Kind == Unpaid:
		return rules.Unpaid
	case answer.Kind == Paid:
		return rules.Sold
	case (answer.Kind == NotPlaced || answer.Kind == Closed) && s.isFinal():
		return rules.Released
	}
	return rules.Unknown
}

// byFinding searches for the order of a reply that names none, such as a declined payment that leaves its order open.
// If there are several, package follow chooses later, because that needs the ledger.
func (j *Judge) byFinding(s Sent) (_ rules.State, orderID string) {
	ids, err := j.lookups.Values(context.Background(), j.ordersOf(s.Hold).Find, HoldParams(s.Hold, ""))
	switch {
	case err != nil:
		j.log.Warn("an order could not be searched for, so its units stay held", zap.String("hold", s.Hold.ID), zap.Error(err))
	case len(ids) == 0:
		return rules.Released, ""
	case len(ids) == 1 && ids[0] != "" && rules.Storable(ids[0]):
		return j.byOrderStatus(s, ids[0]), ids[0]
	}
	return rules.Unknown, ""
}

// NeedsIDFirst reports whether LookUpID must succeed before the order is sent. That is so when only the order's status
// can settle it, because placing the order may remove the cart that has its id.
func (j *Judge) NeedsIDFirst() bool {
	return j.order.Outcome.Kind == config.ByOrderStatus && j.order.LooksUpID()
}

// KnownID gives the order id if a lookup that has already run has it.
func (j *Judge) KnownID(r *request.Request) []byte {
	if j.order.LooksUpID() {
		if id, ok := j.orderID.Known(r); ok {
			return id
		}
	}
	return nil
}

// LookUpID gives the order id or a refusal.
func (j *Judge) LookUpID(r *request.Request) ([]byte, refusal.Refusal) {
	id, ok, refused := j.orderID.Read(r)
	if !refused.IsSet() && !ok {
		refused = r.BlameLookups(refusal.New(refusal.BadRequest, "The shop has no order to place for this request.").As(refusal.EmptyCart))
	}
	if refused.IsSet() {
		return nil, refused
	}
	return id, refusal.None()
}

// readID gives the id of an order that has been sent, or "". Reply is nil if none came.
func (j *Judge) readID(r *request.Request, reply *shopreply.Reply) string {
	var id []byte
	if j.order.LooksUpID() {
		id, _ = j.LookUpID(r)
	} else if reply != nil {
		id, _ = reply.ReadID(j.orderID)
	}
	return string(id)
}

// ForwardsRepeat reports whether a repeat of the hold's order may go to the shop, instead of being replayed.
func (j *Judge) ForwardsRepeat(h *rules.Hold) bool {
	return j.order.OnRepeat == config.ForwardRepeat && j.ordersOf(h).HasStatus() &&
		h.State == rules.Unpaid && h.OrderID != "" && h.Repeat != rules.RepeatForbidden
}

// IsStillPayable asks the shop whether a repeat would pay for the hold's own order.
// OrderID is the id that the repeat will have, if that is known beforehand.
func (j *Judge) IsStillPayable(h *rules.Hold, orderID string, now time.Time) bool {
	c := j.ordersOf(h)
	if orderID != h.OrderID && (orderID != "" || j.NeedsIDFirst()) {
		return false
	}
	// A repeat cancels any check of the hold that is running, so a stream of repeats could delay the expiry for ever.
	if (Policy{c}).Expired(h, now) && c.OnExpiry != config.WaitOnExpiry {
		return false
	}
	answer, err := NewStatusReader(c, j.lookups).Read(context.Background(), h, h.OrderID)
	if err != nil {
		j.log.Warn("an order's status could not be read, so its repeat is replayed", zap.String("hold", h.ID), zap.Error(err))
	}
	return answer.Kind == Unpaid
}

// AfterRepeat decides whether another repeat may follow the one that had this outcome. It may only if the shop clearly
// made no second order.
func (j *Judge) AfterRepeat(h *rules.Hold, outcome rules.Move) rules.RepeatState {
	sameOrder := outcome.OrderID == h.OrderID && outcome.To != rules.Unknown
	noOrder := outcome.OrderID == "" && outcome.To == rules.Released
	if sameOrder || noOrder {
		return rules.RepeatAllowed
	}
	j.log.Warn("the shop may have made a second order of a repeat, so further repeats of this hold are replayed",
		zap.String("hold", h.ID), zap.String("order_id", h.OrderID), zap.String("repeat_order_id", outcome.OrderID))
	return rules.RepeatForbidden
}
