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
// route's sales. It does not read the buyer.
func (o *OrderReader) IsFor(r *request.Request, sale string) (bool, refusal.Refusal) {
	lines, refused := o.order.Lines(r)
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
	if refused.IsSet() {
		return nil, refused
	}
	if len(attempt.Wants) > 0 {
		if reason := o.stock.Check(attempt); reason != "" && !o.passesAfterEnd(attempt, reason) {
			return nil, o.refuse(attempt, reason)
		}
	}
	return r.Buyer()
}
