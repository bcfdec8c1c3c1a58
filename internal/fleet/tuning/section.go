package tuning

import (
	"slices"

	"github.com/stockgate/stockgate/internal/config"
)

// section points to the part of a config that a scope and a name stand for. It is nil if there is none.
func section(c *config.Config, scope, name string) any {
	switch {
	case scope == Sale && c.Sales[name] != nil:
		return c.Sales[name]
	case scope == Limit && c.Limits[name] != nil:
		return c.Limits[name]
	case scope == Upstream && c.Upstreams[name] != nil:
		return c.Upstreams[name]
	case scope == Route && RouteIndex(c, name) >= 0:
		return c.Routes[RouteIndex(c, name)]
	case scope == Room && c.Rooms[name] != nil:
		return c.Rooms[name]
	case scope == Mode && name == Fleet:
		return c
	}
	return nil
}

// queueRate is a route's order.queue.rate.
const queueRate = "queue_rate"

// place finds where the file has a setting of a section. The part is nil if it has none.
func place(section any, setting string) (part any, key string) {
	r, isRoute := section.(*config.Route)
	switch {
	case !isRoute || setting != queueRate:
		return section, setting
	case QueueOf(r) == nil:
		return nil, ""
	}
	return QueueOf(r), "rate"
}

// QueueOf is nil for a route that does not queue.
func QueueOf(r *config.Route) *config.Queue {
	if r.Order == nil {
		return nil
	}
	return r.Order.Queue
}

// RouteIndex is -1 for a name that no route has.
func RouteIndex(c *config.Config, name string) int {
	return slices.IndexFunc(c.Routes, func(r *config.Route) bool { return r.Name == name })
}

// own replaces a section with a copy, which may be changed without touching the file.
func (s *Settings) own(scope, name string) any {
	switch scope {
	case Sale:
		s.Sales[name] = new(*s.Sales[name])
	case Limit:
		s.Limits[name] = new(*s.Limits[name])
	case Room:
		s.Rooms[name] = new(*s.Rooms[name])
	case Upstream:
		s.Upstreams[name] = new(*s.Upstreams[name])
	case Route:
		i := RouteIndex(s.Config, name)
		r := new(*s.Routes[i])
		s.Routes[i] = r
		if QueueOf(r) != nil {
			r.Order = new(*r.Order)
			r.Order.Queue = new(*r.Order.Queue)
		}
	}
	return section(s.Config, scope, name)
}
