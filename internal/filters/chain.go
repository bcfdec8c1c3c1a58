package filters

import (
	"fmt"
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/upstream"
)

// Chain is a route's filters, with the shop at their end.
type Chain struct {
	filters  []Filter
	upstream *upstream.Pool
	shadow   shadow
}

// wholeFilter is all that a filter must do. One that lacks a part fails when its route is built.
type wholeFilter interface {
	Filter
	shadower
	explainer
}

// NewChain builds the filters of a route from a checked config.
func NewChain(route *config.Route, parts Parts) *Chain {
	c := &Chain{upstream: parts.Upstream}
	c.shadow.start(route, parts.Log)
	for _, f := range route.Filters {
		c.filters = append(c.filters, newFilter(f, route, parts).(wholeFilter))
	}
	return c
}

func newFilter(f config.Filter, route *config.Route, parts Parts) Filter {
	switch f.Kind {
	case config.LimitFilter:
		return newLimit(route, parts.Limits.byName[f.Name], newClientWatch(f.Name, route, parts))
	case config.StockCheckFilter:
		return newStockCheck(route, parts)
	case config.StockFilter:
		return newStock(route, parts)
	case config.OneAtATimeFilter:
		return newOneAtATime(f.OneAtATime, route, parts)
	case config.CaptchaFilter:
		return newCaptcha(parts.Captchas[f.Name], route, parts)
	case config.CustomFilter:
		return newCustom(f.Custom, route, parts)
	case config.DenyFilter:
		return deny{}
	}
	// Leaving the filter out would open the route without a word.
	panic(fmt.Sprintf("filters: route %q has the filter %q, which config accepts and newFilter does not build", route.Name, f.Kind))
}

// Serve runs the filters in order and then forwards the request, unless a filter has refused
// or answered it. When it returns nil, the reply is in r.HTTP.Response.
func (c *Chain) Serve(r *request.Request) refusal.Refusal {
	if c.InShadow() {
		return c.serveInShadow(r)
	}
	return c.run(r, c.filters)
}

func (c *Chain) run(r *request.Request, filters []Filter) refusal.Refusal {
	for i, f := range filters {
		refused := f.Check(r)
		if observe(r, f, refused); refused.IsSet() {
			return refused
		}
		if r.Answered() {
			return refusal.None()
		}
		later := filters[i+1:]
		if turn, ok := f.(*oneAtATime); ok {
			return turn.enclose(r, func() refusal.Refusal { return c.run(r, later) })
		}
		if r.FiltersSkipped() {
			at := slices.IndexFunc(later, isTurn)
			if at < 0 {
				break
			}
			// The cart may gain a sale item before the shop reads it: take the turn, and look again.
			r.ResumeFilters()
			return c.run(r, slices.Concat([]Filter{later[at], f}, later[:at], later[at+1:]))
		}
	}
	return c.upstream.Forward(r)
}

func isTurn(f Filter) bool {
	_, ok := f.(*oneAtATime)
	return ok
}
