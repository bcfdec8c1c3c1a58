package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// ErrBadCursor means that the cursor did not come from a page of this sale's journal.
var ErrBadCursor = errors.New("no such cursor")

// maxSearchedHolds bounds the holds whose entries are sorted in memory. A buyer with more is found by a scan.
const maxSearchedHolds = 5000

// JournalQuery selects entries of one sale. Any other field that is empty selects all.
type JournalQuery struct {
	Sale   string
	SKU    string
	Buyer  string
	HoldID string
	// OrderID may miss the entries of a hold that has another order id since.
	OrderID string
	// Cursor and Limit are as in HoldQuery.
	Cursor string
	Limit  int
}

// JournalPage is one page of entries, item by item and oldest first.
type JournalPage struct {
	Entries []rules.Entry `json:"entries"`
	// Next is empty on the last page.
	Next string `json:"next"`
}

// Entries returns one page of a sale's journal, or stock.ErrNoSale if the ledger has never had the sale.
func (l *Ledger) Entries(ctx context.Context, q JournalQuery) (JournalPage, error) {
	skus, err := collect(ctx, l.db, schema.ScanText, l.dialect.Bind("SELECT sku FROM stockgate_items WHERE sale = ? ORDER BY sku"), q.Sale)
	if err != nil {
		return JournalPage{}, err
	}
	if len(skus) == 0 {
		return JournalPage{}, stock.ErrNoSale
	}
	skus, after, err := resume(skus, q.Cursor)
	if err != nil {
		return JournalPage{}, err
	}
	limit := pageSize(q.Limit)
	entries, err := l.findPage(ctx, q, skus, after, limit+1)
	if err != nil {
		return JournalPage{}, err
	}
	if len(entries) <= limit {
		return JournalPage{Entries: entries}, nil
	}
	last := entries[limit-1]
	return JournalPage{entries[:limit], skuTag(last.SKU) + "-" + strconv.FormatInt(last.Seq, 10)}, nil
}

// findPage returns up to limit entries, starting after a sequence number of the first SKU.
func (l *Ledger) findPage(ctx context.Context, q JournalQuery, skus []string, after int64, limit int) ([]rules.Entry, error) {
	if q.Buyer == "" && q.HoldID == "" && q.OrderID == "" {
		return l.scanItems(ctx, q, skus, after, limit)
	}
	if indexed, err := l.hasIndex(ctx); err != nil {
		return nil, err
	} else if !indexed {
		return l.scanItems(ctx, q, skus, after, limit)
	}
	holdIDs := []string{q.HoldID}
	if q.HoldID == "" {
		w := where{sql: "(sale = ? OR mixed = 1)", args: []any{q.Sale}}
		w.and("buyer = ?", q.Buyer)
		w.and("order_id = ?", q.OrderID)
		var err error
		holdIDs, err = collect(ctx, l.db, schema.ScanText, l.dialect.Bind("SELECT id FROM stockgate_holds WHERE "+w.sql+" LIMIT ?"), append(w.args, maxSearchedHolds+1)...)
		switch {
		case err != nil || len(holdIDs) == 0:
			return []rules.Entry{}, err
		case len(holdIDs) > maxSearchedHolds:
			return l.scanItems(ctx, q, skus, after, limit)
		}
	}
	// Any further condition or order could make the database prefer the primary key to the index on the hold's id.
	entries, err := collect(ctx, l.db, schema.ScanEntry,
		l.dialect.Bind("SELECT "+schema.EntryColumns+" FROM stockgate_journal WHERE hold_id IN ("+dialect.Placeholders(len(holdIDs))+")"), arguments(holdIDs)...)
	entries = slices.DeleteFunc(entries, func(e rules.Entry) bool {
		return !q.selects(&e) || e.SKU < skus[0] || e.SKU == skus[0] && e.Seq <= after
	})
	slices.SortFunc(entries, func(a, b rules.Entry) int { return cmp.Or(cmp.Compare(a.SKU, b.SKU), cmp.Compare(a.Seq, b.Seq)) })
	return append([]rules.Entry{}, entries[:min(limit, len(entries))]...), err
}

func (q *JournalQuery) selects(e *rules.Entry) bool {
	matches := func(want, value string) bool { return want == "" || want == value }
	return e.Sale == q.Sale && matches(q.SKU, e.SKU) && matches(q.Buyer, e.Buyer) && matches(q.OrderID, e.OrderID)
}

