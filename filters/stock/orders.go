package stock

import (
	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

// OrderReader lets another filter of a route read an order as the filter stock will.
type OrderReader struct{ saleOrder }

// NewOrderReader returns nil for a route that has no order.
func NewOrderReader(route *config.Route, parts *chain.Parts) *OrderReader {
	if route.Order == nil {
		return nil
	}
	return &OrderReader{newSaleOrder(route, parts)}
}

// IsFor reports whether the order has an item of the sale, unless that sale has ended. An empty name stands for any of the
// route's sales. It does not read the buyer of a new order. A form's repeat is for no sale, since it never reaches the shop.
func (o *OrderReader) IsFor(r *request.Request, sale string) (bool, refusal.Refusal) {
	lines, refused := o.order.Lines(r)
	if refused.IsSet() && r.Form.RepeatOf == "" {
		_, _ = o.read(r, nil) // the cart may be empty because this form has been ordered already
	}
	if r.Form.RepeatOf != "" {
		return false, refusal.None()
	}
	now := o.stock.Now()
	for _, line := range lines {
		caches := o.caches[string(line.SKU)]
		if caches == nil {
			continue
		}
		cache, over := stock.Current(caches, now)
		if (sale == "" || cache.Sale() == sale) && (!over || !o.stock.SurelyEnded(caches, now)) {
			return true, refusal.None()
		}
	}
	return false, refused
}

// Claimant returns the buyer of a sale order, or else the refusal that the filter stock would give from memory.
func (o *OrderReader) Claimant(r *request.Request) ([]byte, refusal.Refusal) {
	var wants [usualLines]stock.Want
	attempt, refused := o.readWhole(r, wants[:0])
	switch {
	case r.Form.RepeatOf != "": // the filter stock answers it
	case refused.IsSet():
		return nil, refused
	case len(attempt.Wants) > 0:
		if reason := o.stock.Check(attempt); reason != "" && !o.passesAfterEnd(attempt, reason) {
			return nil, o.refuse(attempt, reason)
		}
	}
	return r.Buyer()
}
