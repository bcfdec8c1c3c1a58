package rules

import (
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
)

// Wave is a part of the total that goes on sale late.
type Wave struct {
	At    time.Time
	Units int
}

// Terms say when and to whom an item is sold.
type Terms struct {
	// Starts and Ends are zero for no bound.
	Starts, Ends    time.Time
	Paused, Retired bool
	// Suspended is a pause after a restore of the ledger, which stops queued orders too.
	Suspended bool
	// PerBuyer is 0 for no limit.
	PerBuyer int
	// PerBuyerTotal limits a buyer's units of all the sale's items together. It is 0 for no limit.
	PerBuyerTotal int
	SetAside      int
	Waves         []Wave
	MaxUnknown    int
	// UnknownPerBuyer is how many unknown units of the sale stop a buyer from claiming more. 0 is no limit.
	UnknownPerBuyer int
	// Shards is how many counters the pre-deduction keeps. 0 means 1.
	Shards int
}

// ClosedReason says why nothing is sold at the moment.
func (t *Terms) ClosedReason(now time.Time) refusal.Reason {
	switch {
	case t.Retired:
		return refusal.Ended
	case !t.Starts.IsZero() && now.Before(t.Starts):
		return refusal.NotStarted
	case !t.Ends.IsZero() && !now.Before(t.Ends):
		return refusal.Ended
	case t.Paused:
		return refusal.Paused
	}
	return ""
}

// Split divides the units that no hold has. What is set aside comes first, then the waves to come.
func (t *Terms) Split(c Counts, now time.Time) (available, setAside, upcoming int) {
	for _, w := range t.Waves {
		if now.Before(w.At) {
			upcoming += w.Units
		}
	}
	setAside = min(t.SetAside, c.Free())
	upcoming = min(upcoming, c.Free()-setAside)
	return c.Free() - setAside - upcoming, setAside, upcoming
}

// Available is the units that a claim can have.
func (t *Terms) Available(c Counts, now time.Time) int {
	available, _, _ := t.Split(c, now)
	return available
}
