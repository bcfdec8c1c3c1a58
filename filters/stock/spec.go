package stock

import (
	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
	"github.com/stockgate/stockgate/internal/queue/ticket"
	"github.com/stockgate/stockgate/internal/request"
)

// NewSpec describes the filters stock, stock_check and payment, with their queues and tickets.
func NewSpec(parts *chain.Parts) (chain.Spec, error) {
	senders := newSenders(parts)
	queues := newQueues(parts, senders)
	spec := chain.Spec{
		Kinds: []config.FilterKind{config.StockFilter, config.StockCheckFilter, config.PaymentFilter},
		Build: func(f config.Filter, route *config.Route) chain.Step {
			if f.Kind == config.StockCheckFilter {
				order := newSaleOrder(route, parts)
				order.mayPay = route.Has(config.PaymentFilter)
				return chain.Step{Filter: &checkFilter{order, request.NewSource(route.Order.LikelySKU)}}
			}
			sending := newFilter(route, parts, senders[route.Name], queues)
			if f.Kind == config.PaymentFilter {
				return chain.Step{Filter: newPaymentFilter(f.Payment, sending, parts), LongestWait: paymentWait}
			}
			return chain.Step{Filter: sending}
		},
		Workers: queues.workers(parts), Status: queues.status, Alarms: senders.alarms, NeedsSecret: len(senders) > 0,
		Tune: func(s *tuning.Settings) {
			queues.tune(s)
			senders.probeNow()
		},
	}
	if len(queues.byRoute) > 0 {
		spec.Endpoints = map[string]chain.Endpoint{ticket.Section: newTicketHandler(parts, queues).serve}
	}
	return spec, nil
}
