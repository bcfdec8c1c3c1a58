package ledgertest

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// fixedCounters gives every claim the same answer.
type fixedCounters struct {
	answer    atomic.Uint32
	givenBack atomic.Int32
}

func (c *fixedCounters) Take(stock.Ask) stock.Answer                 { return stock.Answer(c.answer.Load()) }
func (c *fixedCounters) GiveBack(stock.Ask)                          { c.givenBack.Add(1) }
func (c *fixedCounters) Sync(context.Context, []stock.Counter) error { return nil }

func (c *fixedCounters) Acquire(_ context.Context, r stock.OwnerRequest) (stock.Owner, error) {
	return stock.Owner{Ledger: r.Ledger, Since: 1}, nil
}

func (s *sale) ledgerClaims() int64 { return s.service.Status().Ledger.Claims }

func memoryRules() suite {
	return suite{
		"a buyer with a hold skips Redis": func(t *testing.T, db string) {
			counters := &fixedCounters{}
			sale := openSaleWith(t, db, oneEach(5), counters)
			sale.claim("ana", "k").wins().succeeds("1")
			counters.answer.Store(uint32(stock.NoneLeft))
			sale.claim("ana", "k").isReplayed("reply\x00\xff 1")
			sale.claim("bo", "k").isRefused(refusal.SoldOut)
		},
		"what Redis deducted goes back when the ledger or the shop says no": func(t *testing.T, db string) {
			counters := &fixedCounters{}
			counters.answer.Store(uint32(stock.Taken))
			sale := openSaleWith(t, db, units(5), counters)
			sale.claim("ana", "k", "a").wins().succeeds("1")
			sale.claim("ana", "k", "b").isRefused(refusal.IdempotencyMismatch)
			sale.claim("bo", "").wins().fails()
			if n := counters.givenBack.Load(); n != 2 {
				t.Fatalf("%d claims were given back; want 2", n)
			}
		},
		"the refusal of a buyer with a hold is cached, but a retry is still replayed": func(t *testing.T, db string) {
			for want, plan := range map[refusal.Reason]stock.Sale{refusal.BuyerLimit: oneEach(1), refusal.SoldOut: units(1)} {
				sku := map[refusal.Reason]string{refusal.BuyerLimit: "a", refusal.SoldOut: "b"}[want]
				sale := openSale(t, db, plan)
				sale.claim("ana", sku, sku).wins().succeeds(sku)
				for i := range 1000 {
					sale.claim("ana", fmt.Sprint("new", i), sku).isRefused(want)
				}
				if n := sale.ledgerClaims(); n > 100 {
					t.Fatalf("%d of 1,000 repeats reached the ledger", n)
				}
				sale.claim("ana", sku, sku).isReplayed("reply\x00\xff " + sku)
			}
		},
		"repeats of an order in progress are cheap, and replayed once it is settled": func(t *testing.T, db string) {
			sale := openSale(t, db, units(5))
			first := sale.claim("ana", "k").wins()
			for range 1000 {
				sale.claim("ana", "k").isRefused(refusal.InProgress)
			}
			if n := sale.ledgerClaims(); n > 100 {
				t.Fatalf("%d of 1,000 repeats reached the ledger", n)
			}
			sale.claim("ana", "other").wins()
			first.succeeds("1")
			sale.claim("ana", "k").isReplayed("reply\x00\xff 1")
		},
		"a release clears a cached refusal": func(t *testing.T, db string) {
			sale := openSale(t, db, oneEach(5))
			first := sale.claim("ana", "").wins()
			sale.claim("ana", "").isRefused(refusal.BuyerLimit)
			first.fails()
			sale.claim("ana", "").wins()
		},
		"another gateway learns of winners and of freed units": func(t *testing.T, db string) {
			here, there := openSale(t, db, units(2)), openSale(t, db, units(2))
			ana := here.claim("ana", "k").wins().succeeds("1")
			there.claim("bo", "k").wins() // the other gateway sells out before its sync has seen ana's hold
			there.claim("ana", "k").isReplayed("reply\x00\xff 1")
			testenv.Eventually(t, "it is sold out there", func() bool { return there.service.Check(there.attempt("cy", "k")) == refusal.SoldOut })
			ana.moves(rules.Released, rules.Moved)
			testenv.Eventually(t, "it is on sale there", func() bool { return there.service.Check(there.attempt("cy", "k")) == "" })
		},
	}
}

// LoserCostsNothing checks that a claim on a sold-out item neither allocates nor reaches the ledger. It must run alone.
func LoserCostsNothing(t *testing.T, db string) {
	sale := openSale(t, db, units(1))
	sale.claim("ana", "k").wins().succeeds("1")
	sale.service.Close() // the sync allocates
	loser := sale.attempt("bo", "k")
	allocs := testing.AllocsPerRun(100, func() {
		if _, reason := sale.service.Claim(loser, "order", sale.timeout); reason != refusal.SoldOut {
			t.Fatalf("the loser got %q", reason)
		}
	})
	if allocs != 0 || sale.ledgerClaims() != 1 {
		t.Fatalf("a loser allocated %v times, and the ledger saw %d claims", allocs, sale.ledgerClaims())
	}
}
