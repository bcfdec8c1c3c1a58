package stock

import (
	"cmp"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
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
	Waves    []rules.Wave
	// PerBuyer is 0 for the sale's.
	PerBuyer int
	Shards   int
}

func offersOf(sales ...Sale) map[rules.ItemID]Offer {
	offers := map[rules.ItemID]Offer{}
	for _, sale := range sales {
		for _, offer := range sale.Items {
			offers[rules.ItemID{sale.Name, offer.SKU}] = offer
		}
	}
	return offers
}

func (s *Sale) terms(o Offer) *rules.Terms {
	return &rules.Terms{
		Starts: s.Starts, Ends: s.Ends, Paused: s.Paused, PerBuyer: cmp.Or(o.PerBuyer, s.PerBuyer),
		SetAside: o.SetAside, Waves: o.Waves, MaxUnknown: s.MaxUnknown, Shards: o.Shards,
		Retired: s.Retired, Suspended: s.suspended,
	}
}

// Wait is the time until the item opens or has its next wave, or 0 if neither is to come.
func (s *ItemCache) Wait(now time.Time) time.Duration {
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
func Current(shelves []*ItemCache, now time.Time) (shelf *ItemCache, ended bool) {
	var next, last *rules.Terms
	var nextShelf, lastShelf *ItemCache
	for _, s := range shelves {
		t := s.terms.Load()
		if t == nil {
			return s, false // and the claim is unavailable
		}
		switch t.ClosedReason(now) {
		case refusal.NotStarted:
			if next == nil || t.Starts.Before(next.Starts) {
				next, nextShelf = t, s
			}
		case refusal.Ended:
			if last == nil || !t.Ends.Before(last.Ends) {
				last, lastShelf = t, s
			}
		default:
			return s, false
		}
	}
	return cmp.Or(nextShelf, lastShelf), nextShelf == nil
}
