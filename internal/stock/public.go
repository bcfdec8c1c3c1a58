package stock

import (
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
)

// PublicSale is what anybody may know of a sale that is public.
type PublicSale struct {
	Name string `json:"name"`
	// State is open, or the reason for which any order would be refused.
	State  string                `json:"state"`
	Now    time.Time             `json:"now"`
	Starts time.Time             `json:"starts,omitzero"`
	Ends   time.Time             `json:"ends,omitzero"`
	Items  map[string]PublicItem `json:"items"`
}

// PublicItem is an item of a PublicSale.
type PublicItem struct {
	Available int `json:"available"`
}

// Public answers from memory. It leaves out an item that the ledger has not told this gateway of.
func (r *Reporter) Public(name string) (PublicSale, error) {
	sale, err := r.catalog.sale(name)
	if err != nil {
		return PublicSale{}, err
	}
	now := r.clock.now()
	p := PublicSale{Name: name, State: "open", Now: now.UTC().Truncate(time.Millisecond), Starts: sale.Starts, Ends: sale.Ends, Items: make(map[string]PublicItem, len(sale.Items))}
	left := 0
	for _, offer := range sale.Items {
		cache := r.caches.get(sale.itemID(offer))
		if terms, item := cache.terms.Load(), cache.row(); terms != nil && item.Seq > 0 && !cache.otherLedger.Load() {
			available := terms.Available(item.Counts, now)
			p.Items[offer.SKU], left = PublicItem{available}, left+available
		}
	}
	switch closed := sale.Terms(Offer{}).ClosedReason(now); {
	case closed != "":
		p.State = string(closed)
	case r.health.down(), left == 0 && len(p.Items) < len(sale.Items):
		p.State = string(refusal.Unavailable)
	case left == 0:
		p.State = string(refusal.SoldOut)
	}
	return p, nil
}
