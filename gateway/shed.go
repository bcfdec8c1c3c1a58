package gateway

import (
	"sync/atomic"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// allowance is server.max_in_flight for one kind of request. The count outlives reloads.
type allowance struct {
	inFlight *atomic.Int64
	limit    int64
	priority bool
}

func newAllowance(kind metrics.Kind, cfg *config.Config, load *metrics.Load) allowance {
	return allowance{inFlight: load.InFlight(kind), limit: int64(cfg.Server.MaxInFlight), priority: kind == metrics.Priority}
}

func kindOf(r *config.Route) metrics.Kind {
	switch {
	case r.Priority:
		return metrics.Priority
	case r.Has(config.StockFilter):
		return metrics.Order
	}
	return metrics.Ordinary
}

// admit counts r until its handler returns. Downloads and WebSockets run after that, so they are not counted.
func (a *allowance) admit(r *request.Request) refusal.Refusal {
	if !r.Admission.TakeSlot(a.inFlight, a.limit) {
		return refusal.Shed(refusal.GatewayFull)
	}
	r.Priority = a.priority
	return refusal.None()
}
