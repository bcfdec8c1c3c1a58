package stock

import (
	"context"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Prededucter turns losers away before they reach the ledger. Everything that it holds may be lost without harm.
type Prededucter interface {
	// Registry is required, so that no wrapper can leave out the check for another ledger.
	Registry
	// Take answers within the Redis timeout, and with AskLedger whenever it cannot tell.
	Take(Ask) Answer
	// GiveBack returns the units and the mark of an Ask that was Taken. It never blocks, and may be lost.
	GiveBack(Ask)
	// Sync overwrites the counters with the ledger's. It is called several times a second.
	Sync(ctx context.Context, counters []Counter) error
}

// Ask is a claim as the pre-deduction sees it.
type Ask struct {
	Buyer string
	// Keyed claims may be retries, which only the ledger can replay.
	Keyed bool
	// Lines are never changed after the call. A claim of several lines only reads.
	Lines []AskLine
}

// AskLine is a line with its item's terms.
type AskLine struct {
	Item     rules.ItemID
	Quantity int
	// PerBuyer is 0 for no limit.
	PerBuyer int
	// Shards is how many keys the counter is split over. 0 means 1.
	Shards int
}

// Answer is what the pre-deduction says of a claim.
type Answer uint8

// The answers.
const (
	// AskLedger means that nothing was deducted and nothing is known.
	AskLedger Answer = iota
	// Taken means that the units were deducted and the buyer marked.
	Taken
	OverBuyerLimit
	NoneLeft
	TooFewLeft
)

// Counter is what the ledger has on sale of an item, as of a sequence number.
type Counter struct {
	Item      rules.ItemID
	Available int
	Seq       int64
	// Shards is how many keys the counter is split over. 0 means 1.
	Shards int
}
