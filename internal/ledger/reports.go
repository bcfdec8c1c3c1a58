package ledger

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/room"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Tally returns what the gateways have counted for a sale. The version is 0 if there is nothing yet.
func (l *Ledger) Tally(ctx context.Context, sale string) (text string, version int64, err error) {
	err = l.db.QueryRowContext(ctx, l.dialect.Bind("SELECT tally, version FROM stockgate_tallies WHERE sale = ?"), sale).Scan(&text, &version)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return text, version, err
}

// SwapTally replaces a sale's tally, and reports false if that no longer has the version.
func (l *Ledger) SwapTally(ctx context.Context, sale string, version int64, text string) (swapped bool, err error) {
	if version == 0 {
		swapped, err = l.changesRow(ctx, "INSERT INTO stockgate_tallies (sale, version, tally) VALUES (?, 1, ?) "+l.dialect.OnConflictIgnore("sale"), sale, text)
	} else {
		swapped, err = l.changesRow(ctx, "UPDATE stockgate_tallies SET version = version + 1, tally = ? WHERE sale = ? AND version = ?", text, sale, version)
	}
	return swapped, l.withFix(err, "")
}

// EachChange visits a sale's journal from a time on, item by item and oldest first. The entry is reused, and has only
// its SKU, At, From, Cause and counts.
func (l *Ledger) EachChange(ctx context.Context, sale string, since time.Time, visit func(*rules.Entry)) error {
	var e rules.Entry
	var at int64
	return each(ctx, l.db, func(s schema.Scanner) error {
		err := s.Scan(&e.SKU, &at, (*string)(&e.From), (*string)(&e.Cause), &e.Before.Held, &e.Before.Sold, &e.After.Total, &e.After.Held, &e.After.Sold)
		if e.At = schema.Time(at); err == nil {
			visit(&e)
		}
		return err
	}, l.dialect.Bind(`SELECT sku, at, from_state, cause, held_before, sold_before, total_after, held_after, sold_after
		FROM stockgate_journal WHERE sale = ? AND at >= ? ORDER BY sku, seq`), sale, since.UnixMilli())
}

// OrderResults counts a sale's orders by what the shop made of them.
type OrderResults struct {
	// Placed includes the orders that were closed later, and those that are oversold.
	Placed   int64 `json:"placed"`
	Declined int64 `json:"declined"`
	// Unknown counts those that are unknown now. A broker's order may have been so several times.
	Unknown int64 `json:"unknown"`
}

// OrderResults counts the orders that were answered from a time on.
func (l *Ledger) OrderResults(ctx context.Context, sale string, since time.Time) (r OrderResults, err error) {
	err = l.db.QueryRowContext(ctx, l.dialect.Bind(`SELECT
		COUNT(DISTINCT CASE WHEN to_state IN ('unpaid', 'sold', 'oversold') AND cause <> 'published' OR cause = 'closed' THEN hold_id END),
		COUNT(DISTINCT CASE WHEN cause IN ('shop_said_no', 'payment_failed') THEN hold_id END),
		COUNT(DISTINCT CASE WHEN to_state = 'unknown' THEN (SELECT h.id FROM stockgate_holds h WHERE h.id = j.hold_id AND h.state = 'unknown') END)
		FROM stockgate_journal j WHERE sale = ? AND at >= ?`), sale, since.UnixMilli()).Scan(&r.Placed, &r.Declined, &r.Unknown)
	return r, err
}

// LastRounds returns the last round that each waiting room has had for the sale.
func (l *Ledger) LastRounds(ctx context.Context, sale string) ([]room.Round, error) {
	return collect(ctx, l.db, scanRound, l.dialect.Bind("SELECT "+roundColumns+" FROM stockgate_rounds r WHERE sale = ? "+
		"AND round_number = (SELECT MAX(round_number) FROM stockgate_rounds WHERE room = r.room AND sale = r.sale)"), sale)
}
