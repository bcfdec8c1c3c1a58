package gateway

import (
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// meter is how the requests of one route are admitted, counted and logged.
type meter struct {
	allowance
	name   string
	counts *metrics.Route
	// hasStock puts the route in the funnel.
	hasStock bool
	sendsID  bool
	// showsBuyer is false where the buyer's id may be a credential.
	showsBuyer bool
}

// meters has a meter for each route, and for the requests that no route takes.
type meters struct {
	routes        []meter
	own, unrouted meter
}

func newMeters(cfg *config.Config, counts *metrics.Counts) meters {
	// No route's name has brackets.
	named := func(name string, kind metrics.Kind) meter {
		return meter{allowance: newAllowance(kind, cfg, &counts.Load), name: name, counts: counts.Route(name)}
	}
	all := meters{routes: make([]meter, len(cfg.Routes)), own: named("(stockgate)", metrics.Own), unrouted: named("(none)", metrics.Ordinary)}
	for i, r := range cfg.Routes {
		m := named(r.Name, kindOf(r))
		m.hasStock, m.showsBuyer = r.Has(config.StockFilter), !r.Buyer.MayBeSecret()
		m.sendsID = (len(r.Filters) > 0 || cfg.Log.Access) && !keysOnRequestID(r)
		all.routes[i] = m
	}
	return all
}

// forgetCounts keeps those of the old plan too, whose requests may still be in flight.
func forgetCounts(counts *metrics.Counts, old, next *snapshot) {
	routes := map[string]bool{next.meters.own.name: true, next.meters.unrouted.name: true}
	for _, r := range slices.Concat(old.config.Routes, next.config.Routes) {
		routes[r.Name] = true
	}
	counts.Forget(func(name string) bool { return routes[name] }, func(name string) bool { return next.config.Limits[name] != nil })
}

// keysOnRequestID reports whether the client's X-Request-Id is its idempotency key, which the shop must see as it was sent.
func keysOnRequestID(r *config.Route) bool {
	return r.Order != nil && slices.ContainsFunc(r.Order.IdempotencyKey, func(s config.Source) bool {
		return s.From.Kind == config.FromHeader && strings.EqualFold(s.From.Name, "X-Request-Id")
	})
}

// observe counts and logs a request whose reply is ready. Times are since the gateway's start.
func (g *Gateway) observe(r *request.Request, m *meter, refused refusal.Refusal, began time.Duration, access bool) {
	v := visit{r: r, meter: m, refused: refused, ended: time.Since(g.self.Started)}
	v.took = v.ended - began
	switch {
	case refused.IsSet():
		v.outcome = metrics.Refused(refused.Reason)
		if refused.Overload != refusal.NotShed {
			g.stores.counts.Load.CountShed(refused.Overload)
		}
	case r.Trail.Replayed:
		v.outcome = metrics.Replayed
	case r.Trail.Queued:
		v.outcome = metrics.Queued
	case r.Trail.Hold != "":
		v.outcome = metrics.Won
	}
	m.counts.Count(v.outcome, v.took)
	if m.hasStock {
		m.counts.CountOrder(r.Trail.Stage)
	}
	g.logVisit(&v, access)
}
