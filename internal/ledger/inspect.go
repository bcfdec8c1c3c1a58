package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/sqlurl"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Inspection is what a gateway would find at a ledger's URL.
type Inspection struct {
	// Version is the schema's, or 0 if no gateway has made it yet. Known is this build's.
	Version, Known int64
	// Risks are the server's settings under which it may lose a commit.
	Risks []string
}

// Inspect writes nothing, and makes no file.
func Inspect(ctx context.Context, url string) (found Inspection, err error) {
	l, err := Open(url)
	if err != nil {
		return found, err
	}
	defer l.Close()
	if found.Known, err = l.knownVersion(); err != nil {
		return found, err
	}
	if sqlurl.KindOf(url) == sqlurl.KindSQLite {
		path, _ := sqlurl.SQLite(url)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			_, err = os.Stat(filepath.Dir(path))
			return found, err
		}
		if err := l.reopenReadOnly(url); err != nil {
			return found, err
		}
	}
	if err = l.reach(ctx); err == nil {
		found.Version, err = l.version(ctx)
	}
	if err == nil && l.dialect.risks != "" {
		found.Risks, err = collect(ctx, l.db, scanText, l.dialect.risks)
	}
	if err != nil {
		return found, l.withFix(fmt.Errorf("%s: %w", l.dialect.place, err), "")
	}
	return found, nil
}

// TryWriting fails unless a gateway could sell on the ledger that Inspect found. It rolls back what it writes.
// Its errors are of the type *FixError.
func TryWriting(ctx context.Context, url string, found Inspection) error {
	l, err := Open(url)
	if err != nil {
		return &FixError{err, "check the URL"}
	}
	defer l.Close()
	switch {
	case l.dialect.server == nil:
		err = mayWriteFiles(l.dialect.place)
	case found.Version < found.Known:
		err = l.dialect.server.tryCreate(ctx)
	default:
		if err = l.trySale(ctx); err == nil {
			err = l.tryOtherTables(ctx)
		}
	}
	if err != nil {
		err = fmt.Errorf("cannot write to the ledger: %w", err)
	}
	return l.withFix(err, "check that the gateway's user may write there")
}

// mayWriteFiles only asks the system, since any write to SQLite would take the one lock that sellers need.
func mayWriteFiles(path string) error {
	for _, name := range []string{filepath.Dir(path), path, path + "-wal", path + "-shm"} {
		if err := unix.Access(name, unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// HoldsOf reads a buyer's holds as they are now, up to MaxPage of them.
func (v *View) HoldsOf(ctx context.Context, buyer string) ([]rules.Hold, error) {
	page, err := v.ledger.Holds(ctx, HoldQuery{Buyer: buyer, Limit: MaxPage})
	return page.Holds, err
}

// Overrides reads every change that operators have made, in order.
func (v *View) Overrides(ctx context.Context) (all []fleet.Override, _ error) {
	for after := int64(0); ; after = all[len(all)-1].Seq {
		page, err := v.ledger.Overrides(ctx, after, MaxPage)
		if err != nil || len(page) == 0 {
			return all, err
		}
		all = append(all, page...)
	}
}
