package ledger

import (
	"context"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/ledger/schema"
)

// maxNotes bounds the result of one call to Notes.
const maxNotes = 1000

// lastRune ends the range of names that start with a prefix.
const lastRune = "\U0010FFFF"

// The table stockgate_board holds notes: named values that expire, which gateways use to share alarms, turns and
// schedules. Any row may be deleted, because gateways write their notes again when they start.

// Turn lets gateways share periodic work without a leader. It returns true to one caller in the fleet, and then false to
// all callers until the interval has passed.
func (l *Ledger) Turn(ctx context.Context, name string, every time.Duration) (bool, error) {
	d, name := l.dialect, "turn "+name
	// Most callers ask before the interval has passed. Reading first saves them a commit.
	waits, err := collect(ctx, l.db, schema.ScanNumber, d.Bind("SELECT expires_at - "+d.Now+" FROM stockgate_board WHERE name = ?"), name)
	switch {
	case err != nil || (len(waits) > 0 && waits[0] > 0):
		return false, err
	case len(waits) == 0:
		return l.changesRow(ctx, "INSERT INTO stockgate_board (name, value, expires_at) VALUES (?, '', "+d.Now+" + ?) "+d.OnConflictIgnore("name"),
			name, every.Milliseconds())
	}
	return l.changesRow(ctx, "UPDATE stockgate_board SET expires_at = "+d.Now+" + ? WHERE name = ? AND expires_at <= "+d.Now,
		every.Milliseconds(), name)
}

// Post implements fleet.NoteBoard.
func (l *Ledger) Post(ctx context.Context, note fleet.Note, lasts time.Duration) error {
	return l.PostAll(ctx, []fleet.Note{note}, lasts)
}

// PostAll implements roster.Board.
func (l *Ledger) PostAll(ctx context.Context, notes []fleet.Note, lasts time.Duration) error {
	var args []any
	for _, note := range notes {
		args = append(args, note.Name, note.Value, lasts.Milliseconds())
	}
	row := "(?, ?, " + l.dialect.Now + " + ?)"
	_, err := l.changesRow(ctx, "INSERT INTO stockgate_board (name, value, expires_at) VALUES "+row+strings.Repeat(","+row, len(notes)-1)+
		" "+l.dialect.OnConflictUpdate("name", "value, expires_at"), args...)
	return err
}

// Notes implements fleet.NoteBoard.
func (l *Ledger) Notes(ctx context.Context, prefix string) ([]fleet.Note, error) {
	return collect(ctx, l.db, func(s schema.Scanner) (n fleet.Note, err error) {
		err = s.Scan(&n.Name, &n.Value)
		return n, err
	}, l.dialect.Bind("SELECT name, value FROM stockgate_board WHERE name >= ? AND name < ? AND expires_at > "+l.dialect.Now+" ORDER BY name LIMIT ?"),
		prefix, prefix+lastRune, maxNotes)
}

// DeleteExpiredNotes deletes the notes that expired more than an hour ago.
func (l *Ledger) DeleteExpiredNotes(ctx context.Context) error {
	_, err := l.changesRow(ctx, "DELETE FROM stockgate_board WHERE expires_at < "+l.dialect.Now+" - 3600000")
	return err
}

// KeepTurn extends or shortens a turn that the caller has taken, so that it ends after the given time.
func (l *Ledger) KeepTurn(ctx context.Context, name string, lasts time.Duration) error {
	return l.Post(ctx, fleet.Note{Name: "turn " + name}, lasts)
}

// Booked returns the time up to which the fleet has booked a named schedule, and the ledger's time. The first is zero if
// nobody has booked the schedule recently.
func (l *Ledger) Booked(ctx context.Context, name string) (until, now time.Time, err error) {
	var booked, clock int64
	err = l.db.QueryRowContext(ctx, l.dialect.Bind("SELECT COALESCE(MAX(expires_at), 0), "+l.dialect.Now+" FROM stockgate_board WHERE name = ?"),
		"schedule "+name).Scan(&booked, &clock)
	if booked > 0 {
		until = schema.Time(booked)
	}
	return until, schema.Time(clock), err
}

// Book extends the schedule from seen, which Booked returned, to until. It is a compare-and-swap: of all callers who saw
// the same time, only one gets true.
func (l *Ledger) Book(ctx context.Context, name string, seen, until time.Time) (bool, error) {
	name = "schedule " + name
	if seen.IsZero() {
		return l.changesRow(ctx, "INSERT INTO stockgate_board (name, value, expires_at) VALUES (?, '', ?) "+l.dialect.OnConflictIgnore("name"), name, until.UnixMilli())
	}
	return l.changesRow(ctx, "UPDATE stockgate_board SET expires_at = ? WHERE name = ? AND expires_at = ?", until.UnixMilli(), name, seen.UnixMilli())
}
