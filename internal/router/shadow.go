package router

import (
	"slices"
	"sync/atomic"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// Shadows matches requests as if the routes in shadow guarded nothing. A route in shadow must never cause a refusal,
// not even one that the router makes because a request can be read in two ways.
type Shadows struct {
	routes []*config.Route
	// inShadow reports whether a route is in shadow. Operators can change that at any time.
	inShadow func(route int) bool
	tables   atomic.Pointer[shadowTables]
}

// shadowTables are the tables for one setting of the routes' switches.
type shadowTables struct {
	// live has every route, with no filters on those in shadow.
	live *Table
	// alone has, for each route in shadow, a table of only that route. It has nil for the others.
	alone []*Table
}

// Excused is a request that Find refused only because of a route in shadow.
type Excused struct {
	// Route is the route in shadow.
	Route int
	// Taker is the route that serves the request. It is Route, unless another guard matches too.
	Taker int
}

// NewShadows builds no table until one is needed.
func NewShadows(routes []*config.Route, inShadow func(route int) bool) *Shadows {
	return &Shadows{routes: routes, inShadow: inShadow}
}

// Excuse is given what Find returned. It reports false if that result stands.
func (s *Shadows) Excuse(r *request.Request, refused refusal.Refusal) (Excused, bool) {
	if !refused.IsSet() || refused.Reason == refusal.NoRoute || !s.any() {
		return Excused{}, false
	}
	t := s.current()
	r.ClearPathValues()
	taker, still := t.live.Find(r)
	if still.IsSet() && still.Reason != refusal.NoRoute {
		return Excused{}, false
	}
	route := slices.IndexFunc(t.alone, func(alone *Table) bool {
		if alone == nil {
			return false
		}
		_, refused := alone.Find(r)
		return refused.Reason != refusal.NoRoute
	})
	if still.IsSet() || len(s.routes[taker].Filters) == 0 {
		taker = route
	}
	return Excused{Route: route, Taker: taker}, route >= 0
}

// Unwatch keeps a guard in shadow from stopping an upload in which it finds one of its fields.
func (s *Shadows) Unwatch(r *request.Request) {
	if s.any() && r.ForgetWatches() {
		_, _ = s.current().live.Find(r) // the other guards set their watches again
	}
}

func (s *Shadows) any() bool {
	for i := range s.routes {
		if s.inShadow(i) {
			return true
		}
	}
	return false
}

// current builds the tables again if a switch has moved.
func (s *Shadows) current() *shadowTables {
	if t := s.tables.Load(); t != nil && s.fits(t) {
		return t
	}
	t := &shadowTables{alone: make([]*Table, len(s.routes))}
	routes := slices.Clone(s.routes)
	for i, r := range routes {
		if s.inShadow(i) {
			t.alone[i], routes[i] = New([]*config.Route{r}), withoutFilters(r)
			// A match with has would find the same ambiguity again.
			routes[i].Match = slices.DeleteFunc(slices.Clone(r.Match), func(m config.Match) bool { return len(m.Has) > 0 })
		}
	}
	t.live = New(routes)
	s.tables.Store(t)
	return t
}

func (s *Shadows) fits(t *shadowTables) bool {
	for i, alone := range t.alone {
		if (alone != nil) != s.inShadow(i) {
			return false
		}
	}
	return true
}

func withoutFilters(r *config.Route) *config.Route {
	unguarded := *r
	unguarded.Filters = nil
	return &unguarded
}

// MatchesAsWritten reports whether the route would match the request even if it were not a guard.
func MatchesAsWritten(r *request.Request, route *config.Route) bool {
	_, refused := New([]*config.Route{withoutFilters(route)}).Find(r)
	return !refused.IsSet()
}
