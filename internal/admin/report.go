package admin

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/stockgate/stockgate/internal/report"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// byteOrderMark tells Excel that a CSV file is UTF-8. Without it, Chinese names are garbled.
const byteOrderMark = "\uFEFF"

// Reports says how sales went.
type Reports interface {
	// Report returns stock.ErrNoSale for a sale that is in neither the file nor the ledger.
	Report(ctx context.Context, sale string) (*report.Report, error)
	// Reset leaves all that has happened so far out of the sale's report.
	Reset(ctx context.Context, sale string) error
}

func (a *api) report(w http.ResponseWriter, r *http.Request) error {
	params, err := parameters(r, "format")
	name, format := r.PathValue("sale"), params.Get("format")
	switch {
	case err != nil:
		return err
	case format != "" && format != "json" && format != "csv":
		return problemf(http.StatusBadRequest, "format is %q; use json or csv", format)
	case a.Reports == nil || !rules.Storable(name):
		return noSale(name)
	}
	ctx, cancel := context.WithTimeout(r.Context(), bulkTimeout)
	defer cancel()
	made, err := a.Reports.Report(ctx, name)
	switch {
	case errors.Is(err, stock.ErrNoSale):
		return noSale(name)
	case err != nil:
		return err
	case format == "csv":
		writeReportCSV(w, made)
		return nil
	}
	return writeJSON(w, made)
}

// writeReportCSV writes a row for each item. After the fixed columns comes one for each cause for which units came back.
func writeReportCSV(w http.ResponseWriter, r *report.Report) {
	var causes []rules.Cause
	for _, item := range r.Items {
		causes = slices.AppendSeq(causes, maps.Keys(item.ReturnedByCause))
	}
	slices.Sort(causes)
	causes = slices.Compact(causes)
	columns := []string{"sale", "sku", "name", "total", "sold", "held", "available", "attempts", "sold_out_at", "returned"}
	for _, cause := range causes {
		columns = append(columns, "returned_"+string(cause))
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="report.csv"`)
	_, _ = io.WriteString(w, byteOrderMark) // fails only when the client has gone
	out := csv.NewWriter(w)
	defer out.Flush()
	writeCells(out, columns)
	for _, sku := range slices.Sorted(maps.Keys(r.Items)) {
		item, soldOut := r.Items[sku], ""
		if item.SoldOutAt != nil {
			soldOut = item.SoldOutAt.Format(time.RFC3339Nano)
		}
		row := []string{
			r.Sale, sku, item.Name, strconv.Itoa(item.Total), strconv.Itoa(item.Sold), strconv.Itoa(item.Held), strconv.Itoa(item.Available),
			strconv.FormatInt(item.Attempts, 10), soldOut, strconv.Itoa(item.Returned),
		}
		for _, cause := range causes {
			row = append(row, strconv.Itoa(item.ReturnedByCause[cause]))
		}
		writeCells(out, row)
	}
}
