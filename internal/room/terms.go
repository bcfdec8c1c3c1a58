package room

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// MaxShownItems bounds the answer to a poll.
const MaxShownItems = 50

// Stock is the part of stock.Service that a room follows.
type Stock interface {
	// Now is the time on the ledger's clock.
	Now() time.Time
	Up() bool
	Sale(name string) (stock.Sale, error)
	Item(id rules.ItemID) rules.Item
	ReadOverrides(ctx context.Context) error
}

// terms are the settings in force for a room and for its sale.
type terms struct {
	*config.Room
	// sale is zero for a room that has none.
	sale stock.Sale
	// known is false during a reload, for the moment in which the room is there and its sale is not.
	known bool
}

func termsOf(settings *config.Room, from Stock) terms {
	if settings.Sale == "" {
		return terms{Room: settings, known: true}
	}
	sale, err := from.Sale(settings.Sale)
	return terms{Room: settings, sale: sale, known: err == nil}
}

// needsItems reports whether the stock decides who is let in.
func (t *terms) needsItems(now time.Time) bool { return t.Sale != "" && t.limit(1, now) > 0 }

func (t *terms) early(now time.Time) bool { return now.Before(t.sale.Starts) }

// limit is how many passes may be alive.
func (t *terms) limit(available int64, now time.Time) int64 {
	switch {
	case !t.known || t.Paused || t.sale.Paused || t.early(now) || t.sale.Over(now):
		return 0
	case t.Sale == "":
		return int64(t.MaxActive)
	case available == 0:
		return 0
	}
	return min(int64(t.MaxActive), max(int64(t.MinActive), available*int64(t.PerUnit)))
}

// Item is what is left of one item.
type Item struct {
	SKU       string `json:"-"`
	Available int    `json:"available"`
	// Held units come back if their orders are not paid.
	Held int `json:"held"`
	// Upcoming units go on sale in a later wave.
	Upcoming int `json:"upcoming"`
}

// supply is what is left of a sale.
type supply struct {
	items                     []Item
	available, held, upcoming int64
	// incomplete means that some item has no total yet.
	incomplete bool
}

func (t *terms) supply(rows []rules.Item, now time.Time) (s supply) {
	bySKU := make(map[string]rules.Item, len(rows))
	for _, row := range rows {
		bySKU[row.ID.SKU] = row
	}
	for _, offer := range t.sale.Items {
		row := bySKU[offer.SKU]
		if row.Seq == 0 {
			s.incomplete = true
			continue
		}
		item := Item{SKU: offer.SKU, Held: row.Held}
		item.Available, _, item.Upcoming = (&rules.Terms{SetAside: offer.SetAside, Waves: offer.Waves}).Split(row.Counts, now)
		s.items = append(s.items, item)
		s.available += int64(item.Available)
		s.held += int64(item.Held)
		s.upcoming += int64(item.Upcoming)
	}
	return s
}

// Delay says why the line stands still.
type Delay string

// The delays.
const (
	Paused Delay = "paused"
	// AllHeld means that every unit that is left is in an order that is not paid yet.
	AllHeld Delay = "all_held"
	// NextWave means that no unit is available until a later wave.
	NextWave Delay = "next_wave"
)

// Outlook is what every visitor is told about the sale. It is replaced, never changed.
type Outlook struct {
	terms
	// Starts is zero if there is no such time.
	Starts time.Time
	// Delay is empty while the line can move.
	Delay Delay
	// Items has the first items, by SKU.
	Items []Item
	// JSON has the three fields above as members of an object, without its braces. Every poll repeats them.
	JSON []byte
	// Units is how many are available, held or upcoming, over all items.
	Units int64

	available int64
	soldOut   bool
}

// newOutlook reads only memory.
func newOutlook(settings *config.Room, from Stock) *Outlook {
	o := &Outlook{terms: termsOf(settings, from)}
	o.Starts = o.sale.Starts
	rows := make([]rules.Item, len(o.sale.Items))
	for i, offer := range o.sale.Items {
		rows[i] = from.Item(rules.ItemID{Sale: settings.Sale, SKU: offer.SKU})
	}
	s := o.supply(rows, from.Now())
	o.available, o.Units = s.available, s.available+s.held+s.upcoming
	o.soldOut = len(s.items) > 0 && !s.incomplete && o.Units == 0
	switch {
	case settings.Paused || o.sale.Paused:
		o.Delay = Paused
	case s.available == 0 && s.upcoming > 0:
		o.Delay = NextWave
	case s.available == 0 && s.held > 0:
		o.Delay = AllHeld
	}

	slices.SortFunc(s.items, func(a, b Item) int { return cmp.Compare(a.SKU, b.SKU) })
	o.Items = s.items[:min(len(s.items), MaxShownItems)]
	bySKU := map[string]Item{}
	for _, item := range o.Items {
		bySKU[item.SKU] = item
	}
	var starts *time.Time
	if !o.Starts.IsZero() {
		starts = new(o.Starts.UTC())
	}
	object, _ := json.Marshal(struct { // it has nothing that could fail
		Starts *time.Time      `json:"starts"`
		Delay  Delay           `json:"delay,omitempty"`
		Items  map[string]Item `json:"items"`
	}{starts, o.Delay, bySKU})
	o.JSON = object[1 : len(object)-1]
	return o
}

// Closed returns Ended or SoldOut if there is nothing to wait for, and otherwise "".
func (o *Outlook) Closed(now time.Time) State {
	switch {
	case o.sale.Over(now):
		return Ended
	case o.soldOut && !o.early(now):
		return SoldOut
	}
	return ""
}
