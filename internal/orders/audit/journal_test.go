package audit_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock"
)

func journalPages(t *testing.T, url string) {
	b := openTestLedger(t, url, "t")
	b.sell()
	for query, want := range map[ledger.JournalQuery]string{
		{Limit: 4}:                   "a1 a2 a3 a4 | a5 a6 a7 b1 | b2 b3",
		{Limit: 7}:                   "a1 a2 a3 a4 a5 a6 a7 | b1 b2 b3",
		{SKU: "b", Limit: 3}:         "b1 b2 b3",
		{Buyer: "ana"}:               "a2 a3 a4 a5",
		{HoldID: "h3", Limit: 3}:     "a6 a7 b2 | b3",
		{OrderID: "order-h3"}:        "a7 b3",
		{Buyer: "ana", HoldID: "h3"}: "",
	} {
		var got []string
		for query.Sale = "s"; ; got = append(got, "|") {
			page := must(b.ledger.Entries(t.Context(), query))(t)
			for _, e := range page.Entries {
				got = append(got, fmt.Sprint(e.SKU, e.Seq))
			}
			if query.Cursor = page.Next; page.Next == "" {
				break
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v gave %v; want %s", query, got, want)
		}
	}
	if _, err := b.ledger.Entries(t.Context(), ledger.JournalQuery{Sale: "none"}); !errors.Is(err, stock.ErrNoSale) {
		t.Errorf("another sale gave %v", err)
	}
	if _, err := b.ledger.Entries(t.Context(), ledger.JournalQuery{Sale: "s", Cursor: "a-1"}); !errors.Is(err, ledger.ErrBadCursor) {
		t.Errorf("a made-up cursor gave %v", err)
	}
}
