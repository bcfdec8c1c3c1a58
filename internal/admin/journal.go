package admin

import (
	"context"
	"encoding/csv"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Journal reads the ledger's journal.
type Journal interface {
	// Entries returns stock.ErrNoSale or ledger.ErrBadCursor for what the ledger does not have.
	Entries(ctx context.Context, query ledger.JournalQuery) (ledger.JournalPage, error)
}

func (a *api) journal(w http.ResponseWriter, r *http.Request) error {
	params, err := parameters(r, "sku", "buyer", "hold_id", "order_id", "cursor", "limit", "format")
	if err != nil {
		return err
	}
	query := ledger.JournalQuery{
		Sale: r.PathValue("sale"), SKU: params.Get("sku"), Buyer: params.Get("buyer"),
		HoldID: params.Get("hold_id"), OrderID: params.Get("order_id"), Cursor: params.Get("cursor"),
	}
	if query.Limit, err = pageLimit(params); err != nil {
		return err
	}
	switch format := params.Get("format"); format {
	case "csv":
		return export(a, w, sheet[rules.Entry]{
			name: "journal",
			columns: []string{"sale", "sku", "seq", "at", "hold_id", "buyer", "order_id", "from", "to", "quantity", "cause", "actor",
				"total_before", "held_before", "sold_before", "total_after", "held_after", "sold_after"},
			read: func(cursor string, limit int) ([]rules.Entry, string, error) {
				query.Cursor, query.Limit = cursor, limit
				page, err := a.readJournal(r, query)
				return page.Entries, page.Next, err
			},
			write: writeEntry,
		}, query.Cursor, query.Limit)
	case "", "json":
		page, err := a.readJournal(r, query)
		if err != nil {
			return err
		}
		return writeJSON(w, page)
	default:
		return problemf(http.StatusBadRequest, "there is no format %q; use json or csv", format)
	}
}

func (a *api) readJournal(r *http.Request, query ledger.JournalQuery) (ledger.JournalPage, error) {
	if a.Journal == nil || !rules.Storable(query.Sale) {
		return ledger.JournalPage{}, noSale(query.Sale)
	}
	ctx, cancel := ledgerContext(r)
	defer cancel()
	page, err := a.Journal.Entries(ctx, query)
	switch {
	case errors.Is(err, stock.ErrNoSale):
		err = noSale(query.Sale)
	case errors.Is(err, ledger.ErrBadCursor):
		err = problemf(http.StatusBadRequest, "there is no cursor %q in this sale's journal; use the next of the page before", query.Cursor)
	}
	return page, err
}

func writeEntry(out *csv.Writer, e rules.Entry) {
	row := []string{
		e.Sale, e.SKU, strconv.FormatInt(e.Seq, 10), e.At.UTC().Format(time.RFC3339Nano), e.HoldID, e.Buyer, e.OrderID,
		string(e.From), string(e.To), strconv.Itoa(e.Quantity), string(e.Cause), e.Actor,
	}
	for _, c := range []rules.Counts{e.Before, e.After} {
		row = append(row, strconv.Itoa(c.Total), strconv.Itoa(c.Held), strconv.Itoa(c.Sold))
	}
	writeCells(out, row)
}
