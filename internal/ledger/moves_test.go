package ledger_test

import (
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/stock"
)

func moveRules() rules {
	return rules{
		"nobody but its sender releases a sending hold": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1))
			sale.claim("ana", "").wins().moves(stock.Released, stock.Forbidden).moves(stock.Unknown, stock.Forbidden).is(stock.Sending)
		},
		"a silent sender's hold becomes unknown, and its late yes counts": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1))
			sale.timeout = time.Millisecond
			late := sale.claim("ana", "k").wins().becomes(stock.Unknown)
			sale.claim("ana", "k").isRefused(stock.InProgress)
			sale.claim("bo", "").isRefused(stock.SoldOut)
			if h := late.succeeds("7").is(stock.Sold).hold(); h.OrderID != "7" {
				t.Fatalf("the hold is %+v", h)
			}
		},
		"a late yes takes its units again, or is oversold": func(t *testing.T, db string) {
			sale := openSale(t, db, units(2))
			sale.timeout = time.Millisecond
			ana, bo := sale.claim("ana", "").wins(), sale.claim("bo", "").wins()
			ana.becomes(stock.Unknown).moves(stock.Released, stock.Moved)
			bo.becomes(stock.Unknown).moves(stock.Released, stock.Moved)
			sale.claim("cy", "").wins().succeeds("3")
			ana.succeeds("1").is(stock.Sold)
			if h := bo.succeeds("2").is(stock.Oversold).hold(); h.OrderID != "2" {
				t.Fatalf("the hold is %+v", h)
			}
			sale.hasCounts("a", 0, 2)
		},
		"a repeated move changes nothing": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1))
			release := stock.Move{Hold: sale.claim("ana", "").wins().succeeds("1").hold(), To: stock.Released}
			got, err := sale.keeper.Move(t.Context(), release, release)
			if err != nil || got[0].Result != stock.Moved || got[1].Result != stock.Stale {
				t.Fatalf("the moves gave %+v, %v", got, err)
			}
			sale.hasCounts("a", 0, 0)
		},
		"one order id on two holds is a doubt, and frees nothing": func(t *testing.T, db string) {
			sale := openSale(t, db, units(2))
			sale.claim("ana", "", "a").wins().succeeds("7")
			if h := sale.claim("bo", "", "b").wins().succeeds("7").is(stock.Unknown).hold(); h.Cause != stock.DuplicateOrder || h.OrderID != "7" {
				t.Fatalf("the hold is %+v", h)
			}
			sale.hasCounts("b", 1, 0)
		},
	}
}
