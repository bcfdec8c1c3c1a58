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

// Journal returns an item's entries after a sequence number, in order.
func (l *Ledger) Journal(ctx context.Context, item rules.ItemID, after int64, limit int) ([]rules.Entry, error) {
	return collect(ctx, l.db, schema.ScanEntry,
		l.dialect.Bind("SELECT "+schema.EntryColumns+" FROM stockgate_journal WHERE sale = ? AND sku = ? AND seq > ? ORDER BY seq LIMIT ?"),
		item.Sale, item.SKU, after, limit)
}

// Unconfirmed counts the item's held units whose orders may not have reached the shop. In some shops, only a
// finished payment makes the order.
func (l *Ledger) Unconfirmed(ctx context.Context, item rules.ItemID) (units int, err error) {
	for _, q := range []HoldQuery{
		{State: rules.Queued}, {State: rules.Sending}, {State: rules.Unknown},
		{State: rules.Unpaid, Cause: rules.Published}, {State: rules.Unpaid, HasPayment: true},
	} {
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
func (l *Ledger) RecordOnSale(ctx context.Context, items []stock.OnSale) error {
	var args []any
	for _, item := range items {
		args = append(args, onSaleNote(item.ID), item.Until.UnixMilli())
	}
	_, err := l.changesRow(ctx, "INSERT INTO stockgate_board (name, value, expires_at) VALUES (?,'',?)"+
		strings.Repeat(",(?,'',?)", len(items)-1)+" "+l.dialect.OnConflictUpdate("name", "expires_at"), args...)
	return err
}

// ItemsInUse implements stock.Ledger.
func (l *Ledger) ItemsInUse(ctx context.Context, guarded map[string]int) ([]stock.ItemInUse, time.Time, error) {
	_, now, err := l.Items(ctx, nil)
	if err != nil {
		return nil, now, err
	}
	skipped, othersInUse, err := l.whollyGuarded(ctx, guarded)
	if err != nil || !othersInUse {
		return nil, now, err
	}
	query := "SELECT " + schema.ItemColumns + " FROM stockgate_items WHERE (held > 0 OR sold > 0)"
	if len(skipped) > 0 {
		query += " AND sale NOT IN (" + dialect.Placeholders(len(skipped)) + ")"
	}
	items, err := collect(ctx, l.db, schema.ScanItem, l.dialect.Bind(query+" ORDER BY sale, sku"), arguments(skipped)...)
	if err != nil {
		return nil, now, err
	}
	onSale, err := l.notesOnSale(ctx, now, slices.DeleteFunc(skipped, func(sale string) bool { return guarded[sale] < fewNotes }))
	inUse := make([]stock.ItemInUse, len(items))
	for i, item := range items {
		inUse[i] = stock.ItemInUse{Item: item, OnSale: onSale[onSaleNote(item.ID)]}
	}
	return inUse, now, err
}

// whollyGuarded reports whether an item is in use in a sale that has more than the guarded number of items. If so, it
// also lists the sales that have just that number.
func (l *Ledger) whollyGuarded(ctx context.Context, guarded map[string]int) (sales []string, othersInUse bool, err error) {
	var others int
	err = l.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM stockgate_items").Scan(&others)
	for _, items := range guarded {
		others -= items
	}
	if err != nil || others == 0 { // the usual case, for which counting is much cheaper than grouping
		return nil, false, err
	}
	err = each(ctx, l.db, func(s schema.Scanner) error {
		var sale string
		var items, taken int
		err := s.Scan(&sale, &items, &taken)
		if guarded[sale] == items {
			sales = append(sales, sale)
		} else if taken > 0 {
			othersInUse = true
		}
		return err
	}, "SELECT sale, COUNT(*), MAX(held + sold) FROM stockgate_items GROUP BY sale")
	return sales, othersInUse, err
}

// fewNotes is how many notes are cheaper to read than to leave out.
const fewNotes = 25

// notesOnSale returns the names of the notes of items that are on sale. It leaves out the items of some sales.
func (l *Ledger) notesOnSale(ctx context.Context, now time.Time, except []string) (map[string]bool, error) {
	var prefixes []string
	for _, sale := range except {
		prefixes = append(prefixes, onSaleNote(rules.ItemID{Sale: sale}))
	}
	slices.Sort(prefixes)
	gaps := [][2]string{{onSaleNotes, onSaleNotes + lastRune}}
	for i, prefix := range prefixes {
		gaps = append(gaps, [2]string{prefix + lastRune, gaps[i][1]})
		gaps[i][1] = prefix
	}
	names, err := collectEach(ctx, l, schema.ScanText, "SELECT name FROM stockgate_board WHERE name >= ? AND name < ? AND expires_at > ?",
		gaps, func(gap [2]string) []any { return []any{gap[0], gap[1], now.UnixMilli()} })
	onSale := map[string]bool{}
	for _, name := range slices.Concat(names...) {
		onSale[name] = true
	}
	return onSale, err
}
