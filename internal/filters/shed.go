package filters

import (
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

// shed turns an order away before it takes a hold, if the ledger or the shop could not get to it in time.
func (o *saleOrder) shed(r *request.Request, a stock.Attempt) refusal.Refusal {
	var cause refusal.Overload
	switch {
	case o.keeper.Sheds():
		cause = refusal.LedgerFull
	case o.slots != nil && o.slots.ShedsOrders():
		cause = refusal.UpstreamFull
	default:
		return refusal.None()
	}
	// A winner's retry goes first, and a loser had better hear why than be told to try again.
	if o.keeper.MayBeRetry(a) || o.keeper.Check(a) != "" {
		return refusal.None()
	}
	return refusal.Shed(cause)
}
