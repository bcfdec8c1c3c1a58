package reconcile

import (
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// samplesToConfirm is how many samples in a row must show a difference before it counts as real.
const samplesToConfirm = 3

// sample is the shop's count of an item, taken between two reads of the ledger.
type sample struct {
	before, after rules.Item
	units         int
}

func taken(i rules.Item) int { return i.Held + i.Sold }

// excess and shortfall each use the read of the ledger that gives the smaller difference.
func (r sample) excess() int    { return r.units - max(taken(r.before), taken(r.after)) }
func (r sample) shortfall() int { return min(taken(r.before), taken(r.after)) - r.units }

// history is what the ledger's note keeps of an item's samples. It is zero while the two counts agree. The JSON names
// are stored in ledgers, so they must not change.
type history struct {
	// Excesses are the excesses of the latest samples, oldest first.
	Excesses [samplesToConfirm]int `json:"excesses"`
	// Drift and Missing are the units in the alarms that are raised.
	Drift   int `json:"drift"`
	Missing int `json:"missing"`
	// Unconfirmed is the units that were left out of Missing, because the shop may not have their orders yet.
	Unconfirmed int `json:"unconfirmed"`
	// Accepted is the excess that the sale has already been paused for.
	Accepted int `json:"accepted"`

	// Seq and Units are from the last sample. CheckedBy, in Unix milliseconds, is when every order will have been
	// checked since those two last changed. Stable counts the turns after that.
	Seq       int64 `json:"seq"`
	Units     int   `json:"units"`
	CheckedBy int64 `json:"looked_by"`
	Stable    int   `json:"calm"`
}

// addExcess adds a sample, and reports whether the sale must be paused.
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

// isUnchanged reports whether both counts are as in the last sample. If either has changed, the wait starts over.
func (s *history) isUnchanged(r sample) bool {
	s.Missing = min(s.Missing, max(r.shortfall()-s.Unconfirmed, 0)) // a smaller shortfall is shown at once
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

// confirm takes a stable sample, which is exact except for the unconfirmed units. Only a stable sample may lower
// Accepted, because orders in flight can hide an excess for a time.
func (s *history) confirm(r sample, unconfirmed int) {
	s.Missing, s.Unconfirmed = max(r.shortfall()-unconfirmed, 0), unconfirmed
	s.Accepted = min(s.Accepted, max(r.excess()+unconfirmed, 0))
}

func (s *history) checkedBy() time.Time { return time.UnixMilli(s.CheckedBy) }
