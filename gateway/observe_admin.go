package gateway

import (
	"time"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func (v adminView) Stats() admin.Stats {
	counts, limits, now := v.Counts(), v.g.plan.Load().config.Limits, time.Now()
	return admin.Stats{
		Gateway: v.g.self.ID, Now: now.UTC(), StartedAt: v.g.self.Started.UTC(), Report: counts.Report(),
		Busiest: counts.Busiest(func(name string) bool { return limits[name] != nil }, now),
	}
}

func (v adminView) Counts() *metrics.Counts { return &v.g.stores.counts }

func (v adminView) Items(limit int) map[rules.ItemID]stock.ItemReport {
	if v.g.stores.keeper == nil {
		return nil
	}
	return v.g.stores.keeper.CachedItems(limit)
}
