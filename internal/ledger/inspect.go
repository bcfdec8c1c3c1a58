package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/stockgate/stockgate/internal/ledger/schema"
)

// Inspection describes the database at a ledger's URL.
type Inspection struct {
	Versions
	// Risks are the server's settings under which it may lose a commit.
	Risks []string
}

// Inspect reads the schema's version and the server's settings. It writes nothing, and creates no file.
func Inspect(ctx context.Context, url string) (found Inspection, err error) {
	l, err := Open(url)
	if err != nil {
		return found, err
	}
	defer l.Close()
	if l.dialect.File != nil {
		err := l.reopenReadOnly()
		if errors.Is(err, fs.ErrNotExist) {
			_, err = os.Stat(filepath.Dir(l.dialect.Location)) // a gateway creates the file, but not its folder
			return found, err
		}
		if err != nil {
			return found, err
		}
	}
	if err = l.checkServer(ctx); err == nil {
		found.Versions, err = l.versions(ctx)
	}
	if err == nil && l.dialect.Risks != "" {
		found.Risks, err = collect(ctx, l.db, schema.ScanText, l.dialect.Risks)
	}
	if err != nil {
		return found, l.withFix(fmt.Errorf("%s: %w", l.dialect.Location, err), "")
	}
	return found, nil
}

// TryWriting checks that a gateway could sell on the ledger that Inspect found. It rolls back what it writes. Its errors
// are of the type *FixError.
func TryWriting(ctx context.Context, url string, found Inspection) error {
	l, err := Open(url)
	if err != nil {
		return &FixError{err, "check the URL"}
	}
	defer l.Close()
	switch {
	case l.dialect.File != nil:
		err = l.dialect.File.CheckWritable()
	case found.Version < found.Known:
		err = l.dialect.Server.CheckCreate(ctx)
	default:
		if err = l.checkSale(ctx); err == nil {
			err = l.checkOtherTables(ctx)
		}
	}
	if err != nil {
		err = fmt.Errorf("cannot write to the ledger: %w", err)
	}
	return l.withFix(err, "check that the gateway's user may write there")
}

// checkOtherTables checks the privileges that a gateway needs outside the group commit. Its statements match no row.
func (l *Ledger) checkOtherTables(ctx context.Context) error {
	for _, statement := range []string{
		"INSERT INTO stockgate_ledger SELECT 1, '', '', 0 FROM stockgate_migrations WHERE 1 = 0 " + l.dialect.OnConflictIgnore("one"),
		"INSERT INTO stockgate_overrides SELECT * FROM stockgate_overrides WHERE 1 = 0",
		"INSERT INTO stockgate_cursors SELECT * FROM stockgate_cursors WHERE 1 = 0",
		"INSERT INTO stockgate_board SELECT * FROM stockgate_board WHERE 1 = 0",
		"INSERT INTO stockgate_tallies SELECT * FROM stockgate_tallies WHERE 1 = 0",
		"UPDATE stockgate_tallies SET version = version WHERE 1 = 0",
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
