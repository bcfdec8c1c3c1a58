package stock

import (
	"sync"
)

// buyerTotals adds up each buyer's live units over the items of one sale. It is empty unless the sale has
// Terms.PerBuyerTotal, so that other sales pay nothing for it.
type buyerTotals struct {
	mu sync.RWMutex
	// units is keyed by the hash that the item caches use.
	units map[uint64]int32
}

func (t *buyerTotals) add(buyer uint64, units int32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.units == nil {
		t.units = map[uint64]int32{}
	}
	if t.units[buyer] += units; t.units[buyer] == 0 {
		delete(t.units, buyer)
	}
}

func (t *buyerTotals) of(buyer uint64) int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return int(t.units[buyer])
}

// countInTotals adds the item's holders to the sale's totals, or takes them out. It needs the cache's lock.
func (c *ItemCache) countInTotals(counted bool) {
	if c.inTotals == counted {
		return
	}
	c.inTotals = counted
	for buyer, units := range c.holders {
		if !counted {
			units = -units
		}
		c.totals.add(buyer, units)
	}
}

// exceedsTotal reports whether the attempt would take its buyer past the limit of the cache's sale.
func (c *ItemCache) exceedsTotal(buyer uint64, a Attempt) bool {
	terms := c.terms.Load()
	return terms != nil && terms.PerBuyerTotal > 0 && c.totals.of(buyer)+a.unitsIn(c.id.Sale) > terms.PerBuyerTotal
}

func (a Attempt) unitsIn(sale string) (units int) {
	for _, w := range a.Wants {
		if w.Cache.id.Sale == sale {
			units += w.Quantity
		}
	}
	return units
}

// ExceedsLimits reports whether the attempt is for more than any one buyer may have.
func (a Attempt) ExceedsLimits() bool {
	for _, w := range a.Wants {
		if t := w.Cache.terms.Load(); t != nil && (exceeds(w.Quantity, t.PerBuyer) || exceeds(a.unitsIn(w.Cache.id.Sale), t.PerBuyerTotal)) {
			return true
		}
	}
	return false
}

// exceeds takes a limit of 0 for none.
func exceeds(units, limit int) bool { return limit > 0 && units > limit }
