package events

import (
	"errors"
	"slices"
	"testing"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock"
)

func TestACursorStopsBeforeItsItemsFirstFailure(t *testing.T) {
	lost := errors.New("lost")
	entries := []stock.Entry{{SKU: "a", Seq: 4}, {SKU: "a", Seq: 5}, {SKU: "a", Seq: 6}, {SKU: "b", Seq: 1}, {SKU: "b", Seq: 2}, {SKU: "c", Seq: 8}, {SKU: "c", Seq: 9}}
	got := reached(entries, []error{nil, lost, nil, lost, nil, nil, nil})
	if want := []ledger.Cursor{{Item: stock.ItemID{SKU: "a"}, Seq: 4}, {Item: stock.ItemID{SKU: "c"}, Seq: 9}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
