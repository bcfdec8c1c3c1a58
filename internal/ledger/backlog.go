package ledger

import (
	"context"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Backlog counts some of a route's holds in one state.
type Backlog struct {
	Route  string
	State  rules.State
	Holds  int
	Oldest time.Time
	// Repeatable orders are for a broker.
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

// Unreported counts, for every route, the holds that await a consumer's report. Oldest is the first publish.
func (l *Ledger) Unreported(ctx context.Context) ([]Backlog, error) {
	return collect(ctx, l.db, scanBacklog, `SELECT route, state, COUNT(*), MIN(updated_at), 1 FROM stockgate_holds
		WHERE state = 'unpaid' AND due_at IS NOT NULL AND cause = 'published' GROUP BY route, state ORDER BY route`)
}

func scanBacklog(s scanner) (b Backlog, err error) {
	var oldest, repeatable int64
	err = s.Scan(&b.Route, &b.State, &b.Holds, &oldest, &repeatable)
	b.Oldest, b.Repeatable = instant(oldest), repeatable == 1
	return b, err
}

// Booked gives the time up to which the fleet has booked a named schedule, and the ledger's time.
// The first is zero for a schedule that nobody has booked lately.
func (l *Ledger) Booked(ctx context.Context, name string) (until, now time.Time, err error) {
	var booked, clock int64
	err = l.db.QueryRowContext(ctx, l.dialect.bind("SELECT COALESCE(MAX(expires_at), 0), "+l.dialect.now+" FROM stockgate_board WHERE name = ?"),
		"schedule "+name).Scan(&booked, &clock)
	if booked > 0 {
		until = instant(booked)
	}
	return until, instant(clock), err
}

// Book moves the schedule on from what Booked gave. Of those who saw the same, one gets true.
func (l *Ledger) Book(ctx context.Context, name string, seen, until time.Time) (bool, error) {
	name = "schedule " + name
	if seen.IsZero() {
		return l.changesRow(ctx, "INSERT INTO stockgate_board (name, value, expires_at) VALUES (?, '', ?) "+l.dialect.keepOld("name"), name, until.UnixMilli())
	}
	return l.changesRow(ctx, "UPDATE stockgate_board SET expires_at = ? WHERE name = ? AND expires_at = ?", until.UnixMilli(), name, seen.UnixMilli())
}
