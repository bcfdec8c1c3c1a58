package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// ErrBadCursor means that no page of the sale's journal gave that cursor.
var ErrBadCursor = errors.New("no such cursor")

// JournalQuery selects entries of one sale. Any other field that is empty selects all.
type JournalQuery struct {
	Sale    string
	SKU     string
	Buyer   string
	HoldID  string
	OrderID string
	// Cursor and Limit are as in HoldQuery.
	Cursor string
	Limit  int
}

// JournalPage is some entries, item by item and oldest first.
type JournalPage struct {
	Entries []rules.Entry `json:"entries"`
	// Next is empty on the last page.
	Next string `json:"next"`
}

// Entries returns one page of a sale's journal, or stock.ErrNoSale if the ledger has never had the sale.
func (l *Ledger) Entries(ctx context.Context, q JournalQuery) (JournalPage, error) {
	skus, err := collect(ctx, l.db, scanText, l.dialect.bind("SELECT sku FROM stockgate_items WHERE sale = ? ORDER BY sku"), q.Sale)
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
	limit, entries := pageSize(q.Limit), []rules.Entry{}
	for i := 0; i < len(skus) && len(entries) <= limit; i, after = i+1, 0 {
		if q.SKU != "" && q.SKU != skus[i] {
			continue
		}
		w := where{sql: "sale = ? AND sku = ? AND seq > ?", args: []any{q.Sale, skus[i], after}}
		w.and("buyer = ?", q.Buyer)
		w.and("hold_id = ?", q.HoldID)
		w.and("order_id = ?", q.OrderID)
		more, err := collect(ctx, l.db, scanEntry,
			l.dialect.bind("SELECT "+entryColumns+" FROM stockgate_journal WHERE "+w.sql+" ORDER BY seq LIMIT ?"),
			append(w.args, limit+1-len(entries))...)
		if err != nil {
			return JournalPage{}, err
		}
		entries = append(entries, more...)
	}
	if len(entries) <= limit {
		return JournalPage{Entries: entries}, nil
	}
	last := entries[limit-1]
	return JournalPage{entries[:limit], skuTag(last.SKU) + "-" + strconv.FormatInt(last.Seq, 10)}, nil
}

// resume gives the SKUs that are left at a cursor, and the last entry seen of the first.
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

// skuTag keeps a cursor short, and fit for a URL or a header, whatever the SKU.
func skuTag(sku string) string {
	sum := sha256.Sum256([]byte(sku))
	return hex.EncodeToString(sum[:8])
}

// LastChanges gives, for every sale that has an entry, the time of its newest.
func (l *Ledger) LastChanges(ctx context.Context) (map[string]time.Time, error) {
	changes := map[string]time.Time{}
	err := each(ctx, l.db, func(s scanner) error {
		var sale string
		var at int64
		err := s.Scan(&sale, &at)
		changes[sale] = instant(at)
		return err
	}, `SELECT i.sale, MAX(j.at) FROM stockgate_items i
		JOIN stockgate_journal j ON j.sale = i.sale AND j.sku = i.sku AND j.seq = i.seq GROUP BY i.sale`)
	return changes, err
}
