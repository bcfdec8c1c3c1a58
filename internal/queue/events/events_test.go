package events

import (
	"errors"
	"slices"
	"testing"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func TestACursorStopsBeforeItsItemsFirstFailure(t *testing.T) {
	lost := errors.New("lost")
	entries := []rules.Entry{{SKU: "a", Seq: 4}, {SKU: "a", Seq: 5}, {SKU: "a", Seq: 6}, {SKU: "b", Seq: 1}, {SKU: "b", Seq: 2}, {SKU: "c", Seq: 8}, {SKU: "c", Seq: 9}}
	got := reached(entries, []error{nil, lost, nil, lost, nil, nil, nil})
	if want := []ledger.Cursor{{Item: rules.ItemID{SKU: "a"}, Seq: 4}, {Item: rules.ItemID{SKU: "c"}, Seq: 9}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
