// Package metrics counts what became of requests, for the admin API and for Prometheus.
//
// Counting allocates nothing and waits for no lock. The package knows nothing of HTTP. Start with Counts.
// clients.go finds the busiest clients, and prometheus.go exposes the counts.
package metrics

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

// Counts is all that a gateway has counted. Its zero value is ready, and it outlives reloads.
type Counts struct {
	mu      sync.Mutex
	routes  map[string]*Route
	clients map[string]*Clients
	// forgotten has the counts of routes that were removed.
	forgotten sums

	refused, forwarded histogram

	Load   Load
	Orders OrderCounts
}

// Route counts the requests of one route. Its counters are allocated at the first request.
type Route struct {
	all      *Counts
	counters atomic.Pointer[routeCounters]
}

type routeCounters struct {
	outcomes [Outcomes]atomic.Uint64
	// ended counts orders by the last stage that they reached.
	ended [stages]atomic.Uint64
	// delivered counts queued orders, whose requests ended at Held, here or on another gateway.
	delivered atomic.Uint64
}

// Route returns the same counters for as long as a route keeps its name.
func (c *Counts) Route(name string) *Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.routes == nil {
		c.routes = map[string]*Route{}
	}
	if c.routes[name] == nil {
		c.routes[name] = &Route{all: c}
	}
	return c.routes[name]
}

// Count records one request.
func (r *Route) Count(outcome Outcome, took time.Duration) {
	r.used().outcomes[outcome].Add(1)
	if outcome.IsRefusal() {
		r.all.refused.add(took)
	} else {
		r.all.forwarded.add(took)
	}
}

// CountOrder records how far a request came on a route with stock.
func (r *Route) CountOrder(last Stage) { r.used().ended[last].Add(1) }

// CountDelivery records that a queued order has been sent.
func (r *Route) CountDelivery() { r.used().delivered.Add(1) }

func (r *Route) used() *routeCounters {
	if r.counters.Load() == nil {
		r.counters.CompareAndSwap(nil, new(routeCounters))
	}
	return r.counters.Load()
}

// totals is a snapshot of the routes that have had a request, and of their sums.
type totals struct {
	routes map[string][Outcomes]uint64
	sums
}

type sums struct {
	outcomes [Outcomes]uint64
	reached  [stages]uint64
}

func (c *Counts) totals() totals {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := totals{routes: map[string][Outcomes]uint64{}, sums: c.forgotten}
	for name, route := range c.routes {
		if counters := route.counters.Load(); counters != nil {
			t.routes[name] = t.add(counters)
		}
	}
	return t
}

// add reads a route into the sums, and gives its own outcomes.
func (t *sums) add(counters *routeCounters) (outcomes [Outcomes]uint64) {
	for o := range outcomes {
		outcomes[o] = counters.outcomes[o].Load()
		t.outcomes[o] += outcomes[o]
	}
	var further uint64
	for s := stages - 1; s >= Arrived; s-- {
		further += counters.ended[s].Load()
		t.reached[s] += further
	}
	t.reached[Sent] += counters.delivered.Load()
	return outcomes
}

// Report is cumulative since the gateway's start.
type Report struct {
	// Requests has every outcome that has occurred.
	Requests map[string]uint64 `json:"requests"`
	// Funnel has, for each stage, the orders that came at least so far.
	Funnel  map[string]uint64 `json:"funnel"`
	Orders  Orders            `json:"orders"`
	Latency Latency           `json:"latency"`
}

// Report takes a snapshot.
func (c *Counts) Report() Report {
	t := c.totals()
	r := Report{Requests: map[string]uint64{}, Funnel: map[string]uint64{}, Orders: c.Orders.Read(), Latency: c.latency()}
	for o, n := range t.outcomes {
		if n > 0 {
			r.Requests[Outcome(o).String()] = n
		}
	}
	for s, n := range t.reached {
		r.Funnel[Stage(s).String()] = n
	}
	return r
}

// Forget drops the routes and limits that are gone. Otherwise names that change at each reload would use more and more
// memory. What a route has counted stays in the sums.
func (c *Counts) Forget(hasRoute, hasLimit func(name string) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.clients, func(name string, _ *Clients) bool { return !hasLimit(name) })
	for name, route := range c.routes {
		if hasRoute(name) {
			continue
		}
		delete(c.routes, name)
		if counters := route.counters.Load(); counters != nil {
			c.forgotten.add(counters)
		}
	}
}
