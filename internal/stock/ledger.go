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
	// Commit locks the sales and the items, then reads the holds, calls decide once, and durably writes its changes.
	// Calls never overlap. After an error other than ErrConflict or ErrRejected, the changes may
	// or may not have been written.
	Commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error
	// Items returns the sales' items, and the ledger's time.
	Items(ctx context.Context, sales []string) ([]rules.Item, time.Time, error)
	// ItemsIn returns the items of each range, in the order of their SKUs. It, SumItems and Journals each take one round
	// trip.
	ItemsIn(ctx context.Context, ranges []ItemRange) ([][]rules.Item, error)
	// SumItems returns what SumsOf would give for the items of each range.
	SumItems(ctx context.Context, ranges []ItemRange) ([]ItemSums, error)
	// Journals returns the entries of each span, in order.
	Journals(ctx context.Context, spans []JournalSpan) ([][]rules.Entry, error)
	// ItemsInUse returns, in order, the items that have units held or sold, and the ledger's time. Guarded has the number
	// of items that the caller guards in some sales. A sale that has no other item is left out.
	ItemsInUse(ctx context.Context, guarded map[string]int) ([]ItemInUse, time.Time, error)
	// RecordOnSale says until when some items are on sale.
	RecordOnSale(ctx context.Context, items []OnSale) error
	// QueuedHolds returns the queued holds whose ids come after an id, in order.
	QueuedHolds(ctx context.Context, after string, limit int) ([]rules.Hold, error)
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

// ItemRange is a sale's items from one SKU to another, both included. SKUs compare byte for byte.
type ItemRange struct{ Sale, First, Last string }

// ItemSums adds up some items. Every change to an item raises its sequence number, and so changes the sums.
type ItemSums struct{ Seq, Taken int64 }

// SumsOf adds up the items' sequence numbers, and their units that are held or sold.
func SumsOf(items []rules.Item) (sums ItemSums) {
	for _, item := range items {
		sums.Seq, sums.Taken = sums.Seq+item.Seq, sums.Taken+int64(item.Held+item.Sold)
	}
	return sums
}

// JournalSpan is an item's entries from one sequence number to another, both included.
type JournalSpan struct {
	Item        rules.ItemID
	First, Last int64
}

// OnSale says until when an item is on sale.
type OnSale struct {
	ID    rules.ItemID
	Until time.Time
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
