// Package tally counts what a sale's journal cannot show: the orders that asked for each item, and the refusals.
//
// Start with Counter, which counts in memory with no lock and no allocation. Its Cut gives Tally values, which add up.
package tally

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/metrics"
)

// Counter has what one gateway has counted since the last Cut. Its zero value is ready, and it outlives reloads.
type Counter struct {
	mu     sync.Mutex
	sales  map[string]*sale
	routes map[string]*Route
}

type outcomes [metrics.Outcomes]atomic.Int64

type sale struct {
	orders outcomes
	items  []*Item
}

// Item counts the orders that asked for one item.
type Item struct {
	sale     *sale
	sku      string
	attempts atomic.Int64
}

// Route counts requests on the routes that have one list of sales.
type Route struct {
	sales []string
	// unread has the refusals that came before the request's items were read, as by a rate limit.
	unread outcomes
}

// NewItem adds an item. The caller keeps the result, and asks only once.
func (c *Counter) NewItem(saleName, sku string) *Item {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sales == nil {
		c.sales = map[string]*sale{}
	}
	if c.sales[saleName] == nil {
		c.sales[saleName] = &sale{}
	}
	item := &Item{sale: c.sales[saleName], sku: sku}
	item.sale.items = append(item.sale.items, item)
	return item
}

// Route returns the counter for a route that has these sales.
func (c *Counter) Route(sales []string) *Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.routes == nil {
		c.routes = map[string]*Route{}
	}
	key := strings.Join(sales, "\n")
	if c.routes[key] == nil {
		c.routes[key] = &Route{sales: sales}
	}
	return c.routes[key]
}

// Count records a request that is not a repeat of an earlier order. Asked is empty if its items were not read.
// A request that only passed is left out: if it leads to an order, that order is counted.
func (r *Route) Count(asked []*Item, outcome metrics.Outcome) {
	if outcome == metrics.Passed {
		return
	}
	if len(asked) == 0 && outcome.IsRefusal() {
		r.unread[outcome].Add(1)
	}
	for _, item := range asked {
		item.attempts.Add(1)
	}
	// The sales come last, because Cut reads a sale's items only if the sale has counted something.
	for i, item := range asked {
		if !slices.ContainsFunc(asked[:i], func(earlier *Item) bool { return earlier.sale == item.sale }) {
			item.sale.orders[outcome].Add(1)
		}
	}
}

// Cut takes all that was counted since the last cut, which was at began. It returns a tally for each sale that has any.
// Blame picks, of a route's sales, those to which a refusal with unread items belongs.
func (c *Counter) Cut(began time.Time, blame func(sales []string) []string) map[string]*Tally {
	c.mu.Lock()
	sales, routes := make(map[string]saleItems, len(c.sales)), make([]*Route, 0, len(c.routes))
	for name, s := range c.sales {
		sales[name] = saleItems{s, s.items}
	}
	for _, r := range c.routes {
		routes = append(routes, r)
	}
	c.mu.Unlock()

	cut := map[string]*Tally{}
	for name, s := range sales {
		if t := s.orders.take(began, true); t != nil {
			for _, item := range s.items {
				if n := take(&item.attempts); n > 0 {
					t.Items[item.sku] = n
				}
			}
			cut[name] = t
		}
	}
	for _, r := range routes {
		if t := r.unread.take(began, false); t != nil {
			for _, name := range blame(r.sales) {
				if cut[name] == nil {
					cut[name] = New(began)
				}
				cut[name].Add(t)
			}
		}
	}
	return cut
}

// saleItems is a sale with the items that it had at some moment, which can be read without the lock.
type saleItems struct {
	*sale
	items []*Item
}

// take returns nil if nothing was counted.
func (o *outcomes) take(began time.Time, areAttempts bool) (t *Tally) {
	var point Point
	for i := range o {
		n, outcome := take(&o[i]), metrics.Outcome(i)
		if n == 0 {
			continue
		}
		if t == nil {
			t = New(began)
		}
		if outcome.IsRefusal() {
			t.Refusals[outcome.String()] = n
			point.Refused += n
		} else {
			t.LastWon = began
		}
		if areAttempts {
			point.Attempts += n
		}
	}
	if t != nil {
		t.Attempts = point.Attempts
		t.Timeline.Add(began, point)
	}
	return t
}

// take reads first, because most counters are 0 and a read is much cheaper than a swap.
func take(n *atomic.Int64) int64 {
	if n.Load() == 0 {
		return 0
	}
	return n.Swap(0)
}
