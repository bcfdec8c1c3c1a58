package stock

import (
	"cmp"
	"time"
)

// Sale is a sale as the file describes it.
type Sale struct {
	Name         string
	Starts, Ends time.Time
	Paused       bool
	PerBuyer     int
	// Retired sales have ended, whatever Ends or an override says.
	Retired bool
	// Unrouted means that no route of the file takes stock from the sale.
	Unrouted bool
	// suspended is Terms.Suspended.
	suspended bool
	// MaxUnknown is how many holds may be in doubt before nothing more is sent. 0 is no limit.
	MaxUnknown int
	Items      []Offer
}

// Over reports whether the sale has ended.
func (s *Sale) Over(now time.Time) bool { return s.Retired || !s.Ends.IsZero() && !now.Before(s.Ends) }

// Offer is one item of a sale.
type Offer struct {
	SKU   string
	Total int
	// LookedUp means that Total is not known yet: somebody will call Keeper.Stock.
	LookedUp bool
	SetAside int
	Waves    []Wave
	// PerBuyer is 0 for the sale's.
	PerBuyer int
	Shards   int
}

func offersOf(sales ...Sale) map[ItemID]Offer {
	offers := map[ItemID]Offer{}
	for _, sale := range sales {
		for _, offer := range sale.Items {
			offers[ItemID{sale.Name, offer.SKU}] = offer
		}
	}
	return offers
}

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
	PerBuyer   int
	SetAside   int
	Waves      []Wave
	MaxUnknown int
	// Shards is how many counters the pre-deduction keeps. 0 means 1.
	Shards int
}

func (s *Sale) terms(o Offer) *Terms {
	return &Terms{
		Starts: s.Starts, Ends: s.Ends, Paused: s.Paused, PerBuyer: cmp.Or(o.PerBuyer, s.PerBuyer),
		SetAside: o.SetAside, Waves: o.Waves, MaxUnknown: s.MaxUnknown, Shards: o.Shards,
		Retired: s.Retired, Suspended: s.suspended,
	}
}

// closed says why nothing is sold at the moment.
func (t *Terms) closed(now time.Time) Reason {
	switch {
	case t.Retired:
		return Ended
	case !t.Starts.IsZero() && now.Before(t.Starts):
		return NotStarted
	case !t.Ends.IsZero() && !now.Before(t.Ends):
		return Ended
	case t.Paused:
		return Paused
	}
	return ""
}

// split divides the units that no hold has. What is set aside comes first, then the waves to come.
func (t *Terms) split(c Counts, now time.Time) (available, setAside, upcoming int) {
	for _, w := range t.Waves {
		if now.Before(w.At) {
			upcoming += w.Units
		}
	}
	setAside = min(t.SetAside, c.free())
	upcoming = min(upcoming, c.free()-setAside)
	return c.free() - setAside - upcoming, setAside, upcoming
}

// available is the units that a claim can have.
func (t *Terms) available(c Counts, now time.Time) int {
	available, _, _ := t.split(c, now)
	return available
}

// Wait is the time until the item opens or has its next wave, or 0 if neither is to come.
func (s *Shelf) Wait(now time.Time) time.Duration {
	t := s.terms.Load()
	if t == nil {
		return 0
	}
	if now.Before(t.Starts) {
		return t.Starts.Sub(now)
	}
	var wait time.Duration
	for _, w := range t.Waves {
		if until := w.At.Sub(now); until > 0 && (wait == 0 || until < wait) {
			wait = until
		}
	}
	return wait
}

// Current picks, of one SKU's shelves in several sales, the first that is open, else the next to
// open, else the last to have ended.
func Current(shelves []*Shelf, now time.Time) (shelf *Shelf, ended bool) {
	var next, last *Terms
	var nextShelf, lastShelf *Shelf
	for _, s := range shelves {
		t := s.terms.Load()
		if t == nil {
			return s, false // and the claim is unavailable
		}
		switch t.closed(now) {
		case NotStarted:
			if next == nil || t.Starts.Before(next.Starts) {
				next, nextShelf = t, s
			}
		case Ended:
			if last == nil || !t.Ends.Before(last.Ends) {
				last, lastShelf = t, s
			}
		default:
			return s, false
		}
	}
	return cmp.Or(nextShelf, lastShelf), nextShelf == nil
}
