package stock

import "github.com/stockgate/stockgate/internal/stock/rules"

// CachedItems returns the first items on sale, at most limit, as this gateway last saw them. It answers
// from memory, and leaves out an item that the ledger has not told it of.
func (k *Service) CachedItems(limit int) map[rules.ItemID]ItemReport {
	known, now := map[rules.ItemID]ItemReport{}, k.Now()
	for _, sale := range k.plan.Load().sales {
		for _, offer := range sale.Items {
			if len(known) == limit {
				return known
			}
			shelf := k.Cache(rules.ItemID{sale.Name, offer.SKU})
			item, _ := shelf.position()
			if terms := shelf.terms.Load(); terms != nil && item.Seq > 0 {
				parts := ItemReport{Total: item.Total, Held: item.Held, Sold: item.Sold}
				parts.Available, parts.SetAside, parts.Upcoming = terms.Split(item.Counts, now)
				known[shelf.id] = parts
			}
		}
	}
	return known
}
