package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// View is a read-only snapshot of a ledger. It takes no lock that a sale needs.
type View struct {
	ledger *Ledger
	tx     *sql.Tx
	// version is the schema's, which may be older than this build's.
	version int64
	// Items has every item, in order. The snapshot was taken when they were read.
	Items []rules.Item
}

// OpenView fails if there is no ledger at the URL. The view lasts until Close or the end of ctx.
func OpenView(ctx context.Context, url string) (*View, error) {
	l, err := Open(url)
	if err != nil {
		return nil, err
	}
	v := &View{ledger: l}
	if err := v.begin(ctx); err != nil {
		v.Close()
		return nil, fmt.Errorf("cannot read a ledger at %s: %w", l.dialect.Location, err)
	}
	return v, nil
}

func (v *View) begin(ctx context.Context) (err error) {
	l := v.ledger
	options := &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}
	if l.dialect.File != nil {
		if err := l.reopenReadOnly(); err != nil {
			return err
		}
		options.Isolation = sql.LevelDefault
	}
	if v.version, err = l.checkVersion(ctx); err != nil {
		return err
	}
	if v.tx, err = l.db.BeginTx(ctx, options); err != nil {
		return err
	}
	v.Items, err = collect(ctx, v.tx, schema.ScanItem, "SELECT "+schema.ItemColumns+" FROM stockgate_items ORDER BY sale, sku")
	return err
}

// reopenReadOnly replaces the connections to a file by ones that can neither create nor change it.
func (l *Ledger) reopenReadOnly() error {
	readOnly, err := l.dialect.File.OpenReadOnly()
	if err != nil {
		return err
	}
	_ = l.db.Close() // it has not connected yet
	l.db = readOnly
	return nil
}

func (l *Ledger) checkVersion(ctx context.Context) (int64, error) {
	found, err := l.versions(ctx)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%w; check ledger.url", err)
	case found.Version == 0:
		return 0, errors.New("no gateway has made its tables; check ledger.url")
	}
	return found.Version, found.CheckUsable()
}

// Close ends the view.
func (v *View) Close() {
	if v.tx != nil {
		_ = v.tx.Rollback() // nothing was written
	}
	v.ledger.Close()
}

// EachEntry visits the whole journal, item by item and in order, until visit fails.
func (v *View) EachEntry(ctx context.Context, visit func(*rules.Entry) error) error {
	return each(ctx, v.tx, func(s schema.Scanner) error {
		e, err := schema.ScanEntry(s)
		if err != nil {
			return err
		}
		return visit(&e)
	}, "SELECT "+schema.EntryColumns+" FROM stockgate_journal ORDER BY sale, sku, seq")
}

// HoldRow is what an audit needs of a hold's row. It includes the derived columns, so that the audit can check them.
type HoldRow struct {
	// Hold has no Lines if they cannot be read.
	rules.Hold
	// The flags are 0 for NULL.
	MixedFlag, LiveFlag, OwnsFlag int64
	HasDue                        bool
}

// The journal has no index on the hold's id, because that would slow every commit. So the database sorts the journal for
// this query, on disk if it must.
const holdsWithEntries = `
	SELECT id, 0, sale, '', 0, buyer, COALESCE(order_id, ''), '', state, cause, 0,
		hold_lines, mixed, COALESCE(live, 0), COALESCE(owns_order, 0), CASE WHEN due_at IS NULL THEN 0 ELSE 1 END
	FROM stockgate_holds
	UNION ALL
	SELECT hold_id, 1, sale, sku, seq, buyer, order_id, from_state, to_state, cause, quantity, '', 0, 0, 0, 0
	FROM stockgate_journal WHERE hold_id <> ''
	ORDER BY 1, 2, 3, 4, 5`

// EachHold visits each hold and then its entries, item by item and in order, until a visit fails.
// The entries have no time, actor or counts. Those of a hold that has no row are visited too.
func (v *View) EachHold(ctx context.Context, hold func(HoldRow) error, entry func(*rules.Entry) error) error {
	var (
		e               rules.Entry
		h               HoldRow
		isEntry         bool
		lines           []byte
		from, to, cause string
	)
	columns := []any{&e.HoldID, &isEntry, &e.Sale, &e.SKU, &e.Seq, &e.Buyer, &e.OrderID, &from, &to, &cause, &e.Quantity,
		&lines, &h.MixedFlag, &h.LiveFlag, &h.OwnsFlag, &h.HasDue}
	return each(ctx, v.tx, func(s schema.Scanner) error {
		if err := s.Scan(columns...); err != nil {
			return err
		}
		e.From, e.To, e.Cause = rules.State(from), rules.State(to), rules.Cause(cause)
		if isEntry {
			return entry(&e)
		}
		h.Hold = rules.Hold{ID: e.HoldID, Sale: e.Sale, Buyer: e.Buyer, OrderID: e.OrderID, State: e.To, Cause: e.Cause}
		if json.Unmarshal(lines, &h.Lines) != nil {
			h.Lines = nil
		}
		return hold(h)
	}, holdsWithEntries)
}

// HoldsOf reads up to MaxPage of a buyer's current holds, outside the snapshot.
func (v *View) HoldsOf(ctx context.Context, buyer string) ([]rules.Hold, error) {
	page, err := v.ledger.Holds(ctx, HoldQuery{Buyer: buyer, Limit: MaxPage})
	return page.Holds, err
}

// Overrides reads every change that operators have made, in order, outside the snapshot.
func (v *View) Overrides(ctx context.Context) (all []fleet.Override, _ error) {
	for after := int64(0); ; after = all[len(all)-1].Seq {
		page, err := v.ledger.Overrides(ctx, after, MaxPage)
		if err != nil || len(page) == 0 {
			return all, err
		}
		all = append(all, page...)
	}
}

// ItemsInUse is Ledger.ItemsInUse. It reads outside the snapshot.
func (v *View) ItemsInUse(ctx context.Context) ([]stock.ItemInUse, time.Time, error) {
	return v.ledger.ItemsInUse(ctx, nil)
}

// Backlogs is Ledger.Backlogs. It reads outside the snapshot.
func (v *View) Backlogs(ctx context.Context) ([]Backlog, error) { return v.ledger.Backlogs(ctx) }
