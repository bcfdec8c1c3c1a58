package ledgertest

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func claimRules() suite {
	return suite{
		"a retry for the last unit is a replay": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1))
			first := sale.claim("ana", "k1").wins()
			sale.claim("ana", "k1").isRefused(refusal.InProgress)
			first.succeeds("7")
			sale.claim("ana", "k1").isReplayed("reply\x00\xff 7")
			sale.claim("bo", "k1").isRefused(refusal.SoldOut)
			sale.hasCounts("a", 0, 1)
		},
		"a key is free again after a release": func(t *testing.T, db string) {
			sale := openSale(t, db, oneEach(1))
			sale.claim("ana", "k1").wins().fails()
			sale.claim("ana", "k1").wins()
			sale.hasCounts("a", 1, 0)
		},
		"a buyer's live hold is found by the start of its key": func(t *testing.T, db string) {
			sale := openSale(t, db, units(5))
			sale.claim("ana", "form:a").wins().fails()
			want := sale.claim("ana", "form:a.1").wins().hold().ID
			sale.claim("ana", "form:b").wins()
			sale.claim("bo", "form:a").wins()
			for prefix, want := range map[string]string{"form:a": want, "form:c": ""} {
				h, err := sale.ledger.LastHoldWithKeyPrefix(t.Context(), "ana", prefix)
				must(t, err)
				if got := cmp.Or(h, &rules.Hold{}).ID; got != want {
					t.Errorf("%s: found %q, want %q", prefix, got, want)
				}
			}
		},
		"a key with other lines is a mismatch": func(t *testing.T, db string) {
			sale := openSale(t, db, units(5))
			sale.claim("ana", "k1", "a").wins()
			sale.claim("ana", "k1", "b").isRefused(refusal.IdempotencyMismatch)
		},
		"a claim takes all of its lines or none": func(t *testing.T, db string) {
			sale := openSale(t, db, oneEach(2))
			sale.claim("ana", "", "b").wins()
			sale.claim("ana", "", "a", "b").isRefused(refusal.BuyerLimit)
			sale.hasCounts("a", 0, 0)
			sale.claim("bo", "", "b", "a").wins().succeeds("1")
			sale.hasCounts("a", 0, 1)
			sale.hasCounts("b", 1, 1)
		},
		"buyers and keys compare byte for byte": func(t *testing.T, db string) {
			sale := openSale(t, db, oneEach(20))
			buyers := []string{"ana", "Ana", "ana ", "anä", "安娜😀", `a'"\?%$1`, "NULL", strings.Repeat("é", 127)}
			for _, buyer := range buyers {
				sale.claim(buyer, buyer).wins().succeeds(buyer)
			}
			for _, buyer := range buyers {
				sale.claim(buyer, buyer).isReplayed("reply\x00\xff " + buyer)
				if holds := sale.holds(ledger.HoldQuery{Buyer: buyer, OrderID: buyer}); len(holds) != 1 || holds[0].Buyer != buyer {
					t.Fatalf("%q has the holds %+v", buyer, holds)
				}
			}
			sale.hasCounts("a", 0, len(buyers))
		},
		"claims are refused before the sale starts and after it ends": func(t *testing.T, db string) {
			plan := units(1)
			plan.Starts = time.Now().Add(time.Hour)
			openSale(t, db, plan).claim("ana", "").isRefused(refusal.NotStarted)
			openSale(t, db, units(1)).claim("ana", "k").wins().succeeds("1")
			plan.Starts, plan.Ends = time.Time{}, time.Now().Add(-time.Hour)
			ended := openSale(t, db, plan)
			ended.claim("bo", "k").isRefused(refusal.Ended)
			ended.claim("ana", "k").isReplayed("reply\x00\xff 1")
		},
		"the config sets the total only until the first hold": func(t *testing.T, db string) {
			openSale(t, db, units(1))
			openSale(t, db, units(2)).claim("ana", "").wins().fails()
			sale := openSale(t, db, units(9))
			if a, b := sale.counts("a").Total, sale.counts("b").Total; a != 2 || b != 9 {
				t.Fatalf("the totals are %d and %d; want 2 and 9", a, b)
			}
			if alarms := sale.service.Status().Alarms; len(alarms) != 1 || alarms[0].Kind != "total_differs" || alarms[0].SKU != "a" {
				t.Fatalf("the alarms are %+v", alarms)
			}
		},
		"two gateways sell each unit once, and to each buyer once": func(t *testing.T, db string) {
			sales := []*sale{openSale(t, db, oneEach(30)), openSale(t, db, oneEach(30))}
			var wins [50]atomic.Int32
			var crowd sync.WaitGroup
			for i := range 4 * len(wins) {
				crowd.Go(func() {
					c := sales[i%2].claim(fmt.Sprint("buyer", i/4), "", "a", "b")
					for c.reason == refusal.Busy || c.reason == refusal.Unavailable {
						time.Sleep(50 * time.Millisecond)
						c = sales[i%2].claim(fmt.Sprint("buyer", i/4), "", "a", "b")
					}
					if c.won() && wins[i/4].Add(1) > 1 {
						t.Errorf("buyer %d won twice", i/4)
					}
				})
			}
			crowd.Wait()
			sales[0].hasCounts("a", 30, 0)
			sales[1].hasCounts("b", 30, 0)
		},
	}
}

