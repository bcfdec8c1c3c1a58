package stock

import (
	"cmp"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Sale is a sale as the file describes it.
type Sale struct {
	Name         string
	Starts, Ends time.Time
	Paused       bool
	PerBuyer     int
	// PerBuyerTotal is Terms.PerBuyerTotal.
	PerBuyerTotal int
	// Retired sales have ended, whatever Ends or an override says.
	Retired bool
	// Unrouted means that no route of the file takes stock from the sale.
	Unrouted bool
	// suspended is Terms.Suspended.
	suspended bool
	// MaxUnknown is how many holds may be unknown before nothing more is sent. 0 is no limit.
	MaxUnknown int
	// UnknownPerBuyer is Terms.UnknownPerBuyer.
	UnknownPerBuyer int
	Items           []Offer
}

// Over reports whether the sale has ended.
func (s *Sale) Over(now time.Time) bool { return s.Retired || !s.Ends.IsZero() && !now.Before(s.Ends) }

// Offer is one item of a sale.
type Offer struct {
	SKU string
	// Name is for operators, and may be empty.
	Name  string
	Total int
	// LookedUp means that Total is not known yet: somebody will call Totals.SetLookedUpTotal.
	LookedUp bool
	SetAside int
	Waves    []rules.Wave
	// PerBuyer is 0 to use the sale's limit.
	PerBuyer int
	Shards   int
}

func offersOf(sales ...Sale) map[rules.ItemID]Offer {
	offers := map[rules.ItemID]Offer{}
	for _, sale := range sales {
		for _, offer := range sale.Items {
			offers[sale.itemID(offer)] = offer
		}
	}
	return offers
}

func (s *Sale) itemID(o Offer) rules.ItemID { return rules.ItemID{Sale: s.Name, SKU: o.SKU} }

// Terms says when and to whom one of the sale's items is sold.
func (s *Sale) Terms(o Offer) *rules.Terms {
	return &rules.Terms{
		Starts: s.Starts, Ends: s.Ends, Paused: s.Paused, PerBuyer: cmp.Or(o.PerBuyer, s.PerBuyer),
		SetAside: o.SetAside, Waves: o.Waves, MaxUnknown: s.MaxUnknown, Shards: o.Shards,
		PerBuyerTotal: s.PerBuyerTotal, UnknownPerBuyer: s.UnknownPerBuyer, Retired: s.Retired, Suspended: s.suspended,
	}
}
