package main

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// ourWays call the gateway's keeper of stock, as the other ways call their stores. It does more for a winner than they:
// one commit for the hold and another to settle it, each with a journal entry.
func ourWays(newDatabase func(context.Context) (string, error)) []way {
	return []way{{name: "Stockgate on PostgreSQL, held and then settled", durable: true, open: func(ctx context.Context, units int) (*till, error) {
		url, err := newDatabase(ctx)
		if err != nil {
			return nil, err
		}
		return openKeeper(ctx, url, units)
	}}}
}

func openKeeper(ctx context.Context, url string, units int) (*till, error) {
	l, err := ledger.Open(url)
	if err != nil {
		return nil, err
	}
	keeper := stock.New(l, nil, zap.NewNop())
	if err := keeper.Start(ctx, []stock.Sale{{Name: "bench", PerBuyer: 1, Items: []stock.Offer{{SKU: "1001", Total: units}}}}); err != nil {
		l.Close()
		return nil, err
	}
	wants := []stock.Want{{Cache: keeper.Cache(rules.ItemID{Sale: "bench", SKU: "1001"}), Quantity: 1}}
	return &till{
		buy: func(_ context.Context, buyer string) (bool, error) {
			grant, reason := keeper.Claim(stock.Attempt{Buyer: []byte(buyer), Wants: wants}, "order", time.Minute)
			switch reason {
			case "":
				keeper.Settle(grant, rules.Move{To: rules.Sold, Cause: rules.ShopSaidYes, OrderID: "o-" + buyer})
				return true, nil
			case refusal.SoldOut, refusal.BuyerLimit:
				return false, nil
			}
			return false, fmt.Errorf("a buyer was refused with %s", reason)
		},
		recorded: func(ctx context.Context) (int, error) {
			report, err := keeper.Report(ctx, "bench")
			return report.Items["1001"].Held + report.Items["1001"].Sold, err
		},
		close: func() { keeper.Close(); l.Close() },
	}, nil
}
