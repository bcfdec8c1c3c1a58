package ledger

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// AddItems implements stock.Ledger.
func (l *Ledger) AddItems(ctx context.Context, items []rules.ItemID) error {
	for some := range slices.Chunk(items, 500) {
		var args []any
		for _, id := range some {
			args = append(args, id.Sale, id.SKU)
		}
		query := "INSERT INTO stockgate_items (sale, sku) VALUES (?,?)" + strings.Repeat(",(?,?)", len(some)-1) +
			" " + l.dialect.keepOld("sale")
		if _, err := l.db.ExecContext(ctx, l.dialect.bind(query), args...); err != nil {
			return err
		}
	}
	return nil
}

// Items implements stock.Ledger.
func (l *Ledger) Items(ctx context.Context, sales []string) ([]rules.Item, time.Time, error) {
	var now int64
	if err := l.db.QueryRowContext(ctx, "SELECT "+l.dialect.now).Scan(&now); err != nil || len(sales) == 0 {
		return nil, instant(now), err
	}
	items, err := collect(ctx, l.db, scanItem,
		l.dialect.bind("SELECT "+itemColumns+" FROM stockgate_items WHERE sale IN ("+marks(len(sales))+")"), arguments(sales)...)
	return items, instant(now), err
}

// Journal implements stock.Ledger.
func (l *Ledger) Journal(ctx context.Context, item rules.ItemID, after int64, limit int) ([]rules.Entry, error) {
	return collect(ctx, l.db, scanEntry,
		l.dialect.bind("SELECT "+entryColumns+" FROM stockgate_journal WHERE sale = ? AND sku = ? AND seq > ? ORDER BY seq LIMIT ?"),
		item.Sale, item.SKU, after, limit)
}
