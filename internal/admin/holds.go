package admin

import (
	"context"
	"encoding/csv"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Holds reads holds from the ledger.
type Holds interface {
	Holds(ctx context.Context, query ledger.HoldQuery) (ledger.HoldPage, error)
	SearchHolds(ctx context.Context, search ledger.HoldSearch) (ledger.FoundHolds, error)
	// Hold returns ledger.ErrNoHold for an id that the ledger does not have.
	Hold(ctx context.Context, id string) (rules.Hold, error)
}

func (a *api) holds(w http.ResponseWriter, r *http.Request) error {
	params, err := parameters(r, "sale", "state", "buyer", "order_id", "cursor", "limit", "format")
	if err != nil {
		return err
	}
	query, err := holdQuery(params)
	if err != nil {
		return err
	}
	switch format := params.Get("format"); format {
	case "csv":
		return a.exportHolds(w, r, query)
	case "", "json":
		page, err := a.readHolds(r, query)
		if err != nil {
			return err
		}
		if page.Holds == nil {
			page.Holds = []rules.Hold{} // scripts loop over it, so never null
		}
		return writeJSON(w, page)
	default:
		return problemf(http.StatusBadRequest, "there is no format %q; use json or csv", format)
	}
}

func (a *api) searchHolds(w http.ResponseWriter, r *http.Request) error {
	params, err := parameters(r, pasted, "state", "cursor", "limit")
	if err != nil {
		return err
	}
	query, err := holdQuery(params)
	if err != nil {
		return err
	}
	found := ledger.FoundHolds{HoldPage: ledger.HoldPage{Holds: []rules.Hold{}}}
	if a.Holds != nil {
		ctx, cancel := ledgerContext(r)
		defer cancel()
		search := ledger.HoldSearch{Text: params.Get(pasted), State: query.State, Cursor: query.Cursor, Limit: query.Limit}
		if found, err = a.Holds.SearchHolds(ctx, search); err != nil {
			return err
		}
	}
	return writeJSON(w, found)
}

func (a *api) hold(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	if a.Holds == nil || !rules.Storable(id) {
		return noHold(id)
	}
	ctx, cancel := ledgerContext(r)
	defer cancel()
	hold, err := a.Holds.Hold(ctx, id)
	switch {
	case errors.Is(err, ledger.ErrNoHold):
		return noHold(id)
	case err != nil:
		return err
	}
	return writeJSON(w, hold)
}

func (a *api) readHolds(r *http.Request, query ledger.HoldQuery) (ledger.HoldPage, error) {
	if a.Holds == nil {
		return ledger.HoldPage{}, nil
	}
	ctx, cancel := ledgerContext(r)
	defer cancel()
	return a.Holds.Holds(ctx, query)
}

func holdQuery(params url.Values) (ledger.HoldQuery, error) {
	query := ledger.HoldQuery{
		Sale:    params.Get("sale"),
		State:   rules.State(params.Get("state")),
		Buyer:   params.Get("buyer"),
		OrderID: params.Get("order_id"),
		Cursor:  params.Get("cursor"),
	}
	if query.State != "" && !slices.Contains(rules.States(), query.State) {
		return query, noState(query.State)
	}
	var err error
	query.Limit, err = pageLimit(params)
	return query, err
}

func noHold(id string) error {
	return problemf(http.StatusNotFound, "there is no hold %q; /api/v1/holds lists them", id)
}

func noState(state rules.State) error {
	return problemf(http.StatusBadRequest, "there is no state %q; use one of %v", state, rules.States())
}

func (a *api) exportHolds(w http.ResponseWriter, r *http.Request, query ledger.HoldQuery) error {
	return export(a, w, sheet[rules.Hold]{
		name:    "holds",
		columns: []string{"id", "sale", "state", "buyer", "order_id", "sku", "quantity", "cause", "route", "created_at", "updated_at"},
		read: func(cursor string, limit int) ([]rules.Hold, string, error) {
			query.Cursor, query.Limit = cursor, limit
			page, err := a.readHolds(r, query)
			return page.Holds, page.Next, err
		},
		write: writeHold,
	}, query.Cursor, query.Limit)
}

// writeHold writes a row for each line.
func writeHold(out *csv.Writer, h rules.Hold) {
	for _, line := range h.Lines {
		writeCells(out, []string{
			h.ID, line.Sale, string(h.State), h.Buyer, h.OrderID, line.SKU, strconv.Itoa(line.Quantity),
			string(h.Cause), h.Route, h.Created.UTC().Format(time.RFC3339Nano), h.Updated.UTC().Format(time.RFC3339Nano),
		})
	}
}
