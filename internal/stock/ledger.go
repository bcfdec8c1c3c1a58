package stock

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Ledger is the database that decides. Every gateway of a fleet has the same one.
type Ledger interface {
	// Prepare connects and migrates. It is called until it succeeds, and before anything else.
	Prepare(ctx context.Context) (Identity, error)
	// AddItems makes a row with no total for each item that has none.
	AddItems(ctx context.Context, items []ItemID) error
	// Commit locks the items, then reads the holds, calls decide once, and durably writes its changes.
	// Calls never overlap. After an error other than ErrConflict or ErrRejected, the changes may
	// or may not have been written.
	Commit(ctx context.Context, need Need, decide func(Snapshot) Changes) error
	// Items returns the sales' items, and the ledger's time.
	Items(ctx context.Context, sales []string) ([]Item, time.Time, error)
	// ItemsInUse returns, in order, the items of any sale that have units held or sold, and the ledger's time.
	ItemsInUse(ctx context.Context) ([]ItemInUse, time.Time, error)
	// RecordOnSale says until when some items of a sale are on sale.
	RecordOnSale(ctx context.Context, sale string, skus []string, until time.Time) error
	// QueuedHolds returns the queued holds whose ids come after an id, in order.
	QueuedHolds(ctx context.Context, after string, limit int) ([]Hold, error)
	// Journal returns an item's entries after a sequence number, in order.
	Journal(ctx context.Context, item ItemID, after int64, limit int) ([]Entry, error)
	// Due returns holds that match, longest overdue first.
	Due(ctx context.Context, q DueQuery) ([]Hold, error)
	// Doubts counts the holds that are unknown or oversold.
	Doubts(ctx context.Context) ([]Doubt, error)
	// AddOverrides numbers and records changes, all or none.
	AddOverrides(ctx context.Context, changes []Override) error
	// Overrides returns the changes after a sequence number, in order.
	Overrides(ctx context.Context, after int64, limit int) ([]Override, error)
	// Post leaves a note for the fleet, in place of any of that name.
	Post(ctx context.Context, note Note, lasts time.Duration) error
	// Notes returns the notes that have not expired and whose names start with prefix.
	Notes(ctx context.Context, prefix string) ([]Note, error)
}

// Errors that a Ledger wraps.
var (
	// ErrConflict is a deadlock, a lock timeout or ErrCollision. Nothing was written, and the same batch may pass.
	ErrConflict = errors.New("the transaction met another")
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

// Need lists what a decision must see. No list has repeats.
type Need struct {
	// Items are sorted, which is the order to lock them in.
	Items   []ItemID
	HoldIDs []string
	// Buyers asks for every live hold of each.
	Buyers []string
	// Keys asks for the live hold with each key.
	Keys []BuyerKey
	// OrderIDs asks for the holds that own each.
	OrderIDs []string
}

// BuyerKey is an idempotency key in its scope.
type BuyerKey struct {
	Buyer string
	Key   string
}

// Snapshot answers a Need. It may have more holds than were asked for, and some twice.
type Snapshot struct {
	Now   time.Time
	Items []Item
	Holds []Hold
}

// Changes are what a decision writes, in the order of these fields.
type Changes struct {
	Items    []Item
	Updated  []Update
	Inserted []*Hold
	Journal  []Entry
}

// Update is a changed hold. Its flags spare the database from rewriting indexes that did not change.
type Update struct {
	*Hold
	// KeyChanged is set when the key, or whether the hold is live, is not what it was.
	KeyChanged bool
	// OrderChanged is set when the order id or its ownership is not what it was.
	OrderChanged bool
}

// DueQuery selects holds that somebody must look at.
type DueQuery struct {
	// Sale is empty for all sales.
	Sale string
	// Route is empty for all routes.
	Route string
	// Sendable leaves out holds that have no request.
	Sendable bool
	State    State
	By       time.Time
	Limit    int
}

// Doubt counts a sale's holds in one state.
type Doubt struct {
	Sale  string
	State State
	Holds int
}

// Note is a word from one gateway to the others. Its name is at most 700 bytes.
type Note struct {
	Name, Value string
}
