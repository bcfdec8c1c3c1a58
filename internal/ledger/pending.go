package ledger

import (
	"context"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Unconfirmed counts the item's held units whose orders the shop is not known to have.
func (l *Ledger) Unconfirmed(ctx context.Context, item rules.ItemID) (units int, err error) {
	for _, q := range []HoldQuery{{State: rules.Queued}, {State: rules.Sending}, {State: rules.Unknown}, {State: rules.Unpaid, Cause: rules.Published}} {
		q.Sale, q.Limit = item.Sale, MaxPage
		for more := true; more; {
			page, err := l.Holds(ctx, q)
			if err != nil {
				return 0, err
			}
			for _, h := range page.Holds {
				for _, line := range h.Lines {
					if line.Item() == item {
						units += line.Quantity
					}
				}
			}
			q.Cursor, more = page.Next, page.Next != ""
		}
	}
	return units, nil
}

// LastDue is the time by which each of the sale's holds in a state is to be looked at. It is long past if none is.
func (l *Ledger) LastDue(ctx context.Context, sale string, state rules.State) (time.Time, error) {
	var last int64
	err := l.db.QueryRowContext(ctx, l.dialect.bind(
		"SELECT COALESCE(MAX(due_at), 0) FROM stockgate_holds WHERE state = ? AND due_at IS NOT NULL AND sale = ?"),
		string(state), sale).Scan(&last)
	return instant(last), err
}

// Item reads one item's row, which AddItems has made.
func (l *Ledger) Item(ctx context.Context, id rules.ItemID) (rules.Item, error) {
	return scanItem(l.db.QueryRowContext(ctx, l.dialect.bind("SELECT "+itemColumns+" FROM stockgate_items WHERE sale = ? AND sku = ?"), id.Sale, id.SKU))
}
