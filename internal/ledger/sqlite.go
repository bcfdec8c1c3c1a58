package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
	"github.com/pressly/goose/v3"

	"github.com/stockgate/stockgate/internal/sqlurl"
	"github.com/stockgate/stockgate/internal/stock"
)

func openSQLite(url string) (*Ledger, error) {
	path, uri := sqlurl.SQLite(url)
	uri += "?_txlock=immediate&_pragma=busy_timeout(2000)&_pragma=synchronous(full)"
	db, err := driver.Open(uri)
	if err != nil {
		return nil, fmt.Errorf("opening the ledger %s: %w", path, err)
	}
	return newLedger(db, &roomChecker{writer: newSQLiteWriter(uri), db: db, path: path}, dialect{
		name:          "sqlite",
		place:         path,
		goose:         goose.DialectSQLite3,
		now:           "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
		keepOld:       func(string) string { return "ON CONFLICT DO NOTHING" },
		keepNew:       onConflict,
		bind:          func(query string) string { return query },
		hasMigrations: "SELECT COUNT(*) FROM sqlite_schema WHERE name = 'stockgate_migrations'",
		exclusively: func(ctx context.Context, migrate func() error) error {
			lock := flock.New(path + "-lock")
			if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
				return err
			}
			defer lock.Close()
			// Both are kept in the file. Small pages halve what a commit writes, since it touches indexes at random.
			if _, err := db.ExecContext(ctx, "PRAGMA page_size = 2048; PRAGMA journal_mode = wal"); err != nil {
				return err
			}
			return migrate()
		},
		// A file does not come back as a server does.
		hopeless: func(err error) bool {
			return !errors.Is(err, sqlite3.BUSY) && !errors.Is(err, sqlite3.INTERRUPT) && !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, stock.ErrUnusable)
		},
	}), nil
}

// sqliteError wraps err in what it means for a batch.
func sqliteError(err error) error {
	switch {
	case errors.Is(err, sqlite3.CONSTRAINT_UNIQUE):
		return fmt.Errorf("%w: %w", stock.ErrCollision, err)
	case errors.Is(err, sqlite3.BUSY):
		return fmt.Errorf("%w: %w", stock.ErrConflict, err)
	case errors.Is(err, sqlite3.CONSTRAINT), errors.Is(err, sqlite3.TOOBIG):
		return fmt.Errorf("%w: %w", stock.ErrRejected, err)
	}
	return err
}
