package rules

import (
	"errors"
	"fmt"
)

// Counts are an item's units as the ledger has them. Held + Sold never exceeds Total.
type Counts struct {
	Total int `json:"total"`
	Held  int `json:"held"`
	Sold  int `json:"sold"`
}

// AfterMove returns the counts after quantity units go from one state to another.
func (c Counts) AfterMove(from, to State, quantity int) Counts {
	return c.plus(from, -quantity).plus(to, quantity)
}

func (c Counts) plus(s State, quantity int) Counts {
	switch {
	case s.Held():
		c.Held += quantity
	case s == Sold:
		c.Sold += quantity
	}
	return c
}

// Free is the units that no hold has. Some of them may be set aside, or in waves to come.
func (c Counts) Free() int { return c.Total - c.Held - c.Sold }

// Item is an item's row in the ledger.
type Item struct {
	ID ItemID
	Counts
	// Seq is the number of the item's last journal entry. It is 0 until the item has a total.
	Seq int64
	// Pinned items have had a hold or an operator's total, so a file cannot set their total.
	Pinned bool
}

// SetTotal sets an item's total. Only an operator changes that of a pinned item.
type SetTotal struct {
	Item  ItemID
	Total int
	// From, if set, is the total that the item must still have.
	From  *int
	Cause Cause
	// Actor names the admin token behind it, if there is one.
	Actor string
	// NoHoldUpTo is a sequence number up to which the item has had no hold, or 0.
	NoHoldUpTo int64
}

// TooFewError refuses a total that is lower than the units that are already taken or reserved.
type TooFewError struct {
	// Least is the lowest total that the item could have had.
	Least int
}

func (e *TooFewError) Error() string {
	return fmt.Sprintf("%d units are held, sold, set aside or in waves to come; send that total or more, or release holds first", e.Least)
}

// TotalChangedError refuses a total that would replace one which its sender has not seen.
type TotalChangedError struct{ Now, Seen int }

func (e *TotalChangedError) Error() string {
	return fmt.Sprintf("the total is now %d, not %d, so nothing was changed; look at it again", e.Now, e.Seen)
}

// ErrNotStocked refuses a total for an item that has no row, or is in no sale.
var ErrNotStocked = errors.New("the item is not in the ledger yet")
