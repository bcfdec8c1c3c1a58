package filters

import (
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

// stockCheck refuses from memory what the stock filter would refuse, and takes nothing.
type stockCheck struct {
	saleOrder
}

func newStockCheck(route *config.Route, parts Parts) Filter {
	return &stockCheck{newSaleOrder(route, parts)}
}

func (f *stockCheck) Check(r *request.Request) refusal.Refusal {
	var wants [usualLines]stock.Want
	attempt, refused := f.read(r, wants[:0])
	if refused.IsSet() {
		return refused
	}
	if len(attempt.Wants) == 0 {
		r.SkipFilters() // the later filters are for the sale
		return refusal.None()
	}
	if reason := f.keeper.Check(attempt); reason != "" && !f.passesAfterEnd(attempt, reason) {
		return f.refuse(r, attempt, reason)
	}
	return refusal.None()
}
