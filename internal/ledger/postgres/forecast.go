package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// codeMissed is the error that the SQL function stockgate_expect raises when an assumption of a stock.Forecast is wrong.
// The server then skips the rest of the round trip.
const codeMissed = "SG001"

const (
	// shiftItem locks an item by updating it, and writes its journal entries relative to the item's actual counts. It
	// fails unless the item is as the forecast assumed. If it waits for the lock, it checks the newest row.
	shiftItem = `WITH i AS (
		UPDATE stockgate_items SET held = held + $3, sold = sold + $4, seq = seq + $5, pinned = greatest(pinned, $6)
		WHERE sale = $1 AND sku = $2 AND total = $7 AND seq >= $8 AND held + sold <= $9
		RETURNING ` + schema.ItemColumns + `, ` + nowMillis + ` AS at
	), journal AS (
		INSERT INTO stockgate_journal (` + schema.EntryColumns + `)
		SELECT i.sale, i.sku, i.seq + e.seq, i.at, e.hold, e.buyer, e.order_id, e.from_state, e.to_state, e.quantity, e.cause, e.actor,
			i.total, i.held + e.held_before, i.sold + e.sold_before, i.total, i.held + e.held_after, i.sold + e.sold_after
		FROM i, (SELECT unnest($10::text[]), unnest($11::text[]), unnest($12::text[]), unnest($13::text[]), unnest($14::text[]),
			unnest($15::text[]), unnest($16::text[]), unnest($17::bigint[]), unnest($18::bigint[]),
			unnest($19::bigint[]), unnest($20::bigint[]), unnest($21::bigint[]), unnest($22::bigint[])
		) AS e (hold, buyer, order_id, from_state, to_state, cause, actor, seq, quantity, held_before, sold_before, held_after, sold_after)
	)
	SELECT ` + schema.ItemColumns + ` FROM (SELECT stockgate_expect(EXISTS (SELECT FROM i)) AS ok) AS expected LEFT JOIN i ON ok`

	// expectNewBuyers checks the time, and that no buyer has a live hold. It is a separate statement after the locks are
	// taken, so that it sees what their previous owner wrote.
	expectNewBuyers = `SELECT at FROM (SELECT ` + nowMillis + ` AS at) AS clock WHERE stockgate_expect(
		at BETWEEN $1 AND $2 AND NOT EXISTS (SELECT FROM stockgate_holds WHERE buyer = ANY($3) AND live = 1))`
)

var _ stock.Forecaster = (*writer)(nil)

func (w *writer) Forecasts() bool { return true }

func (w *writer) CommitForecast(ctx context.Context, f *stock.Forecast) ([]rules.Item, time.Time, error) {
	if w.conn == nil {
		return nil, time.Time{}, stock.ErrMissed
	}
	var items []rules.Item
	var now int64
	b := begin(f.Sales)
	for i := range f.Items {
		b.Queue(shiftItem, shiftArgs(&f.Items[i])...).Query(into(&items, schema.ScanItem))
	}
	b.Queue(expectNewBuyers, f.From.UnixMilli(), f.Until.UnixMilli(), f.Buyers).QueryRow(func(r pgx.Row) error { return r.Scan(&now) })
	w.updateUnchanged(b, f.Updated)
	w.insert(b, "stockgate_holds", schema.HoldColumns, "", "", columnsOf(f.Inserted, schema.PutInserted))
	b.Queue("COMMIT")
	err := w.conn.SendBatch(ctx, b).Close()
	if err == nil {
		return items, schema.Time(now), nil
	}
	w.rollBack(ctx, err)
	if err = classify(err); isMiss(err) {
		err = stock.ErrMissed
	}
	return nil, time.Time{}, err
}

// isMiss includes error class 42, a missing function or privilege. The usual commit that follows a miss needs no
// function, and reports any other problem of that class itself.
func isMiss(err error) bool {
	code := errorCode(err)
	return code == codeMissed || strings.HasPrefix(code, "42") || errors.Is(err, stock.ErrCollision)
}

// shiftArgs returns shiftItem's arguments. The entries' numbers are offsets from the item's values after the last entry.
func shiftArgs(f *stock.ItemForecast) []any {
	before, after := f.Before, f.After
	entries := columnsOf(f.Journal, func(r schema.Row, entry **rules.Entry) {
		e := *entry
		schema.PutTexts(r, e.HoldID, e.Buyer, e.OrderID, string(e.From), string(e.To), string(e.Cause), e.Actor)
		schema.PutNumbers(r, e.Seq-after.Seq, int64(e.Quantity),
			int64(e.Before.Held-after.Held), int64(e.Before.Sold-after.Sold), int64(e.After.Held-after.Held), int64(e.After.Sold-after.Sold))
	})
	return append([]any{
		before.ID.Sale, before.ID.SKU, after.Held - before.Held, after.Sold - before.Sold, after.Seq - before.Seq, schema.Flag(after.Pinned),
		before.Total, before.Seq, before.Held + before.Sold + f.Slack,
	}, entries.arrays...)
}

// updateUnchanged queues updates that fail unless each hold is stored with the previous version. Joining on ctid forces
// the planner to find each row by its key, even in a table that it believes to be empty.
func (w *writer) updateUnchanged(b *pgx.Batch, updates []rules.Update) {
	if len(updates) == 0 {
		return
	}
	rows := columnsOf(updates, func(r schema.Row, u *rules.Update) {
		r.Text(u.ID, true)
		schema.PutKey(r, u.Hold)
		schema.PutOrder(r, u.Hold)
		schema.PutState(r, u.Hold)
	})
	query, ok := w.statements["unchanged"]
	if !ok {
		query = numbered(fmt.Sprintf(`WITH updated AS (
			UPDATE stockgate_holds AS h SET %s FROM (%s) AS u (id, %s),
				LATERAL (SELECT ctid FROM stockgate_holds WHERE id = u.id AND version = u.version - 1 LIMIT 1) AS found
			WHERE h.ctid = found.ctid RETURNING 1
		) SELECT stockgate_expect(count(*) = ?) FROM updated`, dialect.Assign(schema.MutableColumns, "u.#"), rows.query(), schema.MutableColumns))
		w.statements["unchanged"] = query
	}
	b.Queue(query, append(rows.arrays, len(updates))...)
}
