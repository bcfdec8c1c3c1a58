package config

import (
	"slices"
	"strconv"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// Route sends matching requests through filters to an upstream.
type Route struct {
	// Name defaults to route-N, counting from 1.
	Name string `yaml:"name"`
	// Match lists alternatives; one may be written without the list.
	Match    []Match `yaml:"match" min:"1" max:"64"`
	Upstream string  `yaml:"upstream" required:"NAME"`
	// Buyer defaults to the file's buyer.
	Buyer Sources `yaml:"buyer" min:"1" max:"16"`
	// Order is needed by the filters stock, stock_check and payment.
	Order *Order `yaml:"order"`
	// Replies reshapes the route's refusals, and inherits from the file's.
	Replies Replies `yaml:"replies"`
	// CORS takes the place of the file's.
	CORS *CORS `yaml:"cors"`
	// Filters run in the order written. A route that has any is a guard.
	Filters []Filter `yaml:"filters" max:"64"`
	// Shadow counts what the filters would refuse, and forwards everything. Default false.
	Shadow bool `yaml:"shadow"`
	// Priority puts the route's requests, such as payment callbacks, ahead of ordinary ones. Default false.
	Priority bool `yaml:"priority"`
}

// Has says whether the route has a filter of this kind.
func (r *Route) Has(kind FilterKind) bool {
	return slices.ContainsFunc(r.Filters, func(f Filter) bool { return f.Kind == kind })
}

// TakesHolds reports whether the route has a filter that may take a hold.
func (r *Route) TakesHolds() bool { return r.Has(StockFilter) || r.Has(PaymentFilter) }

func (r *Route) Check(at *decode.Place, c *Config) {
	if name := at.Key("name"); name.Valid() {
		name.CheckName(name.ValueAt, r.Name, decode.MaxName)
	}
	if len(r.Match) == 0 {
		r.Match = []Match{{}}
	}
	resolve(at.Key("upstream"), r.Upstream, "upstreams", c.Upstreams)
	if at.Key("buyer").Given {
		r.Buyer.checkBuyer(at.Key("buyer"))
	} else {
		r.Buyer = c.Buyer
	}
	if len(r.Filters) > 0 {
		r.checkReadable(at, at.Key("buyer"), "the buyer", r.Buyer)
	}
	r.checkFilters(at, c)
	if r.Shadow && r.TakesHolds() {
		at.Key("shadow").Warnf("every order reaches the shop with no hold, so the sale can oversell; remove this before the sale")
	}
	if r.Order != nil && !at.Key("order").Unread {
		r.checkOrder(at, c)
	}
	r.checkGraphQL(at)
}

// DefaultRouteName is the name of the route at an index, if the file gives it none.
func DefaultRouteName(index int) string { return "route-" + strconv.Itoa(index+1) }

// lacksBuyer reports whether neither the route nor the file says who the buyer is.
func lacksBuyer(route *decode.Place) bool {
	return route.Key("buyer").Missing() && route.Root().Key("buyer").Missing()
}

// checkReadable reports, to at, the sources that this route's requests could never fill.
func (r *Route) checkReadable(route, at *decode.Place, what string, sources Sources) {
	if sources.has(FromBuyer) && lacksBuyer(route) {
		at.Errorf("%s is read from buyer, but the route has none; add a source such as buyer: header:X-User-Id to the route or the top level", what)
	}
	if match := route.Key("match"); match.HasError || match.Unread {
		return
	}
	for _, s := range sources {
		lacks := func(m Match) bool { return !m.captures(s.From.Name) }
		if s.From.Kind == FromPath && slices.ContainsFunc(r.Match, lacks) {
			at.Errorf("%s is read from %s, which the route does not capture; put {%s} in the path of every match", what, s.From, s.From.Name)
		}
	}
}

// checkRoutes names the routes that have no name, and compares each with the others.
func checkRoutes(at *decode.Place, routes []*Route) {
	for i, r := range routes {
		if r.Name == "" {
			r.Name = DefaultRouteName(i)
		}
	}
	named := map[string]*decode.Place{}
	for i, r := range routes {
		route := at.Index(i)
		if first := named[r.Name]; first != nil {
			route.Key("name").Errorf("the route on line %d is also named %s; give each its own name", first.KeyAt.Line, decode.Quote(r.Name))
		} else {
			named[r.Name] = route
		}
		if !at.HasError {
			r.warnIfShadowed(route, routes[:i])
			r.warnIfOtherHostsPass(route, routes[i+1:])
		}
	}
}

func (r *Route) warnIfShadowed(at *decode.Place, earlier []*Route) {
	var taker *Route
	taken := 0
	for _, m := range r.Match {
		i := slices.IndexFunc(earlier, func(e *Route) bool {
			return slices.ContainsFunc(e.Match, func(above Match) bool { return above.covers(m) })
		})
		if i >= 0 {
			taker, taken = earlier[i], taken+1
		}
	}
	switch {
	case taken > 0 && len(r.Filters) > 0:
		at.Warnf("route %s comes first and takes requests that this one should guard; move this route above it", decode.Quote(taker.Name))
	case taken == len(r.Match):
		at.Warnf("is never reached, since route %s comes first; move this route above it, or remove it", decode.Quote(taker.Name))
	}
}

// warnIfOtherHostsPass finds a way to bypass a guard: the client chooses Host, and most shops accept any.
func (r *Route) warnIfOtherHostsPass(at *decode.Place, later []*Route) {
	for _, m := range r.Match {
		if m.Host == "" {
			continue
		}
		anyHost := m
		anyHost.Host = ""
		for _, l := range later {
			if l.Upstream == r.Upstream && r.refusesMoreThan(at, l) && slices.ContainsFunc(l.Match, m.overlapsOnOtherHosts) {
				at.Warnf("guards only host %s, and route %s takes the same path to the same upstream for other hosts; "+
					"remove host here, unless the shop refuses those hosts", decode.Quote(m.Host), decode.Quote(l.Name))
				return
			}
			if slices.ContainsFunc(l.Match, func(below Match) bool { return below.covers(anyHost) }) {
				break
			}
		}
	}
}

// refusesMoreThan says whether other takes no stock, and lacks the stock filter or a deny list that r has.
func (r *Route) refusesMoreThan(at *decode.Place, other *Route) bool {
	return !other.TakesHolds() && !other.Has(DenyFilter) && slices.ContainsFunc(r.Filters, func(f Filter) bool {
		return f.Kind == StockFilter || f.Kind == PaymentFilter || f.Kind == DenyFilter ||
			f.Kind == LimitFilter && !slices.Contains(other.Filters, f) && at.Root().Key("limits").Key(f.Name).Key("deny").Given
	})
}

// QueuedRoutes returns the routes that have order.queue, by name.
func (c *Config) QueuedRoutes() map[string]*Route {
	routes := map[string]*Route{}
	for _, r := range c.Routes {
		if r.Order != nil && r.Order.Queue != nil {
			routes[r.Name] = r
		}
	}
	return routes
}
