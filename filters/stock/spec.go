package stock

import (
	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
)

// NewSpec describes the filters stock and stock_check, with their queues and tickets.
func NewSpec(parts *chain.Parts) (chain.Spec, error) {
	queues := newQueues(parts)
	spec := chain.Spec{
		Kinds: []config.FilterKind{config.StockFilter, config.StockCheckFilter},
		Build: func(f config.Filter, route *config.Route) chain.Step {
			if f.Kind == config.StockCheckFilter {
				return chain.Step{Filter: &checkFilter{newSaleOrder(route, parts)}}
			}
			return chain.Step{Filter: newFilter(route, parts, queues)}
		},
		Workers: queues.workers(parts), Tune: queues.tune, Status: queues.status,
	}
	if len(queues.byRoute) > 0 {
		spec.NeedsSecret = true
		spec.Endpoints = map[string]chain.Endpoint{"tickets": newTicketHandler(parts, queues).serve}
	}
	return spec, nil
}
