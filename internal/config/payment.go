package config

import (
	"github.com/stockgate/stockgate/internal/config/decode"
)

// Payment lets a request pay for an order only while the order has a live hold.
type Payment struct {
	// OrderID is read from the request. Required.
	OrderID Sources `yaml:"order_id" required:"path:id" min:"1" max:"16"`
}

func (p *Payment) Check(at *decode.Place, _ *Config) { p.OrderID.checkNoLine(at.Key("order_id")) }

// checkPayment is for the route's filter at an index. The route has an order.
func (r *Route) checkPayment(route *decode.Place, index int, c *Config) {
	at, order := route.Key("filters").Index(index), route.Key("order")
	r.checkReadable(route, at, "the order id", r.Filters[index].Payment.OrderID)
	if r.Order == nil {
		return
	}
	beforeStock := r.Has(StockFilter)
	switch {
	case r.Order.Queue != nil:
		at.Errorf("a payment cannot wait in a queue; remove queue, or give the payment a route of its own")
	case beforeStock && order.Key("order_id").Missing():
		at.Errorf("before stock, it could not tell a second order from the first; add order_id to the route's order, such as json:order_id")
	case !beforeStock && index < len(r.Filters)-1:
		at.Errorf("payment sends the request, so it must be last on a route without stock; move it to the end")
	}
	for _, key := range []string{"order_id", "idempotency_key", "on_repeat"} {
		if !beforeStock && order.Key(key).Given {
			order.Key(key).Warnf("has no effect, since payment knows an order by its own order_id; remove it")
		}
	}
	for _, name := range r.Order.Sale {
		switch sale := c.Sales[name]; {
		case sale == nil:
		case beforeStock && !sale.Orders.HasStatus():
			at.Errorf("before stock, it must ask whether the order is still unpaid; add orders: {status: lookup:NAME.FIELD} to sale %s", decode.Quote(name))
		case sale.Orders == nil:
			at.Warnf("sale %s has no orders, so a payment that is only begun counts as sold, and its units never come back; add orders to it", decode.Quote(name))
		}
	}
}