// scanItems is findPage by reading the items' journals in order.
func (l *Ledger) scanItems(ctx context.Context, q JournalQuery, skus []string, after int64, limit int) ([]rules.Entry, error) {
	entries := []rules.Entry{}
	for i := 0; i < len(skus) && len(entries) < limit; i, after = i+1, 0 {
		if q.SKU != "" && q.SKU != skus[i] {
			continue
		}
		w := where{sql: "sale = ? AND sku = ? AND seq > ?", args: []any{q.Sale, skus[i], after}}
		w.and("buyer = ?", q.Buyer)
		w.and("hold_id = ?", q.HoldID)
		w.and("order_id = ?", q.OrderID)
		more, err := collect(ctx, l.db, schema.ScanEntry,
			l.dialect.Bind("SELECT "+schema.EntryColumns+" FROM stockgate_journal WHERE "+w.sql+" ORDER BY seq LIMIT ?"),
			append(w.args, limit-len(entries))...)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

// resume returns the SKUs that remain at a cursor, and the last sequence number that was read for the first of them.
func resume(skus []string, cursor string) ([]string, int64, error) {
	if cursor == "" {
		return skus, 0, nil
	}
	tag, seq, _ := strings.Cut(cursor, "-")
	after, err := strconv.ParseInt(seq, 10, 64)
	i := slices.IndexFunc(skus, func(sku string) bool { return skuTag(sku) == tag })
	if err != nil || i < 0 {
		return nil, 0, ErrBadCursor
	}
	return skus[i:], after, nil
}

// skuTag hashes a SKU, so that a cursor is short and safe in a URL or a header.
func skuTag(sku string) string {
	sum := sha256.Sum256([]byte(sku))
	return hex.EncodeToString(sum[:8])
}

// LastChanges returns the time of each sale's newest journal entry. Sales with no entry are left out.
func (l *Ledger) LastChanges(ctx context.Context) (map[string]time.Time, error) {
	changes := map[string]time.Time{}
	err := each(ctx, l.db, func(s schema.Scanner) error {
		var sale string
		var at int64
		err := s.Scan(&sale, &at)
		changes[sale] = schema.Time(at)
		return err
	}, `SELECT i.sale, MAX(j.at) FROM stockgate_items i
		JOIN stockgate_journal j ON j.sale = i.sale AND j.sku = i.sku AND j.seq = i.seq GROUP BY i.sale`)
	return changes, err
}

// Cursor is the last entry of an item's journal that a reader has processed.
type Cursor struct {
	Item rules.ItemID
	Seq  int64
}

// Lag is an item whose journal has entries after a reader's cursor.
type Lag struct {
	Cursor
	// Age is that of the first such entry, by the ledger's clock.
	Age time.Duration
}

// Lags lists the items on which a reader is behind, the longest wait first. An empty list of sales selects all.
func (l *Ledger) Lags(ctx context.Context, reader string, sales []string, limit int) ([]Lag, error) {
	// This uses a subquery, because with a join the planner might scan the whole journal.
	query := `SELECT i.sale, i.sku, COALESCE(c.seq, 0), COALESCE(` + l.dialect.Now + ` - (SELECT j.at FROM stockgate_journal j
			WHERE j.sale = i.sale AND j.sku = i.sku AND j.seq = COALESCE(c.seq, 0) + 1), 0) AS age
		FROM stockgate_items i LEFT JOIN stockgate_cursors c ON c.reader = ? AND c.sale = i.sale AND c.sku = i.sku
		WHERE i.seq > COALESCE(c.seq, 0)`
	args := append([]any{reader}, arguments(sales)...)
	if len(sales) > 0 {
		query += " AND i.sale IN (" + dialect.Placeholders(len(sales)) + ")"
	}
	return collect(ctx, l.db, func(s schema.Scanner) (b Lag, err error) {
		var age int64
		err = s.Scan(&b.Item.Sale, &b.Item.SKU, &b.Seq, &age)
		b.Age = time.Duration(age) * time.Millisecond
		return b, err
	}, l.dialect.Bind(query+" ORDER BY age DESC, i.sale, i.sku LIMIT ?"), append(args, limit)...)
}

// SaveCursors records how far a reader has read. A late save may move a cursor back, which only repeats entries.
func (l *Ledger) SaveCursors(ctx context.Context, reader string, cursors []Cursor) error {
	if len(cursors) == 0 {
		return nil
	}
	var args []any
	for _, c := range cursors {
		args = append(args, reader, c.Item.Sale, c.Item.SKU, c.Seq)
	}
	_, err := l.changesRow(ctx, "INSERT INTO stockgate_cursors (reader, sale, sku, seq) VALUES (?,?,?,?)"+
		strings.Repeat(",(?,?,?,?)", len(cursors)-1)+" "+l.dialect.OnConflictUpdate("reader, sale, sku", "seq"), args...)
	return err
}
