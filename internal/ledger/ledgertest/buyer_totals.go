package ledgertest

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock"
)

func oneInAll(total int) stock.Sale {
	s := units(total)
	s.PerBuyerTotal = 1
	return s
}

// claimsPatiently tries again while the ledger is too busy to decide.
func (s *sale) claimsPatiently(buyer, sku string) {
	for {
		if c := s.claim(buyer, "", sku); c.reason != refusal.Busy && c.reason != refusal.Unavailable {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func buyerTotalRules() suite {
	return suite{
		"a buyer's total counts every item, until a release": func(t *testing.T, db string) {
			sale := openSale(t, db, oneInAll(5))
			sale.claim("ana", "", "a", "b").isRefused(refusal.BuyerLimit)
			sale.claim("ana", "", "a").wins().fails()
			sale.claim("ana", "k", "b").wins().succeeds("7")
			sale.claim("ana", "k", "b").isReplayed("reply\x00\xff 7")
			sale.claim("ana", "", "b").isRefused(refusal.BuyerLimit)
			sale.claim("ana", "", "a").isRefused(refusal.BuyerLimit)
			sale.claim("bo", "", "a").wins()
		},
		"every gateway refuses a buyer's other item from memory, even if the limit came later": func(t *testing.T, db string) {
			here, there := openSale(t, db, units(5)), openSale(t, db, oneInAll(5))
			first := here.claim("ana", "", "a").wins()
			here.service.Configure(t.Context(), []stock.Sale{oneInAll(5)})
			for _, want := range []refusal.Reason{refusal.BuyerLimit, ""} {
				for _, s := range []*sale{here, there} {
					testenv.Eventually(t, "memory answers "+string(want), func() bool { return s.service.Check(s.attempt("ana", "", "b")) == want })
				}
				if want != "" {
					first.fails()
				}
			}
		},
		"a claim waits for another gateway's claim on another item of the sale": func(t *testing.T, db string) {
			here, there := openSale(t, db, oneInAll(5)), openSale(t, db, oneInAll(5))
			for _, buyer := range []string{"ana", "bo"} { // the sale's lock has no row at first
				var claiming sync.WaitGroup
				paused, resume := here.pausesNextCommit()
				claiming.Go(func() { here.claimsPatiently(buyer, "a") })
				<-paused
				claiming.Go(func() { there.claimsPatiently(buyer, "b") })
				time.Sleep(200 * time.Millisecond) // time for a claim that did not wait to win
				resume()
				claiming.Wait()
				if holds := here.holds(ledger.HoldQuery{Buyer: buyer}); len(holds) != 1 {
					t.Fatalf("%s has %d holds; want 1", buyer, len(holds))
				}
			}
		},
		"two gateways that sell different items give each buyer one": func(t *testing.T, db string) {
			const buyers = 40
			var gateways sync.WaitGroup
			here, there := openSale(t, db, oneInAll(buyers)), openSale(t, db, oneInAll(buyers))
			for i := range buyers { // in quick succession, so that a dialect with forecasts uses them
				gateways.Go(func() { here.claimsPatiently(fmt.Sprint("buyer", i), "a") })
				gateways.Go(func() { there.claimsPatiently(fmt.Sprint("buyer", i), "b") })
				gateways.Wait()
			}
			if a, b := here.counts("a").Held, here.counts("b").Held; a+b != buyers {
				t.Fatalf("%d buyers hold %d and %d units", buyers, a, b)
			}
		},
	}
}
