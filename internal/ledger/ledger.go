// Package ledger stores everything that must outlive a gateway in an SQL database: items, holds, the journal,
// operators' overrides, and the notes that gateways share. It makes no decisions about stock: package rules does.
//
// This package has the queries that are the same for all databases, with one file for each table. The group commit,
// which locks items and writes holds, is different for each: see writer.go in sqlite, postgres or mysql.
// Package dialect says what those three provide, and package ledgertest is the test suite that all of them run.
//
// Start with Ledger.
package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/mysql"
	"github.com/stockgate/stockgate/internal/ledger/postgres"
	"github.com/stockgate/stockgate/internal/ledger/sqlite"
	"github.com/stockgate/stockgate/internal/sqlurl"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// maxConns bounds the connections for everything except the group commit.
const maxConns = 6

// Ledger implements stock.Ledger.
type Ledger struct {
	// db serves everything except Commit. It is the dialect's DB, unless the ledger was reopened read-only.
	db      *sql.DB
	dialect *dialect.Dialect
	rooms   roomTurns
}

// Open only parses the URL. Prepare connects.
func Open(url string) (*Ledger, error) {
	d, err := OpenDialect(url)
	if err != nil {
		return nil, err
	}
	d.DB.SetMaxOpenConns(maxConns)
	d.DB.SetMaxIdleConns(maxConns)
	d.DB.SetConnMaxLifetime(5 * time.Minute) // so that readers follow a host name that has moved to another server
	return &Ledger{db: d.DB, dialect: d, rooms: roomTurns{turn: make(chan struct{}, 1)}}, nil
}

// OpenDialect picks the dialect by the URL's scheme. It does not connect.
func OpenDialect(url string) (*dialect.Dialect, error) {
	switch sqlurl.KindOf(url) {
	case sqlurl.KindSQLite:
		return sqlite.Open(url)
	case sqlurl.KindPostgres:
		return postgres.Open(url)
	case sqlurl.KindMySQL:
		return mysql.Open(url)
	}
	return nil, errors.New("ledger.url is of no known kind; start it with sqlite:, postgres:// or mysql://")
}

// Commit implements stock.Ledger.
func (l *Ledger) Commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error {
	l.rooms.claims.Add(1)
	if err := l.checkSameFile(); err != nil {
		return err
	}
	return l.withFix(l.dialect.Writer.Commit(ctx, need, decide), "")
}

// Forecasts implements stock.Forecaster.
func (l *Ledger) Forecasts() bool {
	_, ok := l.dialect.Writer.(stock.Forecaster)
	return ok
}

// CommitForecast implements stock.Forecaster.
func (l *Ledger) CommitForecast(ctx context.Context, f *stock.Forecast) ([]rules.Item, time.Time, error) {
	w, ok := l.dialect.Writer.(stock.Forecaster)
	if !ok {
		return nil, time.Time{}, stock.ErrMissed
	}
	return w.CommitForecast(ctx, f)
}

// Close must not be called while a Commit is running.
func (l *Ledger) Close() {
	l.dialect.Writer.Close()
	_ = l.db.Close() // everything is committed, so there is nothing to lose
}

// FixError is a failure of the database, with what the operator can do about it.
type FixError struct {
	Cause error
	Fix   string
}

func (e *FixError) Error() string { return fmt.Sprintf("%v; %s", e.Cause, e.Fix) }

func (e *FixError) Unwrap() error { return e.Cause }

// withFix adds the dialect's advice to an error, or else the fallback. If there is neither, it returns the error as it
// is.
func (l *Ledger) withFix(err error, fallback string) error {
	if err == nil {
		return nil
	}
	if l.dialect.Server != nil {
		if fix := l.dialect.Server.Fix(err); fix != "" {
			return &FixError{err, fix}
		}
	}
	if fallback != "" {
		return &FixError{err, fallback}
	}
	return err
}

func (l *Ledger) checkSameFile() error {
	if l.dialect.File == nil {
		return nil
	}
	return l.dialect.File.CheckSame()
}

// explainLostTables adds advice to the error of a read if the tables are gone. Without it, an operator would restart.
func (l *Ledger) explainLostTables(ctx context.Context, err error) error {
	var tables int
	if err == nil || l.db.QueryRowContext(ctx, l.dialect.Has("stockgate_overrides")).Scan(&tables) != nil || tables > 0 {
		return err
	}
	return &FixError{err, "the ledger's tables are gone, so restore them before you restart a gateway, " +
		"or it creates new ones and sells the whole stock again"}
}
