package stock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Ledger is the database that decides. Every gateway of a fleet has the same one.
type Ledger interface {
	// Prepare connects and migrates. It is called until it succeeds, and before anything else.
	// It sets its own deadlines, because only it knows how long a migration may take.
	Prepare(ctx context.Context) (Identity, error)
	// AddItems makes a row with no total for each item that has none.
	AddItems(ctx context.Context, items []rules.ItemID) error
	// Commit locks the items, then reads the holds, calls decide once, and durably writes its changes.
	// Calls never overlap. After an error other than ErrConflict or ErrRejected, the changes may
	// or may not have been written.
	Commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error
	// Items returns the sales' items, and the ledger's time.
	Items(ctx context.Context, sales []string) ([]rules.Item, time.Time, error)
	// ItemsInUse returns, in order, the items of any sale that have units held or sold, and the ledger's time.
	ItemsInUse(ctx context.Context) ([]ItemInUse, time.Time, error)
	// RecordOnSale says until when some items of a sale are on sale.
	RecordOnSale(ctx context.Context, sale string, skus []string, until time.Time) error
	// QueuedHolds returns the queued holds whose ids come after an id, in order.
	QueuedHolds(ctx context.Context, after string, limit int) ([]rules.Hold, error)
	// Journal returns an item's entries after a sequence number, in order.
	Journal(ctx context.Context, item rules.ItemID, after int64, limit int) ([]rules.Entry, error)
	// Due returns holds that match, longest overdue first.
	Due(ctx context.Context, q DueQuery) ([]rules.Hold, error)
	// UnknownCounts counts the holds that are unknown or oversold.
	UnknownCounts(ctx context.Context) ([]UnknownCount, error)

	fleet.OverrideLog
	fleet.NoteBoard
}

// Errors that a Ledger wraps.
var (
	// ErrConflict is a deadlock, a lock timeout or ErrCollision. Nothing was written, and the same batch may pass.
	ErrConflict = errors.New("the transaction conflicted with another")
	// ErrCollision is a conflict on a unique index.
	ErrCollision = fmt.Errorf("%w on an idempotency key or an order id", ErrConflict)
	// ErrRejected means that the database will not take some value. Nothing was written.
	ErrRejected = errors.New("the database rejected a value")
	// ErrUnusable from Prepare means that waiting will not help.
	ErrUnusable = errors.New("the ledger cannot be used")
)

// Identity tells one ledger from another.
type Identity struct {
	ID      string
	Created time.Time
	// Risks are the server's settings under which it may lose a commit.
	Risks []string
}

// DueQuery selects holds that somebody must look at.
type DueQuery struct {
	// Sale is empty for all sales.
	Sale string
	// Route is empty for all routes.
	Route string
	// Sendable leaves out holds that have no request.
	Sendable bool
	State    rules.State
	By       time.Time
	Limit    int
}

// UnknownCount counts a sale's holds in one state.
type UnknownCount struct {
	Sale  string
	State rules.State
	Holds int
}
