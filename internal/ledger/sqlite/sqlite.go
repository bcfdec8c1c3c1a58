// Package sqlite is the ledger's dialect for SQLite. Start with Open, then the group commit in writer.go.
package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
	"github.com/pressly/goose/v3"
	"golang.org/x/sys/unix"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/sqlurl"
	"github.com/stockgate/stockgate/internal/stock"
)

// Open takes sqlite:PATH. It does not open the file yet.
func Open(url string) (*dialect.Dialect, error) {
	path, plainURI := sqlurl.SQLite(url)
	uri := plainURI + "?_txlock=immediate&_pragma=busy_timeout(2000)&_pragma=synchronous(full)"
	db, err := driver.Open(uri)
	if err != nil {
		return nil, fmt.Errorf("opening the ledger %s: %w", path, err)
	}
	return &dialect.Dialect{
		DB:               db,
		Writer:           &diskFullGuard{Writer: newWriter(uri), db: db, path: path},
		File:             &file{path: path, uri: plainURI},
		Name:             "sqlite",
		Location:         path,
		Goose:            goose.DialectSQLite3,
		Now:              "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
		OnConflictIgnore: func(string) string { return "ON CONFLICT DO NOTHING" },
		OnConflictUpdate: dialect.OnConflictUpdate,
		Among:            dialect.Among,
		Bind:             func(query string) string { return query },
		QueryEach:        queryEach,
		Has:              func(table string) string { return "SELECT COUNT(*) FROM sqlite_schema WHERE name = '" + table + "'" },
		WithMigrationLock: func(ctx context.Context, migrate func() error) error {
			lock := flock.New(path + "-lock")
			if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
				return err
			}
			defer lock.Close()
			// Both settings are stored in the file. Small pages halve what a commit writes, because it changes indexes
			// at random places.
			if _, err := db.ExecContext(ctx, "PRAGMA page_size = 2048; PRAGMA journal_mode = wal"); err != nil {
				return err
			}
			return migrate()
		},
		// A server may become reachable again, but a problem with a file stays. So only a lock or a timeout is
		// temporary.
		IsPermanent: func(err error) bool {
			return !errors.Is(err, sqlite3.BUSY) && !errors.Is(err, sqlite3.INTERRUPT) && !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, stock.ErrUnusable)
		},
	}, nil
}

// file implements dialect.File.
type file struct {
	path, uri string
	first     atomic.Pointer[fs.FileInfo]
}

// CheckSame is needed because open connections go on using a file that has lost its name. Whatever they commit is
// forgotten at the next start, and is then sold again.
func (f *file) CheckSame() error {
	info, err := os.Stat(f.path)
	if err == nil && (f.first.CompareAndSwap(nil, &info) || os.SameFile(*f.first.Load(), info)) {
		return nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if f.first.Load() == nil {
		return nil // the first connection will create it
	}
	return fmt.Errorf("%s has been deleted or replaced; move the old file back, or stop every gateway and follow "+
		"the steps for a restore in docs/install/ledger.md", f.path)
}

func (f *file) OpenReadOnly() (*sql.DB, error) {
	if _, err := os.Stat(f.path); err != nil {
		return nil, fmt.Errorf("%w; check ledger.url", err)
	}
	return driver.Open(f.uri + "?mode=ro&_pragma=busy_timeout(2000)&_pragma=temp_store(file)")
}

// CheckWritable only checks permissions, because any write to SQLite would take the one lock that a sale needs.
func (f *file) CheckWritable() error {
	for _, name := range []string{filepath.Dir(f.path), f.path, f.path + "-wal", f.path + "-shm"} {
		if err := unix.Access(name, unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (f *file) DiskFull(err error) error {
	if !isDiskFull(err) {
		return nil
	}
	return diskFullError(f.path, err)
}

// classify wraps err in the stock error that tells the caller what to do with the batch.
func classify(err error) error {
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

// queryEach is a plain loop, because a file has no round trips.
func queryEach(ctx context.Context, db *sql.DB, query string, args [][]any, visit dialect.Visit) error {
	statement, err := db.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer statement.Close()
	one := func(i int) error {
		rows, err := statement.QueryContext(ctx, args[i]...)
		if err != nil {
			return err
		}
		defer rows.Close()
		return cmp.Or(visit.Rows(i, rows), rows.Err())
	}
	for i := 0; i < len(args) && err == nil; i++ {
		err = one(i)
	}
	return err
}
