package gateway

import (
	"fmt"
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/filters"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// shadowTables match a request as if the routes in shadow guarded nothing.
type shadowTables struct {
	live *routeTable
	// alone has, by route, a table of only that route. It is nil for a route that is not in shadow.
	alone []*routeTable
}

func withoutFilters(r *config.Route) *config.Route {
	unguarded := *r
	unguarded.Filters = nil
	return &unguarded
}

// shadowTables builds them again when a route's switch has moved.
func (p *snapshot) shadowTables() *shadowTables {
	t := p.shadows.Load()
	if t != nil && slices.EqualFunc(t.alone, p.routes, func(alone *routeTable, r route) bool { return (alone != nil) == r.chain.InShadow() }) {
		return t
	}
	t = &shadowTables{alone: make([]*routeTable, len(p.routes))}
	routes := slices.Clone(p.config.Routes)
	for i, r := range routes {
		if p.routes[i].chain.InShadow() {
			t.alone[i], routes[i] = newRouteTable([]*config.Route{r}), withoutFilters(r)
			// Asking has would only meet the same doubt again.
			routes[i].Match = slices.DeleteFunc(slices.Clone(r.Match), func(m config.Match) bool { return len(m.Has) > 0 })
		}
	}
	t.live = newRouteTable(routes)
	p.shadows.Store(t)
	return t
}

// shadowed is a request that matching refused only for the sake of a route in shadow.
type shadowed struct {
	refused refusal.Refusal
	// route is the one in shadow. taker is that one too, unless another guard has a claim on the request.
	route, taker int
}

// answersPreflights is false in shadow, where the shop answers everything.
func (r *route) answersPreflights() bool { return r.preflights && !r.chain.InShadow() }

// findPastShadows takes what matching gave. If it is not ok, that stands.
func (p *snapshot) findPastShadows(r *request.Request, refused refusal.Refusal) (s shadowed, ok bool) {
	if !refused.IsSet() || refused.Reason == refusal.NoRoute || !slices.ContainsFunc(p.routes, func(r route) bool { return r.chain.InShadow() }) {
		return s, false
	}
	s.refused = refused
	t := p.shadowTables()
	r.ClearPathValues()
	taker, still := t.live.find(r)
	if still.IsSet() && still.Reason != refusal.NoRoute {
		return s, false
	}
	guarded := !still.IsSet() && len(p.config.Routes[taker].Filters) > 0
	s.route = slices.IndexFunc(t.alone, func(alone *routeTable) bool {
		if alone == nil {
			return false
		}
		_, refused := alone.find(r)
		return refused.Reason != refusal.NoRoute
	})
	if s.taker = s.route; guarded {
		s.taker = taker
	}
	return s, s.route >= 0
}

// watchPastShadows keeps a guard in shadow from stopping an upload.
func (p *snapshot) watchPastShadows(r *request.Request) {
	if slices.ContainsFunc(p.routes, func(r route) bool { return r.chain.InShadow() }) && r.ForgetWatches() {
		_, _ = p.shadowTables().live.find(r) // the other guards ask again
	}
}

// shadowStatus has the routes that are or were in shadow, and an alarm for each that leaves stock unguarded.
func (p *snapshot) shadowStatus() (routes map[string]filters.ShadowStatus, alarms []fleet.Alarm) {
	routes = map[string]filters.ShadowStatus{}
	for i, r := range p.config.Routes {
		chain := p.routes[i].chain
		if status := chain.ShadowStatus(); chain.InShadow() || status.Requests > 0 {
			routes[r.Name] = status
		}
		if !chain.InShadow() || !r.Has(config.StockFilter) {
			continue
		}
		for _, sale := range r.Order.Sale {
			if !slices.ContainsFunc(alarms, func(a fleet.Alarm) bool { return a.Sale == sale }) {
				alarms = append(alarms, fleet.Alarm{Kind: "shadow", Sale: sale, Message: fmt.Sprintf(
					"route %q is in shadow: every order reaches the shop with no hold, so sale %q can oversell; remove shadow before the sale", r.Name, sale)})
			}
		}
	}
	return routes, alarms
}
