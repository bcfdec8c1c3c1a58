package ledgertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/orders/audit"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func (s *sale) aroundForecasts(f forecastFunc) { s.ledger.aroundForecast.Store(&f) }

func isBalanced(t *testing.T, db string) {
	t.Helper()
	if _, err := audit.Run(t.Context(), db); err != nil {
		t.Fatal(err)
	}
}

// forecastOf intercepts the forecast that act causes, and fails it with an error. Whether a batch becomes a forecast
// depends on timing, so it repeats act until one does.
func (s *sale) forecastOf(act func(buyer string), failure error) (caught *stock.Forecast, buyer string) {
	s.t.Helper()
	var seen atomic.Pointer[stock.Forecast]
	try := 0
	testenv.Eventually(s.t, "a forecast is made", func() bool {
		try++
		if _, err := s.service.Move(s.t.Context(), rules.Move{Hold: rules.Hold{ID: "none", Lines: []rules.Line{{Sale: "launch", SKU: "a"}}}}); err != nil {
			s.t.Fatal(err)
		}
		s.aroundForecasts(func(_ context.Context, f *stock.Forecast) ([]rules.Item, time.Time, error) {
			seen.CompareAndSwap(nil, f)
			return nil, time.Time{}, failure
		})
		buyer = fmt.Sprint("buyer", try)
		act(buyer)
		s.ledger.aroundForecast.Store(nil)
		return seen.Load() != nil
	})
	return seen.Load(), buyer
}

// unwritten returns the forecast of a claim. It has not reached the ledger, and stays valid for an hour.
func (s *sale) unwritten() (f *stock.Forecast, buyer string) {
	s.t.Helper()
	f, buyer = s.forecastOf(func(buyer string) {
		if c := s.claim(buyer, ""); c.won() {
			s.ledger.aroundForecast.Store(nil)
			c.fails()
		}
	}, stock.ErrRejected)
	f.Until = f.Until.Add(time.Hour)
	return f, buyer
}

// deliver sends a forecast from a gateway that does nothing else.
func deliver(t *testing.T, db string, f *stock.Forecast) error {
	t.Helper()
	l := Open(t, db)
	if err := l.Commit(t.Context(), rules.Need{Items: []rules.ItemID{f.Items[0].Before.ID}}, func(rules.Snapshot) rules.Changes { return rules.Changes{} }); err != nil {
		t.Fatal(err)
	}
	_, _, err := l.CommitForecast(t.Context(), f)
	return err
}

func misses(t *testing.T, db string, f *stock.Forecast) {
	t.Helper()
	if err := deliver(t, db, f); !errors.Is(err, stock.ErrMissed) {
		t.Fatalf("the forecast gave %v; want a miss", err)
	}
	isBalanced(t, db)
}

