package audit

import (
	"context"
	"fmt"
	"strings"

	"github.com/stockgate/stockgate/internal/ledger"
)

// BuyerLimit is a sale's per_buyer_total.
type BuyerLimit struct {
	Sale  string
	Units int
}

// describeLimits says how many buyers are over each limit. That is no disagreement: the limit may have been lowered
// since, and an order that the shop revives takes its units whatever the limit says.
func describeLimits(ctx context.Context, view *ledger.View, limits []BuyerLimit) (string, error) {
	var lines strings.Builder
	for _, limit := range limits {
		buyers, err := view.BuyersOver(ctx, limit.Sale, limit.Units)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&lines, "\nsale %q: buyers over the per_buyer_total of %d: %d", limit.Sale, limit.Units, buyers)
	}
	return lines.String(), nil
}
