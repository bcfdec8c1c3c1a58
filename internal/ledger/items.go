package ledger

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock"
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
			" " + l.dialect.OnConflictIgnore("sale")
		if _, err := l.db.ExecContext(ctx, l.dialect.Bind(query), args...); err != nil {
			return err
		}
	}
	return nil
}

// Items implements stock.Ledger.
func (l *Ledger) Items(ctx context.Context, sales []string) ([]rules.Item, time.Time, error) {
	var now int64
	if err := l.db.QueryRowContext(ctx, "SELECT "+l.dialect.Now).Scan(&now); err != nil || len(sales) == 0 {
		return nil, schema.Time(now), err
	}
	items, err := collect(ctx, l.db, schema.ScanItem,
		l.dialect.Bind("SELECT "+schema.ItemColumns+" FROM stockgate_items WHERE sale IN ("+dialect.Placeholders(len(sales))+")"), arguments(sales)...)
	return items, schema.Time(now), err
}

// Journal implements stock.Ledger.
func (l *Ledger) Journal(ctx context.Context, item rules.ItemID, after int64, limit int) ([]rules.Entry, error) {
	return collect(ctx, l.db, schema.ScanEntry,
		l.dialect.Bind("SELECT "+schema.EntryColumns+" FROM stockgate_journal WHERE sale = ? AND sku = ? AND seq > ? ORDER BY seq LIMIT ?"),
		item.Sale, item.SKU, after, limit)
}

// Unconfirmed counts the item's held units whose orders may not have reached the shop.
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

// Item reads one item. AddItems must have created its row.
func (l *Ledger) Item(ctx context.Context, id rules.ItemID) (rules.Item, error) {
	return schema.ScanItem(l.db.QueryRowContext(ctx, l.dialect.Bind("SELECT "+schema.ItemColumns+" FROM stockgate_items WHERE sale = ? AND sku = ?"), id.Sale, id.SKU))
}

// onSaleNotes starts the name of the note that each item on sale has. The note expires when the sale ends.
const onSaleNotes = "on sale "

func onSaleNote(id rules.ItemID) string { return onSaleNotes + strconv.Quote(id.Sale) + " " + id.SKU }

// RecordOnSale implements stock.Ledger.
func (l *Ledger) RecordOnSale(ctx context.Context, sale string, skus []string, until time.Time) error {
	var args []any
	for _, sku := range skus {
		args = append(args, onSaleNote(rules.ItemID{Sale: sale, SKU: sku}), until.UnixMilli())
	}
	_, err := l.changesRow(ctx, "INSERT INTO stockgate_board (name, value, expires_at) VALUES (?,'',?)"+
		strings.Repeat(",(?,'',?)", len(skus)-1)+" "+l.dialect.OnConflictUpdate("name", "expires_at"), args...)
	return err
}

// ItemsInUse implements stock.Ledger.
func (l *Ledger) ItemsInUse(ctx context.Context) ([]stock.ItemInUse, time.Time, error) {
	_, now, err := l.Items(ctx, nil)
	if err != nil {
		return nil, now, err
	}
	items, err := collect(ctx, l.db, schema.ScanItem, "SELECT "+schema.ItemColumns+" FROM stockgate_items WHERE held > 0 OR sold > 0 ORDER BY sale, sku")
	if err != nil || len(items) == 0 {
		return nil, now, err
	}
	notes, err := collect(ctx, l.db, schema.ScanText, l.dialect.Bind("SELECT name FROM stockgate_board WHERE name >= ? AND name < ? AND expires_at > ?"),
		onSaleNotes, onSaleNotes+"\U0010FFFF", now.UnixMilli())
	onSale := make(map[string]bool, len(notes))
	for _, name := range notes {
		onSale[name] = true
	}
	inUse := make([]stock.ItemInUse, len(items))
	for i, item := range items {
		inUse[i] = stock.ItemInUse{Item: item, OnSale: onSale[onSaleNote(item.ID)]}
	}
	return inUse, now, err
}
