package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// erasePage is how many holds share one reading of the journal, which has no index on them.
	erasePage = 20_000
	// eraseBatch is how many are erased under one lock, and eraseRest lets sellers have it in between.
	eraseBatch = 200
	eraseRest  = 20 * time.Millisecond
)

// ErrNotAtRest means that a hold still needs its buyer.
var ErrNotAtRest = errors.New("is not at rest")

// trace is where a hold names its buyer. It is whole for as long as the hold keeps its version.
type trace struct {
	id      string
	version int64
	state   rules.State
	lines   []rules.Line
	entries []entryID
}

type entryID struct {
	item rules.ItemID
	seq  int64
}

// EraseBuyer erases the buyer, key, request and reply of all the buyer's holds, and the buyer of their
// entries. It counts the holds, also with an error. It stops at ErrNotAtRest, before it starts if it can.
func (l *Ledger) EraseBuyer(ctx context.Context, buyer string) (erased int, err error) {
	for {
		traces, err := l.traces(ctx, "buyer = ?", buyer)
		if err != nil || len(traces) == 0 {
			return erased, err
		}
		for _, t := range traces {
			if !t.state.AtRest() {
				return erased, fmt.Errorf("hold %s %w: it is %s", t.id, ErrNotAtRest, t.state)
			}
		}
		n, err := l.erase(ctx, traces)
		if erased += n; err != nil {
			return erased, err
		}
	}
}

// EraseSales does the same for every hold at rest whose lines are all in the sales.
// A hold that changes meanwhile is left for the next call.
func (l *Ledger) EraseSales(ctx context.Context, sales []string) (erased int, err error) {
	for _, sale := range sales {
		for after := ""; ; {
			traces, err := l.traces(ctx, "id > ? AND sale = ? AND state IN ('sold', 'released')", after, sale)
			if err != nil {
				return erased, err
			}
			if len(traces) == 0 {
				break
			}
			after = traces[len(traces)-1].id
			n, err := l.erase(ctx, slices.DeleteFunc(traces, func(t *trace) bool {
				return slices.ContainsFunc(t.lines, func(l rules.Line) bool { return !slices.Contains(sales, l.Sale) })
			}))
			if erased += n; err != nil {
				return erased, err
			}
		}
	}
	return erased, nil
}

// traces returns a page of the holds that are not erased yet, in order and without their entries.
func (l *Ledger) traces(ctx context.Context, condition string, args ...any) ([]*trace, error) {
	return collect(ctx, l.db, func(s schema.Scanner) (*trace, error) {
		var t trace
		var lines []byte
		if err := s.Scan(&t.id, &t.version, &t.state, &lines); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(lines, &t.lines); err != nil {
			return nil, fmt.Errorf("the lines of hold %s are damaged: %w", t.id, err)
		}
		return &t, nil
	}, l.dialect.Bind("SELECT id, version, state, hold_lines FROM stockgate_holds WHERE buyer <> '' AND "+condition+" ORDER BY id LIMIT ?"),
		append(args, erasePage)...)
}

func (l *Ledger) erase(ctx context.Context, traces []*trace) (erased int, err error) {
	if err := l.findEntries(ctx, traces); err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(traces, eraseBatch) {
		n, err := l.eraseLocked(ctx, batch)
		if erased += n; err != nil {
			return erased, err
		}
		time.Sleep(eraseRest)
	}
	return erased, nil
}

// findEntries does the slow part before any lock is taken.
func (l *Ledger) findEntries(ctx context.Context, traces []*trace) error {
	byID := make(map[string]*trace, len(traces))
	for _, t := range traces {
		byID[t.id] = t
	}
	for _, item := range itemsOf(traces) {
		err := each(ctx, l.db, func(s schema.Scanner) error {
			var id string
			var seq int64
			err := s.Scan(&id, &seq)
			if t := byID[id]; t != nil {
				t.entries = append(t.entries, entryID{item, seq})
			}
			return err
		}, l.dialect.Bind("SELECT hold_id, seq FROM stockgate_journal WHERE sale = ? AND sku = ? AND hold_id BETWEEN ? AND ?"),
			item.Sale, item.SKU, traces[0].id, traces[len(traces)-1].id)
		if err != nil {
			return err
		}
	}
	return nil
}

