package ledger

import (
	"context"
	"errors"
	"slices"

	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Page sizes.
const (
	DefaultPage = 100
	MaxPage     = 1000
)

// ErrNoHold means that the ledger has no hold with that id.
var ErrNoHold = errors.New("no such hold")

// HoldQuery selects holds. A field that is empty selects all.
type HoldQuery struct {
	Sale    string
	State   rules.State
	Cause   rules.Cause
	Buyer   string
	OrderID string
	// Cursor is the Next of the page before.
	Cursor string
	// Limit is DefaultPage if 0, and at most MaxPage.
	Limit int
}

// HoldPage is some holds, oldest first.
type HoldPage struct {
	Holds []rules.Hold `json:"holds"`
	// Next is empty on the last page.
	Next string `json:"next"`
}

// where builds a query's conditions.
type where struct {
	sql  string
	args []any
}

// and adds a condition of one placeholder, unless its value is empty.
func (w *where) and(condition, value string) {
	if value != "" {
		w.sql += " AND " + condition
		w.args = append(w.args, value)
	}
}

func pageSize(limit int) int {
	if limit <= 0 {
		return DefaultPage
	}
	return min(limit, MaxPage)
}

// Holds returns one page of holds.
func (l *Ledger) Holds(ctx context.Context, q HoldQuery) (HoldPage, error) {
	w := where{sql: "id > ?", args: []any{q.Cursor}}
	w.and("(sale = ? OR mixed = 1)", q.Sale)
	w.and("state = ?", string(q.State))
	w.and("cause = ?", string(q.Cause))
	w.and("buyer = ?", q.Buyer)
	w.and("order_id = ?", q.OrderID)
	if q.State != "" && !q.State.AtRest() {
		w.sql += " AND due_at IS NOT NULL" // always true, and it opens the index
	}
	limit := pageSize(q.Limit)
	holds, err := l.selectHolds(ctx, w.sql+" ORDER BY id LIMIT ?", append(w.args, limit+1)...)
	if err != nil {
		return HoldPage{}, err
	}
	page := HoldPage{Holds: append([]rules.Hold{}, holds[:min(limit, len(holds))]...)}
	if len(holds) > limit {
		page.Next = holds[limit-1].ID
	}
	page.Holds = slices.DeleteFunc(page.Holds, func(h rules.Hold) bool { return q.Sale != "" && !h.InSale(q.Sale) })
	return page, nil
}

// Hold returns one hold, or ErrNoHold.
func (l *Ledger) Hold(ctx context.Context, id string) (rules.Hold, error) {
	holds, err := l.selectHolds(ctx, "id = ?", id)
	if err != nil {
		return rules.Hold{}, err
	}
	if len(holds) == 0 {
		return rules.Hold{}, ErrNoHold
	}
	return holds[0], nil
}

// Due implements stock.Ledger.
func (l *Ledger) Due(ctx context.Context, q stock.DueQuery) ([]rules.Hold, error) {
	w := where{sql: "state = ? AND due_at <= ?", args: []any{string(q.State), q.By.UnixMilli()}}
	w.and("sale = ?", q.Sale)
	w.and("route = ?", q.Route)
	if q.Sendable {
		w.sql += " AND request IS NOT NULL"
	}
	return l.selectHolds(ctx, w.sql+" ORDER BY due_at, id LIMIT ?", append(w.args, q.Limit)...)
}

// UnknownCounts implements stock.Ledger.
func (l *Ledger) UnknownCounts(ctx context.Context) ([]stock.UnknownCount, error) {
	return collect(ctx, l.db, func(s scanner) (d stock.UnknownCount, err error) {
		err = s.Scan(&d.Sale, &d.State, &d.Holds)
		return d, err
	}, `SELECT sale, state, COUNT(*) FROM stockgate_holds
		WHERE state IN ('unknown', 'oversold') AND due_at IS NOT NULL GROUP BY sale, state ORDER BY sale, state`)
}

func (l *Ledger) selectHolds(ctx context.Context, condition string, args ...any) ([]rules.Hold, error) {
	return collect(ctx, l.db, scanHold, l.dialect.bind(holdsWhere+condition), args...)
}
