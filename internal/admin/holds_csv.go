package admin

import (
	"encoding/csv"
	"net/http"
	"strconv"
	"time"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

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
