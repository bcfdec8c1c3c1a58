// Package schema maps items, holds and journal entries to the columns of the ledger's tables, and back.
// The shared queries and every dialect use it. The tables themselves are defined in the ledger's migrations folder.
package schema

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// The columns of each table, in the order in which this file reads and writes them.
const (
	CountColumns = "total, held, sold, seq, pinned"
	ItemColumns  = "sale, sku, " + CountColumns

	fixedColumns     = "id, sale, mixed, buyer, hold_lines, route, created_at"
	KeyColumns       = "live, idempotency_key"
	OrderColumns     = "order_id, owns_order"
	StateColumns     = "state, cause, version, answered, updated_at, send_by, due_at, reply, request, may_repeat"
	MutableColumns   = KeyColumns + ", " + OrderColumns + ", " + StateColumns
	HoldColumns      = fixedColumns + ", " + MutableColumns
	SelectHoldsWhere = "SELECT " + HoldColumns + " FROM stockgate_holds WHERE "
	// HasPayment is the condition that a hold's PaymentState is not NoPayment. See PutState.
	HasPayment = "answered >= 4"

	EntryColumns = "sale, sku, seq, at, hold_id, buyer, order_id, from_state, to_state, quantity, cause, actor, " +
		"total_before, held_before, sold_before, total_after, held_after, sold_after"
)

// A transaction locks a sale by an upsert of its row in stockgate_board, which also works if there is no such row yet.
const (
	InsertSaleLocks = "INSERT INTO stockgate_board (name, value, expires_at) "
	// SaleLockValues follow the name. The row does not expire before the year 9999.
	SaleLockValues = "'', 253402300799000"
)

// SaleLockName names the row that locks a sale.
func SaleLockName(sale string) string { return "lock " + sale }

// Row receives the values of a row, one column after another. Each dialect implements it for its driver.
type Row interface {
	// Text and Number write NULL unless present is true.
	Text(v string, present bool)
	Number(v int64, present bool)
	// Blob writes NULL for nil.
	Blob(v []byte)
}

// PutTexts writes texts that are never NULL.
func PutTexts(r Row, values ...string) {
	for _, v := range values {
		r.Text(v, true)
	}
}

// PutNumbers writes numbers that are never NULL.
func PutNumbers(r Row, values ...int64) {
	for _, v := range values {
		r.Number(v, true)
	}
}

// Flag stores a boolean as 0 or 1.
func Flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func putCounts(r Row, c rules.Counts) {
	r.Number(int64(c.Total), true)
	r.Number(int64(c.Held), true)
	r.Number(int64(c.Sold), true)
}

// PutItem writes ItemColumns.
func PutItem(r Row, item *rules.Item) {
	PutTexts(r, item.ID.Sale, item.ID.SKU)
	putCounts(r, item.Counts)
	PutNumbers(r, item.Seq, Flag(item.Pinned))
}

func putHold(r Row, h *rules.Hold) {
	lines, _ := json.Marshal(h.Lines) // strings and numbers always encode
	PutTexts(r, h.ID, h.Sale)
	PutNumbers(r, Flag(h.SpansSales()))
	PutTexts(r, h.Buyer, string(lines), h.Route)
	PutNumbers(r, h.Created.UnixMilli())
	PutKey(r, h)
	PutOrder(r, h)
	PutState(r, h)
}

// PutInserted writes HoldColumns for a new hold.
func PutInserted(r Row, h **rules.Hold) { putHold(r, *h) }

// PutUpdate writes HoldColumns for a changed hold.
func PutUpdate(r Row, u *rules.Update) { putHold(r, u.Hold) }

// PutKey writes KeyColumns.
func PutKey(r Row, h *rules.Hold) {
	r.Number(1, h.State.Live())
	r.Text(h.Key, h.Key != "")
}

// PutOrder writes OrderColumns.
func PutOrder(r Row, h *rules.Hold) {
	r.Text(h.OrderID, h.OrderID != "")
	r.Number(1, h.OwnsOrder)
}

