package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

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
	return collect(ctx, l.db, func(s scanner) (*trace, error) {
		var t trace
		var lines []byte
		if err := s.Scan(&t.id, &t.version, &t.state, &lines); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(lines, &t.lines); err != nil {
			return nil, fmt.Errorf("the lines of hold %s are damaged: %w", t.id, err)
		}
		return &t, nil
	}, l.dialect.bind("SELECT id, version, state, hold_lines FROM stockgate_holds WHERE buyer <> '' AND "+condition+" ORDER BY id LIMIT ?"),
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
		err := each(ctx, l.db, func(s scanner) error {
			var id string
			var seq int64
			err := s.Scan(&id, &seq)
			if t := byID[id]; t != nil {
				t.entries = append(t.entries, entryID{item, seq})
			}
			return err
		}, l.dialect.bind("SELECT hold_id, seq FROM stockgate_journal WHERE sale = ? AND sku = ? AND hold_id BETWEEN ? AND ?"),
			item.Sale, item.SKU, traces[0].id, traces[len(traces)-1].id)
		if err != nil {
			return err
		}
	}
	return nil
}
