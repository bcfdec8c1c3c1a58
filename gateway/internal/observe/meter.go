// Package observe admits, counts and logs requests, and makes the gateway's logger.
//
// Start with Meter, which each route has, then Recorder.
package observe

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/report/tally"
	"github.com/stockgate/stockgate/internal/request"
)

// These name the requests that no route takes. No route's name has brackets.
const (
	ownName      = "(stockgate)"
	unroutedName = "(none)"
)

// Meter is how the requests of one route are admitted, counted and logged.
type Meter struct {
	allowance
	name   string
	counts *metrics.Route
	// sales is nil unless the route reads orders.
	sales *tally.Route
	// hasStock puts the route in the funnel.
	hasStock bool
	SendsID  bool
	// showsBuyer is false where the buyer's id may be a credential.
	showsBuyer bool
	// access means that every request is logged.
	access bool
}

// Meters has a meter for each route, and for the requests that no route takes.
type Meters struct {
	Routes        []Meter
	Own, Unrouted Meter
}

// NewMeters takes a nil demand if the file has no sale.
func NewMeters(cfg *config.Config, counts *metrics.Counts, demand *tally.Counter) Meters {
	named := func(name string, kind metrics.Kind) Meter {
		return Meter{allowance: newAllowance(kind, cfg, &counts.Load), name: name, counts: counts.Route(name), access: cfg.Log.Access}
	}
	all := Meters{Routes: make([]Meter, len(cfg.Routes)), Own: named(ownName, metrics.Own), Unrouted: named(unroutedName, metrics.Ordinary)}
	for i, r := range cfg.Routes {
		m := named(r.Name, kindOf(r))
		m.hasStock, m.showsBuyer = r.TakesHolds(), !r.Buyer.MayBeSecret()
		m.SendsID = (len(r.Filters) > 0 || cfg.Log.Access) && !keysOnRequestID(r)
		if m.hasStock || r.Has(config.StockCheckFilter) {
			m.sales = demand.Route(r.Order.Sale)
		}
		all.Routes[i] = m
	}
	return all
}

// ForgetCounts drops the counts of routes and limits that a reload has removed. It keeps those of the old
// config's routes, whose requests may still be in flight.
func ForgetCounts(counts *metrics.Counts, old, next *config.Config) {
	routes := map[string]bool{ownName: true, unroutedName: true}
	for _, r := range slices.Concat(old.Routes, next.Routes) {
		routes[r.Name] = true
	}
	counts.Forget(func(name string) bool { return routes[name] }, func(name string) bool { return next.Limits[name] != nil })
}

// keysOnRequestID reports whether the client's X-Request-Id is its idempotency key, which the shop must see as it was sent.
func keysOnRequestID(r *config.Route) bool {
	return r.Order != nil && slices.ContainsFunc(r.Order.IdempotencyKey, func(s config.Source) bool {
		return s.From.Kind == config.FromHeader && strings.EqualFold(s.From.Name, "X-Request-Id")
	})
}

// allowance is server.max_in_flight for one kind of request. The count outlives reloads.
type allowance struct {
	inFlight *atomic.Int64
	limit    int64
	kind     metrics.Kind
}

func newAllowance(kind metrics.Kind, cfg *config.Config, load *metrics.Load) allowance {
	return allowance{inFlight: load.InFlight(kind), limit: int64(cfg.Server.MaxInFlight), kind: kind}
}

func kindOf(r *config.Route) metrics.Kind {
	switch {
	case r.Priority:
		return metrics.Priority
	case r.TakesHolds():
		return metrics.Order
	}
	return metrics.Ordinary
}

// Admit counts r until its handler returns. Downloads and WebSockets run after that, so they are not counted.
func (a *allowance) Admit(r *request.Request) refusal.Refusal {
	if !r.Admission.TakeSlot(a.inFlight, a.limit) {
		return refusal.Shed(refusal.GatewayFull)
	}
	r.Priority, r.IsOrder = a.kind == metrics.Priority, a.kind == metrics.Order
	return refusal.None()
}