func readingRules() suite {
	return suite{
		"a search takes any id as it was pasted, and gives the newest hold first": func(t *testing.T, db string) {
			sale := openSale(t, db, units(9))
			first := sale.claim("Ana Li", "").wins().succeeds("20270101").hold()
			sale.claim("20270101", "").wins().succeeds("B")
			sale.claim("Ana Li", "").wins().succeeds("C")
			sale.claim("bo", "").wins().fails()
			for search, want := range map[ledger.HoldSearch]string{
				{}:                                      "4: [] [C] | 4: [B] [20270101]",
				{State: rules.Released}:                 "1: []",
				{Text: "\u3000Ana Li\u200b "}:           "2: [C] [20270101]",
				{Text: "#2027 0101"}:                    "2: [B] [20270101]",
				{Text: " " + strings.ToUpper(first.ID)}: "1: [20270101]",
				{Text: "Ana Li", State: rules.Unknown}:  "0:",
				{Text: "Ana%"}:                          "0:",
				{Text: " "}:                             "0:",
			} {
				var got string
				for search.Limit = 2; ; got += " | " {
					found, err := sale.ledger.SearchHolds(t.Context(), search)
					must(t, err)
					got += fmt.Sprint(found.Count, ":")
					for _, h := range found.Holds {
						got += " [" + h.OrderID + "]"
					}
					search.Cursor = found.Next
					if found.Next == "" {
						break
					}
				}
				if got != want {
					t.Errorf("%+v found %q, want %q", search, got, want)
				}
			}
		},
		"holds come a page at a time, oldest first": func(t *testing.T, db string) {
			sale := openSale(t, db, units(9))
			for _, buyer := range []string{"a", "b", "c", "d", "e"} {
				sale.claim(buyer, "").wins()
			}
			sale.claim("f", "").wins().fails()
			var pages string
			for q := (ledger.HoldQuery{Sale: "launch", State: rules.Sending, Limit: 2}); ; pages += "|" {
				page, err := sale.ledger.Holds(t.Context(), q)
				if err != nil {
					t.Fatal(err)
				}
				for _, h := range page.Holds {
					pages += h.Buyer
				}
				q.Cursor = page.Next
				if page.Next == "" {
					break
				}
			}
			if other := sale.holds(ledger.HoldQuery{Sale: "other"}); pages != "ab|cd|e" || len(other) != 0 {
				t.Fatalf("the pages are %s, and another sale has %+v", pages, other)
			}
		},
		"the journal has every change, with the counts before and after": func(t *testing.T, db string) {
			sale := openSale(t, db, units(2))
			id := sale.claim("ana", "").wins().succeeds("7").grant.Hold.ID
			entries, err := sale.ledger.Journal(t.Context(), rules.ItemID{Sale: "launch", SKU: "a"}, 0, 10)
			if err != nil {
				t.Fatal(err)
			}
			var got string
			for _, e := range entries {
				got += fmt.Sprintln(e.Seq, e.HoldID == id, e.Buyer, e.OrderID, e.From, e.To, e.Quantity, e.Cause, e.Before, e.After)
			}
			want := "1 false     0 file {0 0 0} {2 0 0}\n" +
				"2 true ana   sending 1 claimed {2 0 0} {2 1 0}\n" +
				"3 true ana 7 sending sold 1 shop_said_yes {2 1 0} {2 0 1}\n"
			if got != want {
				t.Fatalf("the journal is\n%swant\n%s", got, want)
			}
		},
	}
}
