package config

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// Sale is some items on sale for a time.
type Sale struct {
	// Starts and Ends are zero when left out. The offset is required.
	Starts time.Time `yaml:"starts"`
	Ends   time.Time `yaml:"ends"`
	// Retired ends the sale for good, while its orders are still followed. Default false.
	Retired bool `yaml:"retired"`
	// Public lets anybody read the sale's state and available units at /_stockgate/sales/NAME. Default false.
	Public bool `yaml:"public"`
	// PerBuyer is the units of each item that one buyer may have. Default: no limit.
	PerBuyer int `yaml:"per_buyer" min:"1" max:"1000000000"`
	// PerBuyerTotal is the units of all items together that one buyer may have. Default: no limit.
	PerBuyerTotal int `yaml:"per_buyer_total" min:"1" max:"1000000000"`
	// MaxUnknown is how many holds may be unknown before no more orders are sent. Default none: a breaker
	// stops orders while the shop gives unclear answers.
	MaxUnknown int `yaml:"max_unknown" min:"1" max:"1000000000"`
	// Items are keyed by SKU, as the text written.
	Items map[string]*Item `yaml:"items" required:"{\"1001\": {total: 100}}" min:"1" max:"100000"`
	// Orders makes the shop's yes an unpaid order, to be followed. Default none: a yes is a sale.
	Orders *Orders `yaml:"orders"`
}

// buyerLimit names a key by which the sale or one of its items limits buyers. It is empty if there is none.
func (s *Sale) buyerLimit() string {
	limitsItems := s.PerBuyer > 0
	for _, item := range s.Items {
		limitsItems = limitsItems || item != nil && item.PerBuyer > 0
	}
	switch {
	case limitsItems:
		return "per_buyer"
	case s.PerBuyerTotal > 0:
		return "per_buyer_total"
	}
	return ""
}

func (s *Sale) Check(at *decode.Place, c *Config) {
	if ends := at.Key("ends"); ends.Valid() && at.Key("starts").Valid() && !s.Ends.After(s.Starts) {
		ends.Errorf("is not after starts; write a later time, and check the UTC offsets")
	}
	for sku, item := range s.Items {
		if item != nil {
			item.checkWaves(at.Key("items").Key(sku).Key("waves"), s)
		}
	}
	isThis := func(name string) bool { return c.Sales[name] == s }
	sells := func(r *Route) bool {
		return r.Order != nil && slices.ContainsFunc(r.Order.Sale, isThis) && r.TakesHolds()
	}
	if s.Orders != nil {
		s.Orders.checkFollowed(at.Key("orders"), c.Routes, sells)
		s.Orders.warnOfLatePayments(at.Key("orders"), c.Routes, sells)
		s.Orders.warnOfCleanedBuyer(at.Key("orders"), c, sells)
	}
	if !s.Retired && !slices.ContainsFunc(c.Routes, sells) {
		at.Warnf("no route takes stock from this sale, so nothing guards it; name it in the order of a route with the stock filter, or add retired: true")
	}
}

// Sells reports whether the route takes stock from a sale.
func (r *Route) Sells(sale string) bool {
	return r.Order != nil && slices.Contains(r.Order.Sale, sale) && r.TakesHolds()
}

// hides returns a SKU that both sales have, if they are ever open together. A route sells it from the first only.
func (s *Sale) hides(later *Sale) (sku string, ok bool) {
	endsBefore := func(a, b *Sale) bool { return a.Retired || !a.Ends.IsZero() && !a.Ends.After(b.Starts) }
	if endsBefore(s, later) || endsBefore(later, s) {
		return "", false
	}
	for each := range later.Items {
		if _, shared := s.Items[each]; shared && (!ok || each < sku) {
			sku, ok = each, true
		}
	}
	return sku, ok
}

// warnOfSharedSKUs looks at the sales that one order names.
func (o *Order) warnOfSharedSKUs(at *decode.Place, sales map[string]*Sale) {
	for i, name := range o.Sale {
		for _, earlier := range o.Sale[:i] {
			if earlier == name || sales[earlier] == nil || sales[name] == nil {
				continue
			}
			if sku, ok := sales[earlier].hides(sales[name]); ok {
				at.Index(i).Warnf("sale %s also has item %s and comes first, so this one never sells it while both are open, "+
					"even after the first sells out; end the first when this one starts, or use waves", decode.Quote(earlier), decode.Quote(sku))
				break
			}
		}
	}
}

const (
	// maxUnits bounds a total.
	maxUnits = 1_000_000_000
	// maxItemName is in characters.
	maxItemName = 200
)

// Item is one SKU in a sale.
type Item struct {
	// Name is shown to operators beside the SKU. Default none.
	Name string `yaml:"name"`
	// Total applies only until the item's first hold. Required.
	Total Total `yaml:"total" required:"100"`
	// SetAside is the units of the total that are never sold here. Default none.
	SetAside int `yaml:"set_aside" min:"0" max:"1000000000"`
	// Waves are the units of the total that go on sale after the start. Default none.
	Waves []Wave `yaml:"waves" max:"100"`
	// PerBuyer overrides the sale's. Default: the sale's.
	PerBuyer int `yaml:"per_buyer" min:"1" max:"1000000000"`
	// Shards is how many Redis keys the item's counter is split over. Default: one.
	Shards int `yaml:"shards" min:"1" max:"64"`
}

// Total is a number of units, or the lookup that gives it.
type Total struct {
	Units int
	// Lookup is zero for a number.
	Lookup Origin
}

// Wave is some units that go on sale at a time.
type Wave struct {
	At    time.Time `yaml:"at" required:"2027-01-01T14:00:00+08:00"`
	Units int       `yaml:"units" required:"40" min:"1" max:"1000000000"`
}

func (t *Total) ParseText(at *decode.Place) {
	if strings.HasPrefix(strings.ToLower(at.Text), "lookup:") {
		t.Lookup.ParseText(at)
		return
	}
	switch t.Units = at.Integer(); {
	case at.HasError:
	case t.Units < 0:
		at.Errorf("%s is too small; write 0 or more", at.Display())
	case t.Units > maxUnits:
		at.Errorf("%s is too large; write %d or less", at.Display(), maxUnits)
	}
}

func (i *Item) Check(at *decode.Place, c *Config) {
	if total := at.Key("total"); total.Valid() && i.Total.Lookup.Kind != "" {
		checkLookupUse(total, c, i.Total.Lookup, "sku")
	}
	if length := utf8.RuneCountInString(i.Name); length > maxItemName {
		at.Key("name").Errorf("is %d characters long; keep it to %d", length, maxItemName)
	}
	kept := i.SetAside
	for _, w := range i.Waves {
		kept += w.Units
	}
	if total := at.Key("total"); total.Valid() && i.Total.Lookup.Kind == "" && kept > i.Total.Units {
		total.Errorf("is less than set_aside and the waves, which are parts of it; write %d or more", kept)
	}
}

func (i *Item) checkWaves(waves *decode.Place, s *Sale) {
	for n, w := range i.Waves {
		switch at := waves.Index(n).Key("at"); {
		case !at.Valid():
		case !s.Ends.IsZero() && !w.At.Before(s.Ends):
			at.Errorf("is not before the sale ends, so these units would never be sold; write an earlier time")
		case w.At.Before(s.Starts):
			at.Warnf("is before the sale starts, so these units go on sale with the rest; check the UTC offsets")
		}
	}
}
