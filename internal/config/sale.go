package config

import (
	"slices"
	"time"
)

// Sale is some items on sale for a time.
type Sale struct {
	// Starts and Ends are zero when left out. The offset is required.
	Starts time.Time `yaml:"starts"`
	Ends   time.Time `yaml:"ends"`
	// Retired ends the sale for good, while its orders are still followed. Default false.
	Retired bool `yaml:"retired"`
	// PerBuyer is the units of each item that one buyer may have. Default: no limit.
	PerBuyer int `yaml:"per_buyer" min:"1" max:"1000000000"`
	// MaxUnknown is how many holds may be unknown before no more orders are sent. Default 100.
	MaxUnknown int `yaml:"max_unknown" default:"100" min:"1" max:"1000000000"`
	// Items are keyed by SKU, as the text written.
	Items map[string]*Item `yaml:"items" required:"{\"1001\": {total: 100}}" min:"1" max:"100000"`
	// Orders makes the shop's yes an unpaid order, to be followed. Default none: a yes is a sale.
	Orders *Orders `yaml:"orders"`
}

// limitsBuyers reports whether the sale or any of its items has a per_buyer.
func (s *Sale) limitsBuyers() bool {
	for _, item := range s.Items {
		if item != nil && item.PerBuyer > 0 {
			return true
		}
	}
	return s.PerBuyer > 0
}

func (s *Sale) check(at *place, c *Config) {
	if ends := at.key("ends"); ends.sound() && at.key("starts").sound() && !s.Ends.After(s.Starts) {
		ends.errorf("is not after starts; write a later time, and mind the offsets")
	}
	for sku, item := range s.Items {
		if item != nil {
			item.checkWaves(at.key("items").key(sku).key("waves"), s)
		}
	}
	isThis := func(name string) bool { return c.Sales[name] == s }
	sells := func(r *Route) bool {
		return r.Order != nil && slices.ContainsFunc(r.Order.Sale, isThis) && r.Has(StockFilter)
	}
	if s.Orders != nil {
		s.Orders.checkFollowed(at.key("orders"), c.Routes, sells)
	}
	if !s.Retired && !slices.ContainsFunc(c.Routes, sells) {
		at.warnf("no route takes stock from this sale, so nothing guards it; name it in the order of a route with the stock filter, or add retired: true")
	}
}

// Sells reports whether the route takes stock from a sale.
func (r *Route) Sells(sale string) bool {
	return r.Order != nil && slices.Contains(r.Order.Sale, sale) && r.Has(StockFilter)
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
func (o *Order) warnOfSharedSKUs(at *place, sales map[string]*Sale) {
	for i, name := range o.Sale {
		for _, earlier := range o.Sale[:i] {
			if earlier == name || sales[earlier] == nil || sales[name] == nil {
				continue
			}
			if sku, ok := sales[earlier].hides(sales[name]); ok {
				at.index(i).warnf("sale %s also has item %s and comes first, so this one never sells it while both are open, "+
					"even after the first sells out; end the first when this one starts, or use waves", quote(earlier), quote(sku))
				break
			}
		}
	}
}
