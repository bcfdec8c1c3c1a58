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
// The entries have no time, buyer, order id, cause or actor, and the next one overwrites each.
func (v *View) EachEntry(ctx context.Context, visit func(*rules.Entry) error) error {
	var e rules.Entry
	columns := []any{
		schema.Text(&e.Sale), schema.Text(&e.SKU), schema.Number(&e.Seq), schema.Text(&e.HoldID),
		schema.Text(&e.From), schema.Text(&e.To), schema.Number(&e.Quantity),
		schema.Number(&e.Before.Total), schema.Number(&e.Before.Held), schema.Number(&e.Before.Sold),
		schema.Number(&e.After.Total), schema.Number(&e.After.Held), schema.Number(&e.After.Sold),
	}
	return each(ctx, v.tx, func(s schema.Scanner) error {
		if err := s.Scan(columns...); err != nil {
			return err
		}
		return visit(&e)
	}, `SELECT sale, sku, seq, hold_id, from_state, to_state, quantity,
		total_before, held_before, sold_before, total_after, held_after, sold_after FROM stockgate_journal ORDER BY sale, sku, seq`)
}

// HoldRow is what an audit needs of a hold's row. It includes the derived columns, so that the audit can check them.
type HoldRow struct {
	// Hold has no Lines if they cannot be read.
	rules.Hold
	// The flags are 0 for NULL.
	MixedFlag, LiveFlag, OwnsFlag int64
	HasDue                        bool
}

// The database may sort the journal for this query, on disk if it must. So it also works without the journal's index.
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
		isEntry, hasDue int
		// Holds that follow each other often have the same lines, which are then decoded once.
		linesText, decoded string
		lines              []rules.Line
	)
	columns := []any{
		schema.Text(&e.HoldID), schema.Number(&isEntry), schema.Text(&e.Sale), schema.Text(&e.SKU), schema.Number(&e.Seq),
		schema.Text(&e.Buyer), schema.Text(&e.OrderID), schema.Text(&e.From), schema.Text(&e.To), schema.Text(&e.Cause), schema.Number(&e.Quantity),
		schema.Text(&linesText), schema.Number(&h.MixedFlag), schema.Number(&h.LiveFlag), schema.Number(&h.OwnsFlag), schema.Number(&hasDue),
	}
	return each(ctx, v.tx, func(s schema.Scanner) error {
		if err := s.Scan(columns...); err != nil {
			return err
		}
		if isEntry == 1 {
			return entry(&e)
		}
		if linesText != decoded {
			decoded, lines = linesText, nil
			if json.Unmarshal([]byte(linesText), &lines) != nil {
				lines = nil
			}
		}
		h.Hold = rules.Hold{ID: e.HoldID, Sale: e.Sale, Buyer: e.Buyer, OrderID: e.OrderID, State: e.To, Cause: e.Cause, Lines: lines}
		h.HasDue = hasDue == 1
		return hold(h)
	}, holdsWithEntries)
}

// Holds reads up to MaxPage of the current holds that match, outside the snapshot.
func (v *View) Holds(ctx context.Context, q HoldQuery) ([]rules.Hold, error) {
	q.Limit = MaxPage
	page, err := v.ledger.Holds(ctx, q)
	return page.Holds, err
}

// BuyersOver counts the buyers who have more live units of a sale than the limit. Erased buyers are left out.
func (v *View) BuyersOver(ctx context.Context, sale string, limit int) (buyers int, err error) {
	err = v.tx.QueryRowContext(ctx, v.ledger.dialect.Bind(`SELECT COUNT(*) FROM (
		SELECT buyer FROM stockgate_journal WHERE sale = ? AND buyer <> ''
		GROUP BY buyer HAVING SUM(held_after + sold_after - held_before - sold_before) > CAST(? AS DECIMAL(20))) AS over_limit`), sale, limit).Scan(&buyers)
	return buyers, err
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
