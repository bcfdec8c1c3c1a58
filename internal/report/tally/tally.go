package tally

import "time"

// afterLastWinner is how long a timeline goes on after the latest winner. Scripts that go on asking for weeks would
// otherwise make its steps so long that the sale itself is one point.
const afterLastWinner = time.Hour

// Tally is what was counted for one sale. It is stored as JSON, so its names never change.
type Tally struct {
	// Since is when the counting began.
	Since time.Time `json:"since,omitzero"`
	// Attempts counts orders, and Items counts them again for each SKU that they asked for.
	Attempts int64            `json:"attempts"`
	Items    map[string]int64 `json:"items"`
	Refusals map[string]int64 `json:"refusals"`
	LastWon  time.Time        `json:"last_won,omitzero"`
	Timeline Timeline         `json:"timeline"`
}

// New returns an empty tally.
func New(since time.Time) *Tally {
	return &Tally{Since: since, Items: map[string]int64{}, Refusals: map[string]int64{}, Timeline: Timeline{Step: 1, Points: map[int64]Point{}}}
}

// Add adds another tally's counts.
func (t *Tally) Add(other *Tally) {
	t.Attempts += other.Attempts
	for sku, n := range other.Items {
		t.Items[sku] += n
	}
	for reason, n := range other.Refusals {
		t.Refusals[reason] += n
	}
	if other.LastWon.After(t.LastWon) {
		t.LastWon = other.LastWon
	}
	for second, point := range other.Timeline.Points {
		if at := time.Unix(second, 0); t.LastWon.IsZero() || at.Sub(t.LastWon) <= afterLastWinner {
			t.Timeline.Add(at, point)
		}
	}
}
