package reconcile

import (
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// samplesToConfirm is how many readings in a row make a difference real.
const samplesToConfirm = 3

// sample is the shop's count of an item, between two readings of the ledger.
type sample struct {
	before, after rules.Item
	units         int
}

func taken(i rules.Item) int { return i.Held + i.Sold }

// excess and shortfall each give the ledger the benefit of the doubt.
func (r sample) excess() int    { return r.units - max(taken(r.before), taken(r.after)) }
func (r sample) shortfall() int { return min(taken(r.before), taken(r.after)) - r.units }

// history is what the fleet remembers of an item's readings. It is zero while the books agree.
type history struct {
	// Excesses are the latest readings, oldest first.
	Excesses [samplesToConfirm]int `json:"excesses"`
	// Drift and Missing are the units in the alarms that stand.
	Drift   int `json:"drift"`
	Missing int `json:"missing"`
	// Unconfirmed is the units that Missing allowed for.
	Unconfirmed int `json:"unconfirmed"`
	// Accepted is the excess that the sale has already been paused for.
	Accepted int `json:"accepted"`

	// Seq and Units are the last reading. LookedBy, in Unix milliseconds, is when every order will have
	// been asked about since they last changed, and Calm counts the turns after that.
	Seq       int64 `json:"seq"`
	Units     int   `json:"units"`
	CheckedBy int64 `json:"looked_by"`
	Stable    int   `json:"calm"`
}

// addExcess takes in a reading, and reports whether the sale must be paused.
func (s *history) addExcess(r sample, paused bool) (pause bool) {
	latest := max(r.excess(), 0)
	copy(s.Excesses[:], s.Excesses[1:])
	s.Excesses[samplesToConfirm-1] = latest
	least, most := latest, latest
	for _, excess := range s.Excesses {
		least, most = min(least, excess), max(most, excess)
	}
	switch {
	case least > 0:
		s.Drift = latest
	case most == 0:
		s.Drift = 0
	}
	pause = least > s.Accepted && !paused
	if least > 0 && (pause || paused) {
		s.Accepted = max(s.Accepted, latest) // what the alarm shows is what a resume accepts
	}
	return pause
}

// isUnchanged reports whether neither book has changed since the last reading, and starts afresh if one has.
func (s *history) isUnchanged(r sample) bool {
	s.Missing = min(s.Missing, max(r.shortfall()-s.Unconfirmed, 0)) // good news need not wait
	if r.shortfall() <= 0 && s.Accepted == 0 {
		s.Unconfirmed, s.Seq, s.Units, s.CheckedBy, s.Stable = 0, 0, 0, 0, 0
		return false
	}
	if s.Seq == r.after.Seq && s.Units == r.units {
		return true
	}
	s.Seq, s.Units, s.CheckedBy, s.Stable = r.after.Seq, r.units, 0, 0
	return false
}

// confirm takes a calm reading, which is exact but for the units that the shop may not have.
// Only such a one may lower what was accepted: orders in flight hide an excess for a time.
func (s *history) confirm(r sample, unconfirmed int) {
	s.Missing, s.Unconfirmed = max(r.shortfall()-unconfirmed, 0), unconfirmed
	s.Accepted = min(s.Accepted, max(r.excess()+unconfirmed, 0))
}

func (s *history) checkedBy() time.Time { return time.UnixMilli(s.CheckedBy) }