// PutState writes StateColumns.
func PutState(r Row, h *rules.Hold) {
	PutTexts(r, string(h.State), string(h.Cause))
	// The column answered is 0 until the hold's sender has settled it, and then 1 plus the RepeatState.
	// Those are its lowest two bits, and the PaymentState is above them.
	PutNumbers(r, h.Version, Flag(h.Answered)+int64(h.Repeat)+int64(h.Payment)<<2, h.Updated.UnixMilli(), h.SendBy.UnixMilli())
	r.Number(h.Due.UnixMilli(), !h.Due.IsZero())
	r.Blob(h.Reply)
	r.Blob(h.Request)
	r.Number(Flag(h.Repeatable), true)
}

// PutEntry writes EntryColumns.
func PutEntry(r Row, e *rules.Entry) {
	PutTexts(r, e.Sale, e.SKU)
	PutNumbers(r, e.Seq, e.At.UnixMilli())
	PutTexts(r, e.HoldID, e.Buyer, e.OrderID, string(e.From), string(e.To))
	PutNumbers(r, int64(e.Quantity))
	PutTexts(r, string(e.Cause), e.Actor)
	putCounts(r, e.Before)
	putCounts(r, e.After)
}

// Time converts a stored time, which is in Unix milliseconds.
func Time(ms int64) time.Time { return time.UnixMilli(ms).UTC() }

// ScanItem reads ItemColumns.
func ScanItem(s Scanner) (rules.Item, error) {
	var item rules.Item
	var pinned int64
	err := s.Scan(&item.ID.Sale, &item.ID.SKU, &item.Total, &item.Held, &item.Sold, &item.Seq, &pinned)
	item.Pinned = pinned != 0
	return item, err
}

// ScanHold reads HoldColumns.
func ScanHold(s Scanner) (rules.Hold, error) {
	var (
		h                                                     rules.Hold
		lines                                                 []byte
		state, cause                                          string
		key, orderID                                          sql.NullString
		live, owns, due                                       sql.NullInt64
		mixed, answered, created, updated, sendBy, repeatable int64
	)
	err := s.Scan(&h.ID, &h.Sale, &mixed, &h.Buyer, &lines, &h.Route, &created, &live, &key, &orderID, &owns,
		&state, &cause, &h.Version, &answered, &updated, &sendBy, &due, &h.Reply, &h.Request, &repeatable)
	if err != nil {
		return h, err
	}
	h.State, h.Cause, h.Key, h.OrderID = rules.State(state), rules.Cause(cause), key.String, orderID.String
	h.Payment, answered = rules.PaymentState(answered>>2), answered&3
	h.OwnsOrder, h.Answered, h.Repeatable = owns.Valid, answered != 0, repeatable != 0
	h.Repeat = rules.RepeatState(max(answered-1, 0))
	h.Created, h.Updated, h.SendBy = Time(created), Time(updated), Time(sendBy)
	if due.Valid {
		h.Due = Time(due.Int64)
	}
	if err := json.Unmarshal(lines, &h.Lines); err != nil {
		return h, fmt.Errorf("%w: the lines of hold %s are damaged: %w", stock.ErrRejected, h.ID, err)
	}
	return h, nil
}

// ScanEntry reads EntryColumns.
func ScanEntry(s Scanner) (rules.Entry, error) {
	var e rules.Entry
	var at int64
	err := s.Scan(&e.Sale, &e.SKU, &e.Seq, &at, &e.HoldID, &e.Buyer, &e.OrderID, &e.From, &e.To, &e.Quantity, &e.Cause, &e.Actor,
		&e.Before.Total, &e.Before.Held, &e.Before.Sold, &e.After.Total, &e.After.Held, &e.After.Sold)
	e.At = Time(at)
	return e, err
}

// ScanText reads a row of one text.
func ScanText(s Scanner) (text string, err error) {
	err = s.Scan(&text)
	return text, err
}

// ScanNumber reads a row of one number.
func ScanNumber(s Scanner) (n int64, err error) {
	err = s.Scan(&n)
	return n, err
}

// Scanner is one row of a result, from any driver.
type Scanner interface {
	Scan(dest ...any) error
}

// AppendRows scans the remaining rows of a result set, and appends them to all.
func AppendRows[T any](all []T, rows *sql.Rows, scan func(Scanner) (T, error)) ([]T, error) {
	for rows.Next() {
		v, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, rows.Err()
}
