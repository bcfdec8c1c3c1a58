package ctl

import (
	"context"
	"net/http"
)

type route struct {
	Name, Upstream string
	Filters        []string
	Shadow         bool
	QueueRate      string `json:"queue_rate"`
}

type routeList struct{ Routes []route }

// Routes shows the routes, in the order in which they are tried.
func (s *Session) Routes(ctx context.Context) error {
	return show(ctx, s, get("routes"), func(out *screen, l routeList) { drawRoutes(out, l.Routes...) })
}

// PatchRoute puts a route in shadow or takes it out, or changes its queue's rate.
func (s *Session) PatchRoute(ctx context.Context, name string, patch Patch) error {
	return show(ctx, s, send(http.MethodPatch, patch, "routes", name), func(out *screen, r route) { drawRoutes(out, r) })
}

func drawRoutes(out *screen, routes ...route) {
	out.table("ROUTE", "UPSTREAM", "SHADOW", "QUEUE_RATE", "FILTERS")
	for _, r := range routes {
		out.row(r.Name, r.Upstream, r.Shadow, r.QueueRate, r.Filters)
	}
}

// PatchUpstream changes how many requests each gateway sends to an upstream at once.
func (s *Session) PatchUpstream(ctx context.Context, name string, patch Patch) error {
	type upstream struct {
		MaxInFlight int `json:"max_in_flight"`
		Adaptive    bool
	}
	return show(ctx, s, send(http.MethodPatch, patch, "upstreams", name), func(out *screen, u upstream) {
		out.table("UPSTREAM", "MAX_IN_FLIGHT", "ADAPTIVE")
		out.row(name, u.MaxInFlight, u.Adaptive)
	})
}
