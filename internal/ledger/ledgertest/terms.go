package ledgertest

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func termRules() suite {
	return suite{
		"units set aside or still to come are not sold, and the parts add up": func(t *testing.T, db string) {
			plan := units(10)
			plan.Items[0].SetAside = 2
			plan.Items[0].Waves = []rules.Wave{{At: time.Now().Add(-time.Hour), Units: 1}, {At: time.Now().Add(time.Hour), Units: 6}}
			sale := openSale(t, db, plan)
			sale.claim("ana", "").wins().succeeds("1")
			sale.claim("bo", "").wins()
			sale.claim("cy", "").isRefused(refusal.SoldOut)
			if got, want := sale.counts("a"), (stock.ItemReport{Total: 10, Held: 1, Sold: 1, SetAside: 2, Upcoming: 6}); got != want {
				t.Fatalf("the item has %+v; want %+v", got, want)
			}
		},
		"a pause reaches every gateway, outlives a restart, and lets a replay through": func(t *testing.T, db string) {
			here, there := openSale(t, db, units(5)), openSale(t, db, units(5))
			here.claim("ana", "k").wins().succeeds("1")
			must(t, here.service.Overrides.Pause(t.Context(), "launch", true, "ops"))
			here.claim("bo", "").isRefused(refusal.Paused)
			here.claim("ana", "k").isReplayed("reply\x00\xff 1")
			testenv.Eventually(t, "it is paused there", func() bool { return there.service.Check(there.attempt("bo", "")) == refusal.Paused })
			later := openSale(t, db, units(5))
			later.claim("bo", "").isRefused(refusal.Paused)
			must(t, later.service.Overrides.Set(t.Context(), fleet.Override{Setting: later.service.Overrides.InForce()[0].Setting}))
			later.claim("bo", "").wins()
		},
		"nothing more is sent while max_unknown holds are unknown": func(t *testing.T, db string) {
			plan := units(5)
			plan.MaxUnknown = 2
			sale := openSale(t, db, plan)
			ana, bo, cy := sale.claim("ana", "").wins(), sale.claim("bo", "").wins(), sale.claim("cy", "").wins()
			ana.settles(rules.Move{To: rules.Unknown})
			bo.settles(rules.Move{To: rules.Unknown})
			sale.claim("di", "").isRefused(refusal.Busy)
			if sale.service.MaySend(&cy.grant.Hold) {
				t.Fatal("a winner who was waiting may still be sent")
			}
			ana.moves(rules.Sold, rules.Moved)
			testenv.Eventually(t, "it sells again", func() bool { return sale.claim("di", "").won() })
		},
		"a second order under one hold takes its own units, once, or is oversold": func(t *testing.T, db string) {
			sale := openSale(t, db, oneEach(2))
			first := sale.claim("ana", "k").wins().succeeds("1").hold()
			for _, orderID := range []string{"1", "2", "2", "3"} {
				sale.service.Adopt(&first, rules.Move{To: rules.Unpaid, OrderID: orderID})
			}
			testenv.Eventually(t, "the third is oversold", func() bool { return len(sale.holds(ledger.HoldQuery{State: rules.Oversold, OrderID: "3"})) == 1 })
			if holds := sale.holds(ledger.HoldQuery{Buyer: "ana"}); len(holds) != 3 {
				t.Fatalf("the holds are %+v", holds)
			}
			sale.hasCounts("a", 1, 1)
		},
		"one gateway gets a turn, and all see an alarm until it ends": func(t *testing.T, db string) {
			sales := []*sale{openSale(t, db, units(1)), openSale(t, db, units(1))}
			for _, every := range []time.Duration{time.Second, time.Hour} {
				var turns atomic.Int32
				testenv.Eventually(t, "somebody has the turn", func() bool {
					var asking sync.WaitGroup
					for i := range 6 {
						asking.Go(func() {
							if mine, _ := sales[i%2].ledger.Turn(t.Context(), "work", every); mine {
								turns.Add(1)
							}
						})
					}
					asking.Wait()
					return turns.Load() > 0
				})
				if every == time.Hour && turns.Load() != 1 {
					t.Fatalf("%d callers had the turn", turns.Load())
				}
			}
			for shown, lasts := range []time.Duration{time.Hour, 0} {
				must(t, sales[0].service.Alarms.Raise(t.Context(), fleet.Alarm{Kind: "drift", Sale: "launch"}, lasts))
				testenv.Eventually(t, "the other gateway knows", func() bool { return len(sales[1].service.Status().Alarms) == 1-shown })
			}
		},
	}
}
