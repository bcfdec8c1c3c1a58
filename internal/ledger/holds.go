package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// The default and the largest size of a page of holds or journal entries.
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
	// HasPayment selects holds for whose order a payment was sent.
	HasPayment bool
	// Cursor is the Next of the previous page.
	Cursor string
	// Limit is DefaultPage if 0, and at most MaxPage.
	Limit int
}

// HoldPage is one page of holds.
type HoldPage struct {
	Holds []rules.Hold `json:"holds"`
	// Next is empty on the last page.
	Next string `json:"next"`
}

func pageSize(limit int) int {
	if limit <= 0 {
		return DefaultPage
	}
	return min(limit, MaxPage)
}

// Holds returns one page of holds, oldest first.
func (l *Ledger) Holds(ctx context.Context, q HoldQuery) (HoldPage, error) {
	w := where{sql: "id > ?", args: []any{q.Cursor}}
	w.and("(sale = ? OR mixed = 1)", q.Sale)
	w.andState(q.State)
	w.and("cause = ?", string(q.Cause))
	w.and("buyer = ?", q.Buyer)
	w.and("order_id = ?", q.OrderID)
	if q.HasPayment {
		w.sql += " AND " + schema.HasPayment
	}
	page, err := l.pageOfHolds(ctx, w, "id", q.Limit)
	page.Holds = slices.DeleteFunc(page.Holds, func(h rules.Hold) bool { return q.Sale != "" && !h.InSale(q.Sale) })
	return page, err
}

func (w *where) andState(state rules.State) {
	w.and("state = ?", string(state))
	if state != "" && !state.AtRest() {
		w.sql += " AND due_at IS NOT NULL" // always true, but it lets the database use the index
	}
}

func (l *Ledger) pageOfHolds(ctx context.Context, w where, order string, limit int) (HoldPage, error) {
	limit = pageSize(limit)
	holds, err := l.selectHolds(ctx, w.sql+" ORDER BY "+order+" LIMIT ?", append(w.args, limit+1)...)
	if err != nil {
		return HoldPage{}, err
	}
	page := HoldPage{Holds: append([]rules.Hold{}, holds[:min(limit, len(holds))]...)}
	if len(holds) > limit {
		page.Next = holds[limit-1].ID
	}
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
	return collect(ctx, l.db, func(s schema.Scanner) (d stock.UnknownCount, err error) {
		err = s.Scan(&d.Sale, &d.State, &d.Holds)
		return d, err
	}, `SELECT sale, state, COUNT(*) FROM stockgate_holds
		WHERE state IN ('unknown', 'oversold') AND due_at IS NOT NULL GROUP BY sale, state ORDER BY sale, state`)
}

func (l *Ledger) selectHolds(ctx context.Context, condition string, args ...any) ([]rules.Hold, error) {
	return collect(ctx, l.db, schema.ScanHold, l.dialect.Bind(schema.SelectHoldsWhere+condition), args...)
}

// OrderHolds returns the holds of any sale that have the order id, newest first.
func (l *Ledger) OrderHolds(ctx context.Context, orderID string) ([]rules.Hold, error) {
	return l.selectHolds(ctx, "order_id = ? ORDER BY created_at DESC LIMIT ?", orderID, MaxPage)
}

// LastHoldWithKeyPrefix returns the buyer's newest live hold whose idempotency key is prefix, or prefix and more
// ASCII text. It is nil if there is none.
func (l *Ledger) LastHoldWithKeyPrefix(ctx context.Context, buyer, prefix string) (*rules.Hold, error) {
	holds, err := l.selectHolds(ctx, "buyer = ? AND live = 1 AND idempotency_key >= ? AND idempotency_key < ? ORDER BY created_at DESC LIMIT 1",
		buyer, prefix, prefix+"~")
	if err != nil || len(holds) == 0 {
		return nil, err
	}
	return &holds[0], nil
}

// IsSending reports whether one of the buyer's orders may be on its way to the shop.
func (l *Ledger) IsSending(ctx context.Context, buyer string) (bool, error) {
	return l.anyHold(ctx, "buyer = ? AND live = 1 AND state = 'sending'", buyer)
}

// AnyDue reports whether a hold of the sale is due in one of the states.
func (l *Ledger) AnyDue(ctx context.Context, sale string, states []rules.State, by time.Time) (bool, error) {
	args := []any{sale, by.UnixMilli()}
	for _, state := range states {
		args = append(args, string(state))
	}
	return l.anyHold(ctx, "sale = ? AND due_at <= ? AND state IN ("+dialect.Placeholders(len(states))+")", args...)
}

