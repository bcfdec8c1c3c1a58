package ledger

import (
	"context"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Cursor is the last entry of an item's journal that a reader is done with.
type Cursor struct {
	Item rules.ItemID
	Seq  int64
}

// Lag is an item with entries past its cursor.
type Lag struct {
	Cursor
	// Age is that of the first such entry, by the ledger's clock.
	Age time.Duration
}

// Lags lists the items on which a reader is behind, the longest wait first. No sales means all.
func (l *Ledger) Lags(ctx context.Context, reader string, sales []string, limit int) ([]Lag, error) {
	// A subquery, as a join would let the planner start from the whole journal.
	query := `SELECT i.sale, i.sku, COALESCE(c.seq, 0), COALESCE(` + l.dialect.now + ` - (SELECT j.at FROM stockgate_journal j
			WHERE j.sale = i.sale AND j.sku = i.sku AND j.seq = COALESCE(c.seq, 0) + 1), 0) AS age
		FROM stockgate_items i LEFT JOIN stockgate_cursors c ON c.reader = ? AND c.sale = i.sale AND c.sku = i.sku
		WHERE i.seq > COALESCE(c.seq, 0)`
	args := append([]any{reader}, arguments(sales)...)
	if len(sales) > 0 {
		query += " AND i.sale IN (" + marks(len(sales)) + ")"
	}
	return collect(ctx, l.db, func(s scanner) (b Lag, err error) {
		var age int64
		err = s.Scan(&b.Item.Sale, &b.Item.SKU, &b.Seq, &age)
		b.Age = time.Duration(age) * time.Millisecond
		return b, err
	}, l.dialect.bind(query+" ORDER BY age DESC, i.sale, i.sku LIMIT ?"), append(args, limit)...)
}

// SaveCursors records how far a reader has come. A late save may set it back, which only repeats entries.
func (l *Ledger) SaveCursors(ctx context.Context, reader string, cursors []Cursor) error {
	if len(cursors) == 0 {
		return nil
	}
	var args []any
	for _, c := range cursors {
		args = append(args, reader, c.Item.Sale, c.Item.SKU, c.Seq)
	}
	_, err := l.changesRow(ctx, "INSERT INTO stockgate_cursors (reader, sale, sku, seq) VALUES (?,?,?,?)"+
		strings.Repeat(",(?,?,?,?)", len(cursors)-1)+" "+l.dialect.keepNew("reader, sale, sku", "seq"), args...)
	return err
}
