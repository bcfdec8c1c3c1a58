package ledger

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Each item that is on sale has a note on the board, which expires when its sale ends.
const onSaleNotes = "on sale "

func onSaleNote(id rules.ItemID) string { return onSaleNotes + strconv.Quote(id.Sale) + " " + id.SKU }

// RecordOnSale implements stock.Ledger.
func (l *Ledger) RecordOnSale(ctx context.Context, sale string, skus []string, until time.Time) error {
	var args []any
	for _, sku := range skus {
		args = append(args, onSaleNote(rules.ItemID{Sale: sale, SKU: sku}), until.UnixMilli())
	}
	_, err := l.changesRow(ctx, "INSERT INTO stockgate_board (name, value, expires_at) VALUES (?,'',?)"+
		strings.Repeat(",(?,'',?)", len(skus)-1)+" "+l.dialect.keepNew("name", "expires_at"), args...)
	return err
}

// ItemsInUse implements stock.Ledger.
func (l *Ledger) ItemsInUse(ctx context.Context) ([]stock.ItemInUse, time.Time, error) {
	_, now, err := l.Items(ctx, nil)
	if err != nil {
		return nil, now, err
	}
	items, err := collect(ctx, l.db, scanItem, "SELECT "+itemColumns+" FROM stockgate_items WHERE held > 0 OR sold > 0 ORDER BY sale, sku")
	if err != nil || len(items) == 0 {
		return nil, now, err
	}
	notes, err := collect(ctx, l.db, scanText, l.dialect.bind("SELECT name FROM stockgate_board WHERE name >= ? AND name < ? AND expires_at > ?"),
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

// ItemsInUse reads them as they are now.
func (v *View) ItemsInUse(ctx context.Context) ([]stock.ItemInUse, time.Time, error) {
	return v.ledger.ItemsInUse(ctx)
}

// Backlogs reads them as they are now.
func (v *View) Backlogs(ctx context.Context) ([]Backlog, error) { return v.ledger.Backlogs(ctx) }
