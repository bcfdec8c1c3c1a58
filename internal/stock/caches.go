package stock

import (
	"hash/maphash"
	"slices"
	"sync"

	"github.com/stockgate/stockgate/internal/report/tally"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// itemCaches has a cache for every item that this gateway has been asked about. A cache is never removed.
type itemCaches struct {
	// seed is for the hashes of buyers, which must be the same in every cache.
	seed     maphash.Seed
	unknowns unknownCounts
	demand   tally.Counter

	mu     sync.RWMutex
	byItem map[rules.ItemID]*ItemCache
	totals map[string]*buyerTotals
}

func newItemCaches() *itemCaches {
	return &itemCaches{seed: maphash.MakeSeed(), byItem: map[rules.ItemID]*ItemCache{}, totals: map[string]*buyerTotals{}}
}

func (cs *itemCaches) get(id rules.ItemID) *ItemCache {
	cs.mu.RLock()
	c := cs.byItem[id]
	cs.mu.RUnlock()
	if c != nil {
		return c
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.totals[id.Sale] == nil {
		cs.totals[id.Sale] = &buyerTotals{}
	}
	if cs.byItem[id] == nil {
		cs.byItem[id] = newItemCache(id, cs.seed, cs.unknowns.of(id.Sale), cs.totals[id.Sale])
		cs.byItem[id].demand = cs.demand.NewItem(id.Sale, id.SKU)
	}
	return cs.byItem[id]
}

// item is the newest row of the item that this gateway has seen.
func (cs *itemCaches) item(id rules.ItemID) rules.Item { return cs.get(id).row() }

// terms is nil for an item that has been in none of this gateway's files.
func (cs *itemCaches) terms(id rules.ItemID) *rules.Terms { return cs.get(id).terms.Load() }

// learn takes the rows and the journal entries of one of this gateway's commits.
func (cs *itemCaches) learn(items []rules.Item, entries []rules.Entry) {
	// Entries go first, so that no cache is sold out before it knows its holders.
	for rest := entries; len(rest) > 0; {
		id, n := rest[0].Item(), 1
		for n < len(rest) && rest[n].Item() == id {
			n++
		}
		cs.get(id).learn(rules.Item{}, rest[:n])
		rest = rest[n:]
	}
	for _, item := range items {
		cache := cs.get(item.ID)
		cache.learn(item, nil)
		cache.markUsed()
	}
}

// forget empties the caches of some sales, after the ledger has lost commits.
func (cs *itemCaches) forget(sales []string) {
	cs.mu.RLock()
	defer cs.mu.RUnlock()
	for id, c := range cs.byItem {
		if slices.Contains(sales, id.Sale) {
			c.forget()
		}
	}
}
