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

// diskFullGuard commits nothing after the disk has been full, until a trial write succeeds. A commit that changes nothing
// succeeds on a full disk too, and would pass for the ledger being back.
type diskFullGuard struct {
	dialect.Writer
	db   *sql.DB
	path string
	full bool
}

// testWrite writes 256 KB, so that the last few bytes of a disk do not reopen the sale for one more refusal.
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

// isDiskFull includes I/O errors, which is all that SQLite says of a quota, of a limit on the size of files,
// and of a disk too full for the log's index.
func isDiskFull(err error) bool {
	return errors.Is(err, sqlite3.FULL) || errors.Is(err, sqlite3.IOERR) || errors.Is(err, syscall.ENOSPC)
}

func diskFullError(path string, err error) error {
	return fmt.Errorf("the disk of %s is full, over a quota or failing (%w); free some space, but keep the -wal file", path, err)
}
