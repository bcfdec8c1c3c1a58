package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Sales reads sales from the ledger.
type Sales interface {
	// Report returns stock.ErrNoSale for a name that is not in the file.
	Report(ctx context.Context, sale string) (stock.SaleReport, error)
	// Reports returns every sale of the file, in the order of their names.
	Reports(ctx context.Context) ([]stock.SaleReport, error)
}

// Totals sets the totals of items.
type Totals interface {
	// Restock returns a *rules.TooFewError for a total that is too low. If from is set and the item has
	// another total, it returns a *rules.TotalChangedError.
	Restock(ctx context.Context, item rules.ItemID, total int, from *int, actor string) error
	// RestockFromFile may also return stock.ErrNoFileTotal.
	RestockFromFile(ctx context.Context, item rules.ItemID, from *int, actor string) error
	// Restocked answers from memory.
	Restocked() []stock.Restocked
	// Now is on the ledger's clock.
	Now() time.Time
}

func (a *api) sales(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := ledgerContext(r)
	defer cancel()
	reports := []stock.SaleReport{}
	if len(a.Tuning.Settings().Sales) > 0 {
		var err error
		if reports, err = a.Sales.Reports(ctx); err != nil {
			return err
		}
	}
	return writeJSON(w, map[string][]stock.SaleReport{"sales": reports})
}

func (a *api) sale(w http.ResponseWriter, r *http.Request) error {
	report, err := a.saleReport(r)
	if err != nil {
		return err
	}
	return writeJSON(w, report)
}

func (a *api) patchSale(w http.ResponseWriter, r *http.Request) error {
	if _, err := a.patch(w, r, tuning.Sale, r.PathValue("sale")); err != nil {
		return err
	}
	return a.sale(w, r)
}

func (a *api) patchItem(w http.ResponseWriter, r *http.Request) error {
	total, from, err := readTotal(w, r)
	if err != nil {
		return err
	}
	item := rules.ItemID{Sale: r.PathValue("sale"), SKU: r.PathValue("sku")}
	switch sale := a.Tuning.Settings().Sales[item.Sale]; {
	case sale == nil:
		return noSale(item.Sale)
	case sale.Items[item.SKU] == nil:
		p := problemf(http.StatusNotFound, "sale %q has no item %q; add it to the file first", item.Sale, item.SKU)
		p.lacks = fmt.Sprintf("item %q in sale %q", item.SKU, item.Sale)
		return p
	}
	ctx, cancel := ledgerContext(r)
	defer cancel()
	if total == nil {
		err = a.Totals.RestockFromFile(ctx, item, from, actor(r))
	} else {
		err = a.Totals.Restock(ctx, item, *total, from, actor(r))
	}
	_, tooFew := errors.AsType[*rules.TooFewError](err)
	_, changed := errors.AsType[*rules.TotalChangedError](err)
	if tooFew || changed || errors.Is(err, stock.ErrNoFileTotal) {
		return problemf(http.StatusConflict, "%v", err)
	} else if err != nil {
		return err
	}
	return a.sale(w, r)
}

// readTotal gives a nil total for a null, which asks for the file's.
func readTotal(w http.ResponseWriter, r *http.Request) (total, from *int, err error) {
	members, err := readMembers(w, r, "total")
	if err != nil {
		return nil, nil, err
	}
	if seen, given := members["from"]; given && (json.Unmarshal(seen, &from) != nil || from == nil) {
		return nil, nil, problemf(http.StatusBadRequest, `from is not a whole number; send the total that you saw, as in {"total": 150, "from": 100}`)
	}
	delete(members, "from")
	var item config.Item
	switch value := members["total"]; {
	case len(members) != 1 || value == nil:
		return nil, nil, problemf(http.StatusBadRequest, `only an item's total can be changed here; send {"total": 150}`)
	case string(value) == "null":
		return nil, from, nil
	default:
		if err := config.Set(&item, "total", value); err != nil {
			return nil, nil, problemf(http.StatusBadRequest, "%v", err)
		}
	}
	if item.Total.Lookup.Kind != "" {
		return nil, nil, problemf(http.StatusBadRequest, "total: only the file can name a lookup; send a number")
	}
	return &item.Total.Units, from, nil
}

func (a *api) saleReport(r *http.Request) (stock.SaleReport, error) {
	name := r.PathValue("sale")
	if a.Sales == nil {
		return stock.SaleReport{}, noSale(name)
	}
	ctx, cancel := ledgerContext(r)
	defer cancel()
	report, err := a.Sales.Report(ctx, name)
	if errors.Is(err, stock.ErrNoSale) {
		err = noSale(name)
	}
	return report, err
}

func noSale(name string) error { return notInFile(tuning.Sale, name) }
