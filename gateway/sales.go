package gateway

import (
	"maps"
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// unknownPerBuyer is how many of a buyer's units may be in doubt before no more of their orders are sent.
const unknownPerBuyer = 3

// salesOf converts the file's sales to the types of package stock.
func salesOf(cfg *config.Config) []stock.Sale {
	var sales []stock.Sale
	for _, name := range slices.Sorted(maps.Keys(cfg.Sales)) {
		c := cfg.Sales[name]
		sale := stock.Sale{Name: name, Starts: c.Starts, Ends: c.Ends, PerBuyer: c.PerBuyer, PerBuyerTotal: c.PerBuyerTotal, MaxUnknown: c.MaxUnknown, Retired: c.Retired}
		sale.Unrouted = !slices.ContainsFunc(cfg.Routes, func(r *config.Route) bool { return r.Sells(name) })
		// Without a buyer, the client's address stands in for one, and a whole crowd may share it.
		anonymous := slices.ContainsFunc(cfg.Routes, func(r *config.Route) bool { return r.Sells(name) && len(r.Buyer) == 0 })
		if c.MaxUnknown == 0 && !anonymous {
			sale.UnknownPerBuyer = unknownPerBuyer
		}
		for _, sku := range slices.Sorted(maps.Keys(c.Items)) {
			sale.Items = append(sale.Items, offerOf(sku, c.Items[sku]))
		}
		sales = append(sales, sale)
	}
	return sales
}

func offerOf(sku string, item *config.Item) stock.Offer {
	offer := stock.Offer{
		SKU: sku, Name: item.Name, Total: item.Total.Units, LookedUp: item.Total.Lookup.Kind != "",
		SetAside: item.SetAside, PerBuyer: item.PerBuyer, Shards: item.Shards,
	}
	for _, w := range item.Waves {
		offer.Waves = append(offer.Waves, rules.Wave(w))
	}
	return offer
}
