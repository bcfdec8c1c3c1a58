package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"syscall"

	"github.com/ncruces/go-sqlite3"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// diskFullGuard refuses all commits after the disk has been full, until a test write succeeds. Without it, a commit that
// changes nothing would succeed on the full disk, and the ledger would seem healthy again.
type diskFullGuard struct {
	dialect.Writer
	db   *sql.DB
	path string
	full bool
}

// testWrite writes 256 KB, so that a few free bytes do not reopen the sale only to fail again.
const testWrite = `INSERT OR REPLACE INTO stockgate_board (name, value, expires_at) VALUES ('room', hex(randomblob(131072)), 0);
	DELETE FROM stockgate_board WHERE name = 'room'`

func (r *diskFullGuard) Commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) (err error) {
	if r.full {
		_, err = r.db.ExecContext(ctx, testWrite)
	}
	if err == nil {
		r.full = false
		err = r.Writer.Commit(ctx, need, decide)
	}
	if isDiskFull(err) {
		r.full = true
		return diskFullError(r.path, err)
	}
	return err
}

// isDiskFull includes I/O errors, because that is how SQLite reports a quota, a limit on file size, and a disk that is
// too full for the log's index.
func isDiskFull(err error) bool {
	return errors.Is(err, sqlite3.FULL) || errors.Is(err, sqlite3.IOERR) || errors.Is(err, syscall.ENOSPC)
}

func diskFullError(path string, err error) error {
	return fmt.Errorf("the disk of %s is full, over a quota or failing (%w); free some space, but keep the -wal file", path, err)
}
