package ledgertest

import (
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func moveRules() suite {
	return suite{
		"only its sender may release a sending hold": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1))
			sale.claim("ana", "").wins().moves(rules.Released, rules.Forbidden).moves(rules.Unknown, rules.Forbidden).is(rules.Sending)
		},
		"a hold that is not settled in time becomes unknown, and a late yes still counts": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1))
			sale.timeout = time.Millisecond
			late := sale.claim("ana", "k").wins().becomes(rules.Unknown)
			sale.claim("ana", "k").isRefused(refusal.InProgress)
			sale.claim("bo", "").isRefused(refusal.SoldOut)
			if h := late.succeeds("7").is(rules.Sold).hold(); h.OrderID != "7" {
				t.Fatalf("the hold is %+v", h)
			}
		},
		"a late yes takes its units again, or is oversold": func(t *testing.T, db string) {
			sale := openSale(t, db, units(2))
			sale.timeout = time.Millisecond
			ana, bo := sale.claim("ana", "").wins(), sale.claim("bo", "").wins()
			ana.becomes(rules.Unknown).moves(rules.Released, rules.Moved)
			bo.becomes(rules.Unknown).moves(rules.Released, rules.Moved)
			sale.claim("cy", "").wins().succeeds("3")
			ana.succeeds("1").is(rules.Sold)
			if h := bo.succeeds("2").is(rules.Oversold).hold(); h.OrderID != "2" {
				t.Fatalf("the hold is %+v", h)
			}
			sale.hasCounts("a", 0, 2)
		},
		"a repeated move changes nothing": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1))
			release := rules.Move{Hold: sale.claim("ana", "").wins().succeeds("1").hold(), To: rules.Released}
			got, err := sale.service.Move(t.Context(), release, release)
			if err != nil || got[0].Result != rules.Moved || got[1].Result != rules.Stale {
				t.Fatalf("the moves gave %+v, %v", got, err)
			}
			sale.hasCounts("a", 0, 0)
		},
		"a search that finds only another hold's order releases its units": func(t *testing.T, db string) {
			sale := openSale(t, db, units(2))
			found := rules.Move{To: rules.Unpaid, Cause: rules.ShopSaidYes, OrderID: "7", FoundOrderID: true}
			sale.claim("ana", "", "a").wins().settles(found).is(rules.Unpaid)
			if h := sale.claim("bo", "", "b").wins().settles(found).is(rules.Released).hold(); h.OrderID != "" {
				t.Fatalf("the hold is %+v", h)
			}
			sale.hasCounts("b", 0, 0)
		},
		"a second hold with the same order id becomes unknown, and keeps its units": func(t *testing.T, db string) {
			sale := openSale(t, db, units(2))
			sale.claim("ana", "", "a").wins().succeeds("7")
			if h := sale.claim("bo", "", "b").wins().succeeds("7").is(rules.Unknown).hold(); h.Cause != rules.DuplicateOrder || h.OrderID != "7" {
				t.Fatalf("the hold is %+v", h)
			}
			sale.hasCounts("b", 1, 0)
		},
	}
}

func repeatRules() suite {
	return suite{
		"one gateway at a time sends a repeat": func(t *testing.T, db string) {
			one, other := openSale(t, db, units(2)), openSale(t, db, units(2))
			order := one.claim("ana", "k").wins().settles(rules.Move{To: rules.Unpaid, Cause: rules.ShopSaidYes, OrderID: "7", LookAgain: time.Hour})
			begin := func(s *sale, seen rules.Hold, want refusal.Reason) *rules.Hold {
				t.Helper()
				begun, refused := s.service.BeginRepeat(&seen, time.Minute)
				if refused.Reason != want {
					t.Fatalf("got %q, want %q", refused.Reason, want)
				}
				return begun
			}
			end := func(s *sale, begun *rules.Hold, next rules.RepeatState) {
				t.Helper()
				s.service.EndRepeat(begun, next)
				testenv.Eventually(t, "the repeat has ended", func() bool { return order.hold().Repeat == next })
			}

			seen := order.hold()
			first := begin(one, seen, "")
			begin(other, seen, refusal.InProgress)
			begin(other, order.hold(), refusal.InProgress)
			end(one, first, rules.RepeatAllowed)
			begin(other, seen, refusal.InProgress) // it read the hold before the first repeat

			second := begin(other, order.hold(), "")
			one.service.EndRepeat(first, rules.RepeatAllowed) // as after a commit whose reply was lost
			begin(one, order.hold(), refusal.InProgress)
			end(other, second, rules.RepeatForbidden)
			order.moves(rules.Released, rules.Moved).moves(rules.Unpaid, rules.Moved)
			begin(one, order.hold(), refusal.InProgress)
		},
	}
}
