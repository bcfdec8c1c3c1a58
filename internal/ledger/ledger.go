// Package ledger keeps items, holds and the journal in SQL.
//
// It decides nothing: package stock does, and dialects differ in SQL only.
// Start with Ledger, then a dialect's commit.
package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/stockgate/stockgate/internal/sqlurl"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// maxConns bounds a gateway's connections, beside its writer's.
const maxConns = 6

// Ledger implements stock.Ledger.
type Ledger struct {
	// db serves everything but Commit, which has a connection of its own.
	db      *sql.DB
	dialect dialect
	writer  writer
}

// writer is a dialect's way through one group commit.
type writer interface {
	commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error
	close()
}

// dialect is what differs in the statements outside the group commit.
type dialect struct {
	// name is also the folder of its migrations.
	name string
	// place says where the database is, without a password.
	place string
	goose goose.Dialect
	// now is an expression for the server's time in milliseconds.
	now string
	// keepOld ends an INSERT that leaves an existing row alone. It is given a column of the table.
	keepOld func(column string) string
	// keepNew ends an INSERT that sets some columns of the row with that key, if there is one.
	keepNew func(key, columns string) string
	// bind rewrites ? placeholders, if the driver wants others.
	bind func(query string) string
	// hasMigrations counts the tables named stockgate_migrations.
	hasMigrations string
	// risks is a query, or empty. It gives a row for each setting under which the server may lose a commit.
	risks string
	// exclusively runs a migration while no other gateway does.
	exclusively func(ctx context.Context, migrate func() error) error
	// hopeless tells an error of Prepare that waiting will not mend.
	hopeless func(error) bool
	// server is nil for SQLite.
	server server
}

// Open reads the URL and connects to nothing: see Prepare.
func Open(url string) (*Ledger, error) {
	switch sqlurl.KindOf(url) {
	case sqlurl.KindSQLite:
		return openSQLite(url)
	case sqlurl.KindPostgres:
		return openPostgres(url)
	case sqlurl.KindMySQL:
		return openMySQL(url)
	}
	return nil, errors.New("ledger.url is of no known kind; start it with sqlite:, postgres:// or mysql://")
}

func newLedger(db *sql.DB, w writer, d dialect) *Ledger {
	db.SetMaxOpenConns(maxConns)
	db.SetMaxIdleConns(maxConns)
	db.SetConnMaxLifetime(5 * time.Minute) // so that readers follow a name that has moved to another server
	return &Ledger{db: db, writer: w, dialect: d}
}

// Commit implements stock.Ledger.
func (l *Ledger) Commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error {
	return l.withFix(l.writer.commit(ctx, need, decide), "")
}

// Close must not overlap a Commit.
func (l *Ledger) Close() {
	l.writer.close()
	_ = l.db.Close() // everything is committed, so there is nothing to lose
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

// CommitForecast implements stock.Forecaster.
func (l *Ledger) CommitForecast(ctx context.Context, f *stock.Forecast) ([]rules.Item, time.Time, error) {
	w, ok := l.writer.(*postgresWriter)
	if !ok || w.conn == nil {
		return nil, time.Time{}, stock.ErrMissed
	}
	return w.commitForecast(ctx, f)
}

// Forecasts implements stock.Forecaster.
func (l *Ledger) Forecasts() bool {
	_, ok := l.writer.(*postgresWriter)
	return ok
}
