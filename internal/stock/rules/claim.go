// Package rules has the arithmetic of a sale: items, holds, the moves of a hold, and the function that decides them.
//
// It is pure: it has no clock, no lock and no I/O. Start with Decide, then Hold and Move.
package rules

import (
	"cmp"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
)

// ItemID names an item: one SKU in one sale.
type ItemID struct {
	Sale string
	SKU  string
}

// Compare gives the order in which every transaction locks items, so that no two wait for each other.
func (a ItemID) Compare(b ItemID) int {
	return cmp.Or(cmp.Compare(a.Sale, b.Sale), cmp.Compare(a.SKU, b.SKU))
}

// Line is a number of units of one item.
type Line struct {
	Sale     string `json:"sale"`
	SKU      string `json:"sku"`
	Quantity int    `json:"quantity"`
}

// Item is the item that the line is for.
func (l Line) Item() ItemID { return ItemID{l.Sale, l.SKU} }

// Claim asks the ledger for all of its lines or none.
type Claim struct {
	// HoldID is made by the gateway, so that it can find the hold after a lost commit.
	HoldID string
	Buyer  string
	// Key is the idempotency key, or empty.
	Key string
	// Lines are sorted by SKU, one for each.
	Lines []Line
	Route string
	// OrderID is set if the shop has named the order before it is sent.
	OrderID string
	// Pays marks a payment for the order with OrderID. Its hold owns the order from the start, so an order gets only one.
	Pays bool
	// Timeout is the upstream's timeout. The sender gets it once to send the order, and once more for the reply.
	Timeout time.Duration
	// Queued, if it has a request, queues the order instead of making this gateway its sender.
	Queued QueuedRequest
	// ReadsAllHolds marks a holder whom memory would have refused. All of their holds are read, so that
	// the refusal can be remembered for every idempotency key that none of those holds has.
	ReadsAllHolds bool
	// QueueFull means that the route's queue has no room, so only a winner's retry is answered.
	QueueFull bool
}

// StrongerReason picks the reason that takes precedence when two lines of a claim are refused.
func StrongerReason(a, b refusal.Reason) refusal.Reason {
	if a == "" || b == "" {
		return cmp.Or(a, b)
	}
	for _, r := range [...]refusal.Reason{refusal.Unavailable, refusal.NotStarted, refusal.Ended, refusal.Paused, refusal.BuyerLimit, refusal.SoldOut} {
		if a == r || b == r {
			return r
		}
	}
	return a
}

// Shortage says why quantity units cannot be taken from those available. It is empty if they can.
func Shortage(available, quantity int) refusal.Reason {
	switch {
	case available <= 0:
		return refusal.SoldOut
	case available < quantity:
		return refusal.NotEnoughStock
	}
	return ""
}

// Outcome is the ledger's answer to a claim: a reason, a new hold, or a hold to replay.
type Outcome struct {
	Reason refusal.Reason
	// Failure is the cause of the reason Unavailable, if the claim's commit failed.
	Failure string
	Hold    Hold
	// Replay means that Hold is an earlier one with the same key, whose order the shop has taken.
	Replay bool
	// LiveKeys are the keys under which a refused buyer would have had another answer.
	LiveKeys []string
}

// Won reports whether the claim was given a new hold.
func (o *Outcome) Won() bool { return o.Reason == "" && !o.Replay }

// QueuedRequest is an order that waits in the ledger, to be sent later by any gateway.
type QueuedRequest struct {
	// Request is opaque here. It is erased as soon as nobody may send it again.
	Request []byte
	// Repeatable orders go to a receiver that drops repeats, so one whose outcome is unknown is sent again.
	Repeatable bool
}
