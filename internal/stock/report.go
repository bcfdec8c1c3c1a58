package stock

import (
	"context"
	"errors"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// ErrNoSale means that the file has no sale of that name.
var ErrNoSale = errors.New("no such sale")

// SaleReport is a sale as the ledger has it now.
type SaleReport struct {
	Name     string                `json:"name"`
	Paused   bool                  `json:"paused"`
	Retired  bool                  `json:"retired,omitzero"`
	Starts   time.Time             `json:"starts,omitzero"`
	Ends     time.Time             `json:"ends,omitzero"`
	PerBuyer int                   `json:"per_buyer,omitzero"`
	Items    map[string]ItemReport `json:"items"`
}

// ItemReport splits an item's total into five parts.
type ItemReport struct {
	Total     int `json:"total"`
	Available int `json:"available"`
	Held      int `json:"held"`
	Sold      int `json:"sold"`
	SetAside  int `json:"set_aside"`
	Upcoming  int `json:"upcoming"`
	// PerBuyer is the limit in force: the item's own, or else the sale's.
	PerBuyer int `json:"per_buyer,omitzero"`
	// FileTotal is there when the file's total is not the one in force.
	FileTotal *int `json:"file_total,omitempty"`
}

// Report reads a sale from the ledger.
func (k *Service) Report(ctx context.Context, name string) (SaleReport, error) {
	sale, err := k.Sale(name)
	if err != nil {
		return SaleReport{}, err
	}
	items, now, err := k.ledger.Items(ctx, []string{name})
	if err != nil {
		return SaleReport{}, err
	}
	r := SaleReport{Name: name, Paused: sale.Paused, Retired: sale.Retired, Starts: sale.Starts, Ends: sale.Ends, PerBuyer: sale.PerBuyer, Items: map[string]ItemReport{}}
	inFile := offersOf(sale)
	for _, item := range items {
		var terms *rules.Terms
		if _, ok := inFile[item.ID]; ok {
			terms = k.Cache(item.ID).terms.Load()
		}
		if terms == nil && !item.Pinned {
			continue // it left the file before anybody claimed it
		}
		if terms == nil {
			terms = &rules.Terms{}
		}
		parts := ItemReport{Total: item.Total, Held: item.Held, Sold: item.Sold, PerBuyer: terms.PerBuyer}
		parts.Available, parts.SetAside, parts.Upcoming = terms.Split(item.Counts, now)
		r.Items[item.ID.SKU] = parts
	}
	for _, offer := range sale.Items {
		if parts, ok := r.Items[offer.SKU]; ok && !offer.LookedUp && parts.Total != offer.Total {
			parts.FileTotal = new(offer.Total)
			r.Items[offer.SKU] = parts
		}
	}
	return r, nil
}