// DueSales returns, for each sale, those of the states in which it has a hold that is due.
func (l *Ledger) DueSales(ctx context.Context, states []rules.State, by time.Time) (map[string][]rules.State, error) {
	args := []any{by.UnixMilli()}
	for _, state := range states {
		args = append(args, string(state))
	}
	due := map[string][]rules.State{}
	err := each(ctx, l.db, func(s schema.Scanner) error {
		var sale string
		var state rules.State
		err := s.Scan(&sale, &state)
		due[sale] = append(due[sale], state)
		return err
	}, l.dialect.Bind("SELECT DISTINCT sale, state FROM stockgate_holds WHERE due_at <= ? AND state IN ("+dialect.Placeholders(len(states))+")"), args...)
	return due, err
}

func (l *Ledger) anyHold(ctx context.Context, condition string, args ...any) (bool, error) {
	rows, err := collect(ctx, l.db, schema.ScanNumber, l.dialect.Bind("SELECT version FROM stockgate_holds WHERE "+condition+" LIMIT 1"), args...)
	return len(rows) > 0, err
}

// UnpaidSince counts the sale's holds that became unpaid at or before a time, and still are.
func (l *Ledger) UnpaidSince(ctx context.Context, sale string, since time.Time) (int, error) {
	counts, err := collect(ctx, l.db, schema.ScanNumber, l.dialect.Bind(
		"SELECT COUNT(*) FROM stockgate_holds WHERE state = 'unpaid' AND due_at IS NOT NULL AND sale = ? AND updated_at <= ?"), sale, since.UnixMilli())
	if err != nil {
		return 0, err
	}
	return int(counts[0]), nil
}

// LastDue returns the latest due time of the sale's holds in a state. If there are none, it returns the Unix epoch.
func (l *Ledger) LastDue(ctx context.Context, sale string, state rules.State) (time.Time, error) {
	var last int64
	err := l.db.QueryRowContext(ctx, l.dialect.Bind(
		"SELECT COALESCE(MAX(due_at), 0) FROM stockgate_holds WHERE state = ? AND due_at IS NOT NULL AND sale = ?"),
		string(state), sale).Scan(&last)
	return schema.Time(last), err
}

// Progress returns the holds with these ids, if they exist. It reads only the fields that a ticket shows, because a
// stored request may be large.
func (l *Ledger) Progress(ctx context.Context, ids []string) ([]rules.Hold, error) {
	return collect(ctx, l.db, func(s schema.Scanner) (h rules.Hold, err error) {
		err = s.Scan(&h.ID, &h.State, &h.Cause, &h.OrderID, &h.Reply)
		return h, err
	}, l.dialect.Bind("SELECT id, state, cause, COALESCE(order_id, ''), reply FROM stockgate_holds WHERE id IN ("+dialect.Placeholders(len(ids))+")"), arguments(ids)...)
}

// Backlog is the number of a route's holds that are waiting in one state.
type Backlog struct {
	Route  string
	State  rules.State
	Holds  int
	Oldest time.Time
	// Repeatable is true if the orders go to a broker, so that sending one again is safe.
	Repeatable bool
}

// Backlogs counts, for every route, the holds that still have their request.
func (l *Ledger) Backlogs(ctx context.Context) ([]Backlog, error) {
	return collect(ctx, l.db, scanBacklog, `SELECT route, state, COUNT(*), MIN(created_at), MAX(may_repeat) FROM stockgate_holds
		WHERE state IN ('queued', 'sending', 'unknown') AND due_at IS NOT NULL AND request IS NOT NULL GROUP BY route, state ORDER BY route, state`)
}

// QueuedHolds implements stock.Ledger.
func (l *Ledger) QueuedHolds(ctx context.Context, after string, limit int) ([]rules.Hold, error) {
	page, err := l.Holds(ctx, HoldQuery{State: rules.Queued, Cursor: after, Limit: limit})
	return page.Holds, err
}

// Unreported counts, for every route, the holds that wait for a consumer's report. Oldest is when the first of them was
// published.
func (l *Ledger) Unreported(ctx context.Context) ([]Backlog, error) {
	return collect(ctx, l.db, scanBacklog, `SELECT route, state, COUNT(*), MIN(updated_at), 1 FROM stockgate_holds
		WHERE state = 'unpaid' AND due_at IS NOT NULL AND cause = 'published' GROUP BY route, state ORDER BY route`)
}

func scanBacklog(s schema.Scanner) (b Backlog, err error) {
	var oldest, repeatable int64
	err = s.Scan(&b.Route, &b.State, &b.Holds, &oldest, &repeatable)
	b.Oldest, b.Repeatable = schema.Time(oldest), repeatable == 1
	return b, err
}