func forecastRules() suite {
	return suite{
		"a forecast is committed on top of what others did meanwhile": func(t *testing.T, db string) {
			sale := openSale(t, db, oneEach(3))
			f, _ := sale.unwritten()
			sale.claim("ana", "").wins().succeeds("1")
			sale.claim("bo", "").wins()
			if err := deliver(t, db, f); err != nil {
				t.Fatal(err)
			}
			sale.hasCounts("a", 2, 1)
			isBalanced(t, db)
		},
		"a forecast takes no unit that is set aside": func(t *testing.T, db string) {
			plan := oneEach(5)
			plan.Items[0].SetAside = 4
			sale := openSale(t, db, plan)
			f, _ := sale.unwritten()
			sale.claim("ana", "").wins()
			misses(t, db, f)
		},
		"a forecast misses if its buyer has won meanwhile": func(t *testing.T, db string) {
			sale := openSale(t, db, oneEach(5))
			f, buyer := sale.unwritten()
			sale.claim(buyer, "").wins()
			misses(t, db, f)
		},
		"a forecast misses if the total has changed": func(t *testing.T, db string) {
			sale := openSale(t, db, oneEach(5))
			f, _ := sale.unwritten()
			f.Items[0].Before.Total++
			misses(t, db, f)
		},
		"a forecast misses if a hold that it settles has moved": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1000))
			sale.claim("ana", "").wins() // so that the counts alone would allow a second settlement
			f, _ := sale.forecastOf(func(buyer string) {
				hook := sale.ledger.aroundForecast.Swap(nil)
				c := sale.claim(buyer, "").wins()
				sale.ledger.aroundForecast.Store(hook)
				c.succeeds(buyer)
			}, stock.ErrMissed)
			f.Until = f.Until.Add(time.Hour)
			misses(t, db, f)
		},
		// A forecast that settles a released hold takes held below zero. The database rejects that before the forecast can miss.
		"a rejected forecast does not lose the shop's yes": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1000))
			var last *claim
			sale.forecastOf(func(buyer string) {
				hook := sale.ledger.aroundForecast.Swap(nil)
				last = sale.claim(buyer, "").wins()
				sale.ledger.aroundForecast.Store(hook)
				last.succeeds(buyer)
			}, stock.ErrRejected)
			if h := last.becomes(rules.Sold).hold(); h.Reply == nil || h.OrderID == "" {
				t.Errorf("the hold has the reply %q and the order id %q; want both", h.Reply, h.OrderID)
			}
		},
		"a forecast whose reply was lost cannot be committed later": func(t *testing.T, db string) {
			sale := openSale(t, db, oneEach(1000))
			f, _ := sale.forecastOf(func(buyer string) { sale.claim(buyer, "") }, io.ErrUnexpectedEOF)
			misses(t, db, f)
		},
		"a crowd that comes to three gateways gets one unit each": func(t *testing.T, db string) {
			const total, buyers = 600, 800
			var committed atomic.Int64
			var crowd sync.WaitGroup
			var sale *sale
			for gateway := range 3 {
				here := openSale(t, db, oneEach(total))
				sale = here
				here.aroundForecasts(func(ctx context.Context, f *stock.Forecast) ([]rules.Item, time.Time, error) {
					items, now, err := here.ledger.Ledger.CommitForecast(ctx, f)
					if err == nil {
						committed.Add(1)
					}
					return items, now, err
				})
				for lane := range 8 {
					crowd.Go(func() {
						for i := lane; i < buyers; i += 8 { // each gateway starts with its own third of the buyers, and then gets the others' winners
							buyer := fmt.Sprint("buyer", (i+gateway*buyers/3)%buyers)
							if grant, reason := here.service.Claim(here.attempt(buyer, ""), "order", time.Minute); reason == "" {
								here.service.Settle(grant, rules.Move{To: rules.Sold, OrderID: buyer})
							}
						}
					})
				}
			}
			crowd.Wait()
			testenv.Eventually(t, "all is settled", func() bool { return sale.counts("a").Held == 0 })
			winners := map[string]bool{}
			for _, h := range sale.holds(ledger.HoldQuery{Limit: ledger.MaxPage}) {
				winners[h.Buyer] = true
			}
			sale.hasCounts("a", 0, total)
			if len(winners) != total || committed.Load() == 0 {
				t.Fatalf("%d buyers won, and %d forecasts committed", len(winners), committed.Load())
			}
			isBalanced(t, db)
		},
	}
}

// SellsThroughAForecast sells until a forecast has been sent to the database, and fails unless every order succeeds.
// It calls beforeSelling once the gateway has started.
func SellsThroughAForecast(t *testing.T, db string, beforeSelling func()) {
	t.Helper()
	s := openSale(t, db, oneEach(10000))
	beforeSelling()
	var sent atomic.Bool
	s.aroundForecasts(func(ctx context.Context, f *stock.Forecast) ([]rules.Item, time.Time, error) {
		defer sent.Store(true)
		return s.ledger.Ledger.CommitForecast(ctx, f)
	})
	sold := 0
	testenv.Eventually(t, "a forecast is sent", func() bool {
		for range 2 { // a forecast comes only straight after a commit
			sold++
			s.claim(fmt.Sprint("buyer", sold), "").wins().succeeds(fmt.Sprint(sold))
		}
		return sent.Load()
	})
	s.hasCounts("a", 0, sold)
	isBalanced(t, db)
}
