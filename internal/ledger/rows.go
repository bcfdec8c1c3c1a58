package ledger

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
	countColumns = "total, held, sold, seq, pinned"
	itemColumns  = "sale, sku, " + countColumns

	fixedColumns  = "id, sale, mixed, buyer, hold_lines, route, created_at"
	keyColumns    = "live, idempotency_key"
	orderColumns  = "order_id, owns_order"
	stateColumns  = "state, cause, version, answered, updated_at, send_by, due_at, reply, request, may_repeat"
	movingColumns = keyColumns + ", " + orderColumns + ", " + stateColumns
	holdColumns   = fixedColumns + ", " + movingColumns
	holdsWhere    = "SELECT " + holdColumns + " FROM stockgate_holds WHERE "

	entryColumns = "sale, sku, seq, at, hold_id, buyer, order_id, from_state, to_state, quantity, cause, actor, " +
		"total_before, held_before, sold_before, total_after, held_after, sold_after"
)

// row takes a row's values, one column after another. Each dialect has its own.
type row interface {
	// text and number write NULL unless present.
	text(v string, present bool)
	number(v int64, present bool)
	// blob writes NULL for nil.
	blob(v []byte)
}

func putTexts(r row, values ...string) {
	for _, v := range values {
		r.text(v, true)
	}
}

func putNumbers(r row, values ...int64) {
	for _, v := range values {
		r.number(v, true)
	}
}

func flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func putCounts(r row, c rules.Counts) {
	r.number(int64(c.Total), true)
	r.number(int64(c.Held), true)
	r.number(int64(c.Sold), true)
}

func putItem(r row, item *rules.Item) {
	putTexts(r, item.ID.Sale, item.ID.SKU)
	putCounts(r, item.Counts)
	putNumbers(r, item.Seq, flag(item.Pinned))
}

func putHold(r row, h *rules.Hold) {
	lines, _ := json.Marshal(h.Lines) // strings and numbers always encode
	putTexts(r, h.ID, h.Sale)
	putNumbers(r, flag(h.SpansSales()))
	putTexts(r, h.Buyer, string(lines), h.Route)
	putNumbers(r, h.Created.UnixMilli())
	putKey(r, h)
	putOrder(r, h)
	putState(r, h)
}

func putInserted(r row, h **rules.Hold) { putHold(r, *h) }
func putUpdate(r row, u *rules.Update)  { putHold(r, u.Hold) }

func putKey(r row, h *rules.Hold) {
	r.number(1, h.State.Live())
	r.text(h.Key, h.Key != "")
}

func putOrder(r row, h *rules.Hold) {
	r.text(h.OrderID, h.OrderID != "")
	r.number(1, h.OwnsOrder)
}

func putState(r row, h *rules.Hold) {
	putTexts(r, string(h.State), string(h.Cause))
	// The column answered is 0, or 1 plus the RepeatState.
	putNumbers(r, h.Version, flag(h.Answered)+int64(h.Repeat), h.Updated.UnixMilli(), h.SendBy.UnixMilli())
	r.number(h.Due.UnixMilli(), !h.Due.IsZero())
	r.blob(h.Reply)
	r.blob(h.Request)
	r.number(flag(h.Repeatable), true)
}

func putEntry(r row, e *rules.Entry) {
	putTexts(r, e.Sale, e.SKU)
	putNumbers(r, e.Seq, e.At.UnixMilli())
	putTexts(r, e.HoldID, e.Buyer, e.OrderID, string(e.From), string(e.To))
	putNumbers(r, int64(e.Quantity))
	putTexts(r, string(e.Cause), e.Actor)
	putCounts(r, e.Before)
	putCounts(r, e.After)
}

func instant(ms int64) time.Time { return time.UnixMilli(ms).UTC() }

func scanItem(s scanner) (rules.Item, error) {
	var item rules.Item
	var pinned int64
	err := s.Scan(&item.ID.Sale, &item.ID.SKU, &item.Total, &item.Held, &item.Sold, &item.Seq, &pinned)
	item.Pinned = pinned != 0
	return item, err
}

func scanHold(s scanner) (rules.Hold, error) {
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
	h.OwnsOrder, h.Answered, h.Repeatable = owns.Valid, answered != 0, repeatable != 0
	h.Repeat = rules.RepeatState(max(answered-1, 0))
	h.Created, h.Updated, h.SendBy = instant(created), instant(updated), instant(sendBy)
	if due.Valid {
		h.Due = instant(due.Int64)
	}
	if err := json.Unmarshal(lines, &h.Lines); err != nil {
		return h, fmt.Errorf("%w: the lines of hold %s are damaged: %w", stock.ErrRejected, h.ID, err)
	}
	return h, nil
}

func scanEntry(s scanner) (rules.Entry, error) {
	var e rules.Entry
	var at int64
	err := s.Scan(&e.Sale, &e.SKU, &e.Seq, &at, &e.HoldID, &e.Buyer, &e.OrderID, &e.From, &e.To, &e.Quantity, &e.Cause, &e.Actor,
		&e.Before.Total, &e.Before.Held, &e.Before.Sold, &e.After.Total, &e.After.Held, &e.After.Sold)
	e.At = instant(at)
	return e, err
}

func scanText(s scanner) (text string, err error) {
	err = s.Scan(&text)
	return text, err
}

func scanNumber(s scanner) (n int64, err error) {
	err = s.Scan(&n)
	return n, err
}
