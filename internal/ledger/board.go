package ledger

import (
	"context"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
)

// maxNotes bounds one reading of the board.
const maxNotes = 1000

// The board is where gateways leave each other notes that expire. Gateways write them again when they start.

// Turn reports true to one caller in the fleet, and then to none until every has passed.
// It lets gateways share periodic work with no leader.
func (l *Ledger) Turn(ctx context.Context, name string, every time.Duration) (bool, error) {
	d, name := l.dialect, "turn "+name
	// Most callers are early, and reading spares them a commit.
	waits, err := collect(ctx, l.db, scanNumber, d.bind("SELECT expires_at - "+d.now+" FROM stockgate_board WHERE name = ?"), name)
	switch {
	case err != nil || (len(waits) > 0 && waits[0] > 0):
		return false, err
	case len(waits) == 0:
		return l.changesRow(ctx, "INSERT INTO stockgate_board (name, value, expires_at) VALUES (?, '', "+d.now+" + ?) "+d.keepOld("name"),
			name, every.Milliseconds())
	}
	return l.changesRow(ctx, "UPDATE stockgate_board SET expires_at = "+d.now+" + ? WHERE name = ? AND expires_at <= "+d.now,
		every.Milliseconds(), name)
}

// Post implements stock.Ledger.
func (l *Ledger) Post(ctx context.Context, note fleet.Note, lasts time.Duration) error {
	d := l.dialect
	_, err := l.changesRow(ctx, "INSERT INTO stockgate_board (name, value, expires_at) VALUES (?, ?, "+d.now+" + ?) "+d.keepNew("name", "value, expires_at"),
		note.Name, note.Value, lasts.Milliseconds())
	return err
}

// Notes implements stock.Ledger.
func (l *Ledger) Notes(ctx context.Context, prefix string) ([]fleet.Note, error) {
	return collect(ctx, l.db, func(s scanner) (n fleet.Note, err error) {
		err = s.Scan(&n.Name, &n.Value)
		return n, err
	}, l.dialect.bind("SELECT name, value FROM stockgate_board WHERE name >= ? AND name < ? AND expires_at > "+l.dialect.now+" ORDER BY name LIMIT ?"),
		prefix, prefix+"\U0010FFFF", maxNotes)
}

// TidyBoard deletes what expired more than an hour ago.
func (l *Ledger) TidyBoard(ctx context.Context) error {
	_, err := l.changesRow(ctx, "DELETE FROM stockgate_board WHERE expires_at < "+l.dialect.now+" - 3600000")
	return err
}

func (l *Ledger) changesRow(ctx context.Context, query string, args ...any) (bool, error) {
	result, err := l.db.ExecContext(ctx, l.dialect.bind(query), args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}
