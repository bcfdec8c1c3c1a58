package ledger

import (
	"context"

	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const inRange = " FROM stockgate_items WHERE sale = ? AND sku >= ? AND sku <= ?"

func rangeArguments(r stock.ItemRange) []any { return []any{r.Sale, r.First, r.Last} }

// ItemsIn implements stock.Ledger.
func (l *Ledger) ItemsIn(ctx context.Context, ranges []stock.ItemRange) ([][]rules.Item, error) {
	return collectEach(ctx, l, schema.ScanItem, "SELECT "+schema.ItemColumns+inRange+" ORDER BY sku", ranges, rangeArguments)
}

// SumItems implements stock.Ledger.
func (l *Ledger) SumItems(ctx context.Context, ranges []stock.ItemRange) ([]stock.ItemSums, error) {
	rows, err := collectEach(ctx, l, func(s schema.Scanner) (sums stock.ItemSums, err error) {
		err = s.Scan(&sums.Seq, &sums.Taken)
		return sums, err
	}, "SELECT COALESCE(SUM(seq), 0), COALESCE(SUM(held + sold), 0)"+inRange, ranges, rangeArguments)
	if err != nil {
		return nil, err
	}
	sums := make([]stock.ItemSums, len(ranges))
	for i := range rows {
		sums[i] = rows[i][0]
	}
	return sums, nil
}

// Journals implements stock.Ledger.
func (l *Ledger) Journals(ctx context.Context, spans []stock.JournalSpan) ([][]rules.Entry, error) {
	return collectEach(ctx, l, schema.ScanEntry,
		"SELECT "+schema.EntryColumns+" FROM stockgate_journal WHERE sale = ? AND sku = ? AND seq >= ? AND seq <= ? ORDER BY seq",
		spans, func(s stock.JournalSpan) []any { return []any{s.Item.Sale, s.Item.SKU, s.First, s.Last} })
}
