// Package orders keeps holds in step with the shop's orders, from the first reply until they are paid or closed.
//
// It does not know how an order wins its hold or is sent. Start with Judge, which reads the reply. Follower then asks
// the shop, Settler takes the word of the shop or an operator, and Reconciler compares the two counts.
package orders

import (
	"context"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/config/condition"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Judge turns the shop's reply to an order into the sender's word on its hold.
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
}

// whole reports whether the shop itself has finished with the order. A 5xx may be a proxy's, which gave up on it.
func (s Sent) whole() bool {
	return s.Response != nil && !s.Response.IsBodyStream() && s.Response.StatusCode() < fasthttp.StatusInternalServerError
}

// NewJudge builds the judge of a route's order.
func NewJudge(c *config.Order, sales map[string]*config.Sale, lookups *lookup.Set, log *zap.Logger) *Judge {
	return &Judge{order: c, orderID: request.NewReplySource(c.OrderID), sales: sales, lookups: lookups, log: log}
}

// Classify judges an order. Anything unclear keeps the units held.
func (j *Judge) Classify(r *request.Request, s Sent) rules.Move {
	var reply *request.Reply
	if s.Response != nil {
		reply = request.NewReply(s.Response)
	}
	word := rules.Move{To: rules.Unknown, Cause: rules.NoClearAnswer, OrderID: s.OrderID}
	if reply != nil {
		word.To = j.byReply(s.Hold, reply)
	}
	if word.OrderID == "" && word.To != rules.Released {
		word.OrderID = j.readID(r, reply)
	}
	if j.order.Outcome.Kind == config.ByOrderStatus && word.OrderID != "" {
		word.To = j.byOrderStatus(s, word.OrderID)
	}

	yes := word.To == rules.Unpaid || word.To == rules.Sold
	switch {
	case yes:
		word.Cause = rules.ShopSaidYes
	case word.To == rules.Released:
		word.Cause = rules.ShopSaidNo
	}
	// A doubt may yet turn into a yes. What a proxy said of a yes is not worth replaying.
	proxied := s.Response == nil || (!s.whole() && j.order.Outcome.Kind == config.ByOrderStatus)
	// A ticket shows a no as well, since the buyer has no other way to hear why.
	shown := j.order.Queue != nil && word.To == rules.Released && s.Response != nil
	if (yes && !proxied) || (word.To == rules.Unknown && s.whole()) || shown {
		word.Reply = keep(s.Response)
	}
	if word.To != rules.Released || word.OrderID != "" { // or there is no order to watch
		word.LookAgain = FirstLook(j.ordersOf(s.Hold), word.To)
	}
	return word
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

func (j *Judge) byReply(h *rules.Hold, reply *request.Reply) rules.State {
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

func (j *Judge) test(h *rules.Hold, reply *request.Reply) (yes, no bool) {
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
	standing, err := newStatuses(j.ordersOf(s.Hold), j.lookups).ask(context.Background(), s.Hold, orderID)
	switch {
	case err != nil:
		j.log.Warn("an order's status could not be read, so its units stay held", zap.String("hold", s.Hold.ID), zap.Error(err))
	case standing.Kind == Unpaid:
		return rules.Unpaid
	case standing.Kind == Paid:
		return rules.Sold
	case (standing.Kind == NotPlaced || standing.Kind == Closed) && s.whole():
		return rules.Released
	}
	return rules.Unknown
}
