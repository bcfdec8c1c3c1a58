package ledgertest

import (
	"fmt"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func publishingRules() suite {
	return suite{
		"each reader has its own cursor": func(t *testing.T, db string) {
			sale := openSale(t, db, units(2))
			item := sale.claim("ana", "k").wins().hold().Lines[0].Item() // entry 1 is the total
			isAt := func(reader string, sales []string, want string) {
				t.Helper()
				lags, err := sale.ledger.Lags(t.Context(), reader, sales, 10)
				must(t, err)
				var seqs []int64
				for _, lag := range lags {
					if lag.Item == item {
						seqs = append(seqs, lag.Seq)
					}
				}
				if fmt.Sprint(seqs) != want {
					t.Fatalf("%s is behind by %+v, want it at %s", reader, lags, want)
				}
			}
			isAt("mq", nil, "[0]")
			isAt("mq", []string{"another"}, "[]")
			must(t, sale.ledger.SaveCursors(t.Context(), "mq", []ledger.Cursor{{Item: item, Seq: 1}}))
			isAt("mq", []string{item.Sale}, "[1]")
			must(t, sale.ledger.SaveCursors(t.Context(), "mq", []ledger.Cursor{{Item: item, Seq: 2}, {Item: rules.ItemID{Sale: "x", SKU: "y"}}}))
			isAt("mq", nil, "[]")
			isAt("other", nil, "[0]")
		},
		"a published order counts as unreported and unconfirmed, and one that the shop accepted does not": func(t *testing.T, db string) {
			sale := openSale(t, db, units(2))
			published := sale.dispatches(sale.queues("ana", true).wins().hold()).settles(rules.Move{To: rules.Unpaid, Cause: rules.Published}).hold()
			sale.claim("bo", "k").wins().settles(rules.Move{To: rules.Unpaid, Cause: rules.ShopSaidYes}).is(rules.Unpaid)
			got, err := sale.ledger.Unreported(t.Context())
			must(t, err)
			if len(got) != 1 || got[0].Route != "order" || got[0].Holds != 1 || !got[0].Oldest.Equal(published.Updated) {
				t.Fatalf("unreported are %+v", got)
			}
			unconfirmed, err := sale.ledger.Unconfirmed(t.Context(), published.Lines[0].Item())
			must(t, err)
			if unconfirmed != 1 {
				t.Fatalf("%d units are unconfirmed, want 1", unconfirmed)
			}
		},
		"a late report that an order was published does not undo its consumer's refusal": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1))
			queued := sale.queues("ana", true).wins().hold()
			sale.timeout = time.Millisecond
			sender := sale.dispatches(queued).becomes(rules.Unknown).moves(rules.Released, rules.Moved)
			sender.settles(rules.Move{To: rules.Unpaid, Cause: rules.Published}).is(rules.Released)
			sale.hasCounts("a", 0, 0)
		},
	}
}
