package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"syscall"

	"github.com/ncruces/go-sqlite3"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// roomChecker commits nothing after the disk has been full, until a trial write succeeds. A commit that changes nothing
// succeeds on a full disk too, and would pass for the ledger being back.
type roomChecker struct {
	writer
	db   *sql.DB
	path string
	full bool
}

// roomTrial writes 256 KB, so that the last few bytes of a disk do not reopen the sale for one more refusal.
const roomTrial = `INSERT OR REPLACE INTO stockgate_board (name, value, expires_at) VALUES ('room', hex(randomblob(131072)), 0);
	DELETE FROM stockgate_board WHERE name = 'room'`

func (r *roomChecker) commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) (err error) {
	if r.full {
		_, err = r.db.ExecContext(ctx, roomTrial)
	}
	if err == nil {
		r.full = false
		err = r.writer.commit(ctx, need, decide)
	}
	if lacksRoom(err) {
		r.full = true
		return noRoom(r.path, err)
	}
	return err
}

// lacksRoom includes I/O errors, which is all that SQLite says of a quota, of a limit on the size of files,
// and of a disk too full for the log's index.
func lacksRoom(err error) bool {
	return errors.Is(err, sqlite3.FULL) || errors.Is(err, sqlite3.IOERR) || errors.Is(err, syscall.ENOSPC)
}

func noRoom(path string, err error) error {
	return fmt.Errorf("the disk of %s is full, over a quota or failing (%w); free some space, but keep the -wal file", path, err)
}
