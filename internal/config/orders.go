package config

import (
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// MissingStatus stands for the status of an order that the shop has no row for.
const MissingStatus = "missing"

// Orders says how a sale learns what became of the orders that the shop took.
type Orders struct {
	// Status gives an order's status. Default none: the shop reports through the admin API.
	Status Origin `yaml:"status"`
	// Unpaid, Paid, Closed and NotPlaced say what each status means. Statuses are compared as text.
	Unpaid    []string `yaml:"unpaid" max:"100"`
	Paid      []string `yaml:"paid" max:"100"`
	Closed    []string `yaml:"closed" max:"100"`
	NotPlaced []string `yaml:"not_placed" max:"100"`
	// Find gives the order ids that an unknown hold may have. Default none.
	Find Origin `yaml:"find"`
	// Count gives the shop's own count of an item's live units. Default none.
	Count Origin `yaml:"count"`
	// Every is the least time between two checks of one order. Default 5s.
	Every time.Duration `yaml:"every" default:"5s" min:"10ms" max:"24h"`
	// Grace is how long after its last possible send an order may still turn up. Default 60s.
	Grace time.Duration `yaml:"grace" default:"60s" min:"0s" max:"720h"`
	// FollowFor is how long sold and released holds are still watched. Default 72h.
	FollowFor time.Duration `yaml:"follow_for" default:"72h" min:"0s" max:"8760h"`
	// Restock puts the units of a sold order that closes back on sale. Default false.
	Restock bool `yaml:"restock"`
	// PayWithin is how long an order may stay unpaid. Default: no limit.
	PayWithin time.Duration `yaml:"pay_within" min:"10ms" max:"8760h"`
	// OnExpiry is what happens after PayWithin. Default wait.
	OnExpiry Expiry `yaml:"on_expiry" default:"wait" words:"wait cancel release"`
	// Cancel asks the shop to cancel an order. Required with on_expiry: cancel.
	Cancel *Call `yaml:"cancel"`

	// These say whether the status lookup uses order_id, hold_id and buyer, itself or through another.
	StatusByOrder, StatusByHold, StatusByBuyer bool
}

// Expiry is what happens to an order that is not paid in time.
type Expiry string

// The choices.
const (
	WaitOnExpiry    Expiry = "wait"
	CancelOnExpiry  Expiry = "cancel"
	ReleaseOnExpiry Expiry = "release"
)

// HasStatus reports whether the shop can be asked for an order's status. Orders may be nil.
func (o *Orders) HasStatus() bool { return o != nil && o.Status.Kind != "" }

func (o *Orders) Check(at *decode.Place, c *Config) {
	use := func(key string, origin Origin, given ...string) {
		switch source := at.Key(key); {
		case !source.Valid():
		case origin.Kind != FromLookup:
			source.Errorf("%s cannot be read once the request is over; write lookup:NAME.FIELD", source.Display())
		default:
			checkLookupUse(source, c, origin, given...)
		}
	}
	use("status", o.Status, "order_id", "hold_id", "buyer", "sku", "since")
	use("find", o.Find, "hold_id", "buyer", "sku", "since")
	use("count", o.Count, "sku", "since")
	given := map[string]bool{}
	c.collectParams(o.Status, given, map[string]bool{})
	o.StatusByOrder, o.StatusByHold, o.StatusByBuyer = given["order_id"], given["hold_id"], given["buyer"]
	o.checkStatuses(at)
	o.checkExpiry(at)
}

// collectParams adds to given the parameters that a source needs, including those of the lookups that it uses.
func (c *Config) collectParams(from Origin, given, seen map[string]bool) {
	name, _ := from.Lookup()
	if from.Kind == FromBuyer {
		given["buyer"] = true
	}
	l := c.Lookups[name]
	if from.Kind != FromLookup || l == nil || seen[name] {
		return
	}
	seen[name] = true
	for _, param := range l.Needs() {
		if !l.Derives(param) {
			given[param] = true
			continue
		}
		for _, source := range l.Params[param] {
			c.collectParams(source.From, given, seen)
		}
	}
}

func (o *Orders) checkStatuses(at *decode.Place) {
	listedIn := map[string]string{}
	lists := [][]string{o.Unpaid, o.Paid, o.Closed, o.NotPlaced}
	for n, key := range []string{"unpaid", "paid", "closed", "not_placed"} {
		for i, status := range lists[n] {
			switch entry := at.Key(key).Index(i); {
			case !entry.Valid():
			case listedIn[status] != "":
				entry.Errorf("%s is already listed in %s; a status has one meaning, so remove one", entry.Display(), listedIn[status])
			default:
				listedIn[status] = key
			}
		}
		findsNothing := key == "not_placed" && at.Key("find").Given && slices.Equal(o.NotPlaced, []string{MissingStatus})
		if len(lists[n]) > 0 && at.Key("status").Missing() && !findsNothing {
			at.Key(key).KeyErrorf("no status is read, so this list does nothing; add status: lookup:NAME.FIELD, or remove it")
		}
	}
	if at.Key("status").Valid() && len(listedIn) == 0 && !at.HasError {
		at.Key("status").KeyErrorf("no status has a meaning; list the shop's statuses under unpaid, paid and closed")
	}
}

func (o *Orders) checkExpiry(at *decode.Place) {
	onExpiry, cancel := at.Key("on_expiry"), at.Key("cancel")
	switch {
	case onExpiry.HasError:
	case o.OnExpiry != WaitOnExpiry && at.Key("pay_within").Missing():
		onExpiry.Errorf("no order expires without pay_within; add pay_within: 15m")
	case o.OnExpiry == CancelOnExpiry && cancel.Missing():
		onExpiry.Errorf(`needs the call that cancels an order; add cancel: {upstream: NAME, post: "/orders/{order_id}/cancel"}`)
	case o.OnExpiry != CancelOnExpiry && cancel.Valid():
		cancel.Warnf("is never called; add pay_within and on_expiry: cancel, or remove it")
	}
}

// warnOfLatePayments is silent if only payment filters sell the sale. Its orders are then made by guarded payments,
// which take the units again or are refused.
func (o *Orders) warnOfLatePayments(at *decode.Place, routes []*Route, sells func(*Route) bool) {
	ordersFirst := func(r *Route) bool { return sells(r) && r.Has(StockFilter) }
	guarded := slices.ContainsFunc(routes, sells) && !slices.ContainsFunc(routes, ordersFirst)
	if onExpiry := at.Key("on_expiry"); o.OnExpiry == ReleaseOnExpiry && !onExpiry.HasError && !guarded {
		onExpiry.Warnf("frees units whose orders the shop may still take payment for, and those can be oversold; have the shop close them sooner, or use cancel")
	}
}

// checkFollowed warns about a route whose orders cannot be followed, because it reads no order id. A lookup by hold_id
// or buyer needs no id.
func (o *Orders) checkFollowed(at *decode.Place, routes []*Route, sells func(*Route) bool) {
	var withoutID []string
	for _, r := range routes {
		if sells(r) && r.Has(StockFilter) && len(r.Order.OrderID) == 0 && !r.Order.publishes() { // a broker's consumer reports the id
			withoutID = append(withoutID, decode.Quote(r.Name))
		}
	}
	if len(withoutID) > 0 && at.Key("find").Missing() && (o.StatusByOrder || !o.HasStatus()) {
		at.Warnf("route %s reads no order id, so its orders cannot be followed by id; add order_id to its order, or find here", strings.Join(withoutID, ", "))
	}
}

// warnOfCleanedBuyer finds a lookup that is given an e-mail address which the shop may have in another spelling.
func (o *Orders) warnOfCleanedBuyer(at *decode.Place, c *Config, sells func(*Route) bool) {
	cleans := func(r *Route) bool {
		return sells(r) && slices.ContainsFunc(r.Buyer, func(s Source) bool { return s.Email })
	}
	if !slices.ContainsFunc(c.Routes, cleans) {
		return
	}
	for key, origin := range map[string]Origin{"status": o.Status, "find": o.Find} {
		given := map[string]bool{}
		if c.collectParams(origin, given, map[string]bool{}); given["buyer"] {
			at.Key(key).Warnf("uses the buyer, whose address email: true has changed, so it may miss an order and free its units; " +
				"leave buyer out of the lookup, or have it clean the shop's addresses in the same way")
		}
	}
}
