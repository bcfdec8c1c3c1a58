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
	// erasePage is how many holds share one query of an item's journal.
	erasePage = 20_000
	// eraseBatch is how many holds are erased in one transaction. erasePause lets a sale take the locks in between.
	eraseBatch = 200
	erasePause = 20 * time.Millisecond
)

// ErrNotAtRest means that a hold is not finished, so its buyer cannot be erased yet.
var ErrNotAtRest = errors.New("is not at rest")

// erasure lists the rows in which a hold names its buyer. The list is complete while the hold keeps its version.
type erasure struct {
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

// EraseBuyer erases the buyer, key, request and reply of all the buyer's holds, and the buyer of their journal entries.
// It returns the number of holds erased, even with an error. If a hold is not finished, it stops with ErrNotAtRest. It
// checks each page of holds for that before it erases any of them. Last, it erases the buyer from the waiting rooms.
func (l *Ledger) EraseBuyer(ctx context.Context, buyer string) (erased int, err error) {
	for {
		erasures, err := l.findErasures(ctx, "buyer = ?", buyer)
		if err != nil {
			return erased, err
		}
		if len(erasures) == 0 {
			return erased, l.eraseVisitor(ctx, buyer)
		}
		for _, h := range erasures {
			if !h.state.AtRest() {
				return erased, fmt.Errorf("hold %s %w: it is %s", h.id, ErrNotAtRest, h.state)
			}
		}
		n, err := l.erase(ctx, erasures)
		erased += n
		if err != nil {
			return erased, err
		}
	}
}

// EraseSales erases the same fields as EraseBuyer, for every sold or released hold whose lines are all in the sales. A
// hold that changes meanwhile is left for the next call.
func (l *Ledger) EraseSales(ctx context.Context, sales []string) (erased int, err error) {
	// All sales share one pass over the holds, which have no index on the sale.
	for some := range slices.Chunk(sales, MaxPage) {
		condition := "sale IN (" + dialect.Placeholders(len(some)) + ") AND id > ? AND state IN ('sold', 'released')"
		for after := ""; ; {
			erasures, err := l.findErasures(ctx, condition, append(arguments(some), after)...)
			if err != nil {
				return erased, err
			}
			if len(erasures) == 0 {
				break
			}
			after = erasures[len(erasures)-1].id
			n, err := l.erase(ctx, slices.DeleteFunc(erasures, func(h *erasure) bool {
				return slices.ContainsFunc(h.lines, func(l rules.Line) bool { return !slices.Contains(sales, l.Sale) })
			}))
			erased += n
			if err != nil {
				return erased, err
			}
		}
	}
	return erased, nil
}

// findErasures returns a page of the holds that are not erased yet, ordered by id and without their journal entries.
func (l *Ledger) findErasures(ctx context.Context, condition string, args ...any) ([]*erasure, error) {
	return collect(ctx, l.db, func(s schema.Scanner) (*erasure, error) {
		var h erasure
		var lines []byte
		if err := s.Scan(&h.id, &h.version, &h.state, &lines); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(lines, &h.lines); err != nil {
			return nil, fmt.Errorf("the lines of hold %s are damaged: %w", h.id, err)
		}
		return &h, nil
	}, l.dialect.Bind("SELECT id, version, state, hold_lines FROM stockgate_holds WHERE buyer <> '' AND "+condition+" ORDER BY id LIMIT ?"),
		append(args, erasePage)...)
}

func (l *Ledger) erase(ctx context.Context, erasures []*erasure) (erased int, err error) {
	if err := l.findEntries(ctx, erasures); err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(erasures, eraseBatch) {
		n, err := l.eraseLocked(ctx, batch)
		erased += n
		if err != nil {
			return erased, err
		}
		time.Sleep(erasePause)
	}
	return erased, nil
}

// findEntries finds the holds' journal entries. That is slow, so it is done before any lock is taken.
func (l *Ledger) findEntries(ctx context.Context, erasures []*erasure) error {
	byID := make(map[string]*erasure, len(erasures))
	for _, h := range erasures {
		byID[h.id] = h
	}
	for _, item := range itemsOf(erasures) {
		err := each(ctx, l.db, func(s schema.Scanner) error {
			var id string
			var seq int64
			err := s.Scan(&id, &seq)
			if h := byID[id]; h != nil {
				h.entries = append(h.entries, entryID{item, seq})
			}
			return err
		}, l.dialect.Bind("SELECT hold_id, seq FROM stockgate_journal WHERE sale = ? AND sku = ? AND hold_id BETWEEN ? AND ?"),
			item.Sale, item.SKU, erasures[0].id, erasures[len(erasures)-1].id)
		if err != nil {
			return err
		}
	}
	return nil
}

// eraseLocked erases the holds that have not changed since they were read. It locks their items, because otherwise a
// group commit that had already read a hold would write its key and reply back.
func (l *Ledger) eraseLocked(ctx context.Context, batch []*erasure) (erased int, err error) {
	bind := l.dialect.Bind
	err = l.withItems(ctx, itemsOf(batch), func(tx *sql.Tx) error {
		var ids []any
		for _, h := range batch {
			ids = append(ids, h.id)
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
		for _, h := range batch {
			if versions[h.id] == h.version {
				ids = append(ids, h.id)
				for _, e := range h.entries {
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
func itemsOf(erasures []*erasure) []rules.ItemID {
	var items []rules.ItemID
	for _, h := range erasures {
		for _, l := range h.lines {
			items = append(items, l.Item())
		}
	}
	slices.SortFunc(items, rules.ItemID.Compare)
	return slices.Compact(items)
}

// withItems runs work in a transaction that locks the items. It has the group commit's timeouts for locks and idling.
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
		var undo string
		timeouts, undo = server.Timeouts()
		if undo != "" {
			defer func() { // the connection is kept, because a waiting room commits hundreds of times a second
				if _, err := conn.ExecContext(ctx, undo); err != nil {
					dialect.Discard(conn)
				}
			}()
		}
	} else {
		items = nil // a transaction on a file locks the whole file when it begins
	}
	tx, err := conn.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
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
