package ledger

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// server is what a database server adds to a dialect: ways to learn whether it would let a gateway sell.
// None of them leaves a change, or locks a row that a seller needs.
type server interface {
	// suits checks the server's version and the way to it, before any other statement is sent.
	suits(ctx context.Context) error
	// tryCreate checks that a gateway could make the tables and write to them.
	tryCreate(ctx context.Context) error
	// tryCommit sends a group commit on a connection of its own, and rolls it back.
	tryCommit(ctx context.Context, need rules.Need, changes rules.Changes) error
	// fix says what the operator can do about an error. It is empty if that is not known.
	fix(err error) string
}

// reach fails if the server does not answer soon, or cannot hold a ledger.
func (l *Ledger) reach(ctx context.Context) error {
	if l.dialect.server == nil {
		return nil
	}
	soon, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	if err := l.db.PingContext(soon); err != nil {
		return err
	}
	return l.dialect.server.suits(ctx)
}

// trySale sells a unit of a made-up item with the writer's own statements, and rolls that back.
func (l *Ledger) trySale(ctx context.Context) error {
	if l.dialect.server == nil {
		return nil
	}
	name, now := "trial "+rand.Text(), time.Now()
	item := rules.Item{ID: rules.ItemID{Sale: name, SKU: name}, Counts: rules.Counts{Total: 1, Sold: 1}, Seq: 1}
	hold := &rules.Hold{ID: uuid.NewString(), Sale: name, Buyer: name, State: rules.Sold, Created: now, Updated: now, SendBy: now}
	return l.dialect.server.tryCommit(ctx,
		rules.Need{Items: []rules.ItemID{item.ID}, HoldIDs: []string{hold.ID}},
		rules.Changes{
			Items:   []rules.Item{item},
			Updated: []rules.Update{{Hold: hold}}, // an update is an insert too, so it needs both rights
			Journal: []rules.Entry{{Sale: name, SKU: name, Seq: 1, At: now}},
		})
}

// tryOtherTables needs the rights that a gateway uses outside the group commit. Its statements match no row.
func (l *Ledger) tryOtherTables(ctx context.Context) error {
	for _, statement := range []string{
		"INSERT INTO stockgate_ledger SELECT 1, '', '', 0 FROM stockgate_migrations WHERE 1 = 0 " + l.dialect.keepOld("one"),
		"INSERT INTO stockgate_overrides SELECT * FROM stockgate_overrides WHERE 1 = 0",
		"INSERT INTO stockgate_cursors SELECT * FROM stockgate_cursors WHERE 1 = 0",
		"INSERT INTO stockgate_board SELECT * FROM stockgate_board WHERE 1 = 0",
		"UPDATE stockgate_cursors SET seq = seq WHERE 1 = 0",
		"UPDATE stockgate_board SET expires_at = expires_at WHERE 1 = 0",
		"SELECT 1 FROM stockgate_ledger, stockgate_journal WHERE 1 = 0",
	} {
		if _, err := l.db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// FixError is a failure of the database, with what the operator can do about it.
type FixError struct {
	Cause error
	Fix   string
}

func (e *FixError) Error() string { return fmt.Sprintf("%v; %s", e.Cause, e.Fix) }
func (e *FixError) Unwrap() error { return e.Cause }

// withFix adds the fix to an error, or else the fallback. With neither, the error stays as it is.
func (l *Ledger) withFix(err error, fallback string) error {
	if err == nil {
		return nil
	}
	if l.dialect.server != nil {
		if fix := l.dialect.server.fix(err); fix != "" {
			return &FixError{err, fix}
		}
	}
	if fallback != "" {
		return &FixError{err, fallback}
	}
	return err
}
