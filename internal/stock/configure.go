package stock

import (
	"context"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/sleep"
)

const configurePoll = 2 * time.Millisecond

// Configure replaces the sales on offer, and offers their totals to the ledger again. It returns once
// new items can be claimed, or the ledger is seen to be down, or ctx ends: the sync then finishes the work.
// A dropped item keeps its terms, for the requests that were already on their way.
func (k *Service) Configure(ctx context.Context, sales []Sale) {
	old := k.plan.Load()
	p := &salesVersion{sales: sales, hasBid: old.read.Load() && !slices.ContainsFunc(sales, func(s Sale) bool {
		return !slices.ContainsFunc(old.sales, func(o Sale) bool { return o.Name == s.Name })
	})}
	k.overrides.mu.Lock()
	k.plan.Store(p)
	k.setTerms()
	k.overrides.mu.Unlock()
	k.syncSoon()
	for !p.read.Load() && !k.health.down() {
		if !sleep.For(ctx, configurePoll) {
			return
		}
	}
}