// eraseLocked erases the holds that are as they were traced. It takes their items' locks, or a
// group commit that had already read a hold would write its key and reply back.
func (l *Ledger) eraseLocked(ctx context.Context, batch []*trace) (erased int, err error) {
	bind := l.dialect.Bind
	err = l.withItems(ctx, itemsOf(batch), func(tx *sql.Tx) error {
		var ids []any
		for _, t := range batch {
			ids = append(ids, t.id)
		}
		versions := make(map[string]int64, len(batch))
		err := each(ctx, tx, func(s schema.Scanner) error {
			var id string
			var version int64
			err := s.Scan(&id, &version)
			versions[id] = version
			return err
		}, bind("SELECT id, version FROM stockgate_holds WHERE id IN ("+dialect.Placeholders(len(ids))+")"), ids...)
		if err != nil {
			return err
		}
		ids = nil
		seqs := map[rules.ItemID][]any{}
		for _, t := range batch {
			if versions[t.id] == t.version {
				ids = append(ids, t.id)
				for _, e := range t.entries {
					seqs[e.item] = append(seqs[e.item], e.seq)
				}
			}
		}
		if erased = len(ids); erased == 0 {
			return nil
		}
		for item, all := range seqs {
			for some := range slices.Chunk(all, 1000) {
				query := "UPDATE stockgate_journal SET buyer = '' WHERE sale = ? AND sku = ? AND seq IN (" + dialect.Placeholders(len(some)) + ")"
				if _, err := tx.ExecContext(ctx, bind(query), append([]any{item.Sale, item.SKU}, some...)...); err != nil {
					return err
				}
			}
		}
		_, err = tx.ExecContext(ctx, bind("UPDATE stockgate_holds SET buyer = '', idempotency_key = NULL, reply = NULL, request = NULL, "+
			"version = version + 1 WHERE id IN ("+dialect.Placeholders(len(ids))+")"), ids...)
		return err
	})
	if err != nil {
		return 0, err
	}
	return erased, nil
}

// itemsOf lists the holds' items in the order in which the group commit locks them.
func itemsOf(traces []*trace) []rules.ItemID {
	var items []rules.ItemID
	for _, t := range traces {
		for _, l := range t.lines {
			items = append(items, l.Item())
		}
	}
	slices.SortFunc(items, rules.ItemID.Compare)
	return slices.Compact(items)
}

// withItems commits work under the items' locks, with the group commit's limits on waiting and idling.
func (l *Ledger) withItems(ctx context.Context, items []rules.ItemID, work func(*sql.Tx) error) error {
	conn, err := l.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var options *sql.TxOptions
	var timeouts string
	if server := l.dialect.Server; server != nil {
		options = &sql.TxOptions{Isolation: sql.LevelReadCommitted}
		var outlastTransaction bool
		if timeouts, outlastTransaction = server.Timeouts(); outlastTransaction {
			defer dialect.Discard(conn)
		}
	} else {
		items = nil // a transaction on a file locks the whole file when it begins
	}
	tx, err := conn.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // nothing, after a commit
	if timeouts != "" {
		if _, err := tx.ExecContext(ctx, timeouts); err != nil {
			return err
		}
	}
	for _, item := range items {
		lock := l.dialect.Bind("SELECT seq FROM stockgate_items WHERE sale = ? AND sku = ? FOR UPDATE")
		if _, err := collect(ctx, tx, schema.ScanNumber, lock, item.Sale, item.SKU); err != nil {
			return err
		}
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}
