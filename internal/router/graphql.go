package router

import (
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// callLimit keeps a GraphQL request from doing more than its guard counts. Filters run once for a request, but aliases
// and batches can call a field many times.
type callLimit struct {
	fields []string
	// alone forbids other mutations too. They could change the cart after the gateway has read it.
	alone bool
}

// newCallLimit returns nil if the route names no GraphQL field, or if its filters are right for any number of calls.
func newCallLimit(route *config.Route) *callLimit {
	countsRequests := func(f config.Filter) bool {
		return !slices.Contains([]config.FilterKind{config.StockCheckFilter, config.OneAtATimeFilter, config.RoomFilter, config.DenyFilter}, f.Kind)
	}
	fields := route.GraphQLFields()
	if len(fields) == 0 || !slices.ContainsFunc(route.Filters, countsRequests) {
		return nil
	}
	return &callLimit{fields: fields, alone: route.TakesHolds()}
}

// mayYield reports whether another guard can take a request in place of this one. A limit on a GraphQL field never
// yields, because the request may really call the fields of both.
func (u *rule) mayYield() bool { return u.onlyLimits && u.calls == nil }

func (l *callLimit) check(r *request.Request) refusal.Refusal {
	calls, refused := r.GraphQLCalls(l.fields...)
	own, others := 0, 0
	for _, call := range calls {
		if slices.Contains(l.fields, call.Field) {
			own++
		} else if call.IsMutation {
			others++
		}
	}
	switch {
	case own > 1:
		return refusal.New(refusal.BadRequest, "The request calls a guarded GraphQL field more than once. Send one call at a time.")
	case own == 1 && others > 0 && l.alone:
		return refusal.New(refusal.BadRequest, "The request has an order and another GraphQL mutation. Send the order by itself.")
	}
	return refused
}
