package ledgertest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// syncCost is what one sync asked of the ledger about items, and what it wrote to Redis.
type syncCost struct {
	roundTrips, statements, rows int
	counters                     []stock.Counter
}

// meter is a real ledger and a fake Redis, which count the work of each sync.
type meter struct {
	*ledger.Ledger
	fixedCounters

	mu      sync.Mutex
	running syncCost
	syncs   []syncCost
}

func (m *meter) count(statements, rows int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running.roundTrips++
	m.running.statements += statements
	m.running.rows += rows
}

func (m *meter) ItemsIn(ctx context.Context, ranges []stock.ItemRange) ([][]rules.Item, error) {
	items, err := m.Ledger.ItemsIn(ctx, ranges)
	m.count(len(ranges), len(slices.Concat(items...)))
	return items, err
}

func (m *meter) SumItems(ctx context.Context, ranges []stock.ItemRange) ([]stock.ItemSums, error) {
	m.count(len(ranges), len(ranges))
	return m.Ledger.SumItems(ctx, ranges)
}

func (m *meter) Journals(ctx context.Context, spans []stock.JournalSpan) ([][]rules.Entry, error) {
	entries, err := m.Ledger.Journals(ctx, spans)
	m.count(len(spans), len(slices.Concat(entries...)))
	return entries, err
}

// Sync is the last step of a sync.
func (m *meter) Sync(_ context.Context, counters []stock.Counter) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running.counters = counters
	m.syncs, m.running = append(m.syncs, m.running), syncCost{}
	return nil
}

func (m *meter) finished() []syncCost {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.syncs
}

// meteredGateway is a gateway with several sales, whose syncs are counted.
type meteredGateway struct {
	*sale
	meter *meter
}

func openMetered(t *testing.T, url string, sales ...stock.Sale) meteredGateway {
	t.Helper()
	m := &meter{Ledger: Open(t, url)}
	s := &sale{t: t, ledger: &hookedLedger{Ledger: m.Ledger}, timeout: time.Minute}
	s.service = stock.New(m, m, zaptest.NewLogger(t, zaptest.Level(zap.InfoLevel)))
	must(t, s.service.Start(t.Context(), sales))
	t.Cleanup(s.service.Close)
	testenv.Eventually(t, "the first sync is over", func() bool { return len(m.finished()) > 0 })
	return meteredGateway{s, m}
}

// nextSync waits for a sync that begins after this call.
func (g meteredGateway) nextSync() syncCost {
	g.t.Helper()
	n := len(g.meter.finished())
	testenv.Eventually(g.t, "two more syncs are over", func() bool { return len(g.meter.finished()) >= n+2 })
	return g.meter.finished()[n+1]
}

func (g meteredGateway) item(sku string) rules.Item {
	return g.service.Item(rules.ItemID{Sale: "launch", SKU: sku})
}

func skuOf(i int) string { return fmt.Sprintf("%05d", i) }

func manyItems(name string, items, total int) stock.Sale {
	s := stock.Sale{Name: name}
	for i := range items {
		s.Items = append(s.Items, stock.Offer{SKU: skuOf(i), Total: total})
	}
	return s
}

func endedSales(n int) (sales []stock.Sale) {
	for i := range n {
		s := manyItems(fmt.Sprint("past", i), 1, 1)
		s.Ends = time.Now().Add(-time.Hour)
		sales = append(sales, s)
	}
	return sales
}

func growthRules() suite {
	return suite{
		"a sync takes three round trips for its items, however many have changed": func(t *testing.T, db string) {
			const items = 600
			here := openMetered(t, db, manyItems("launch", items, 1))
			openSale(t, db, manyItems("launch", items, 2))
			testenv.Eventually(t, "the last item has changed", func() bool { return here.item(skuOf(items-1)).Total == 2 })
			here.nextSync()
			for _, cost := range here.meter.finished()[1:] {
				if cost.roundTrips > 3 {
					t.Fatalf("a sync took %d round trips", cost.roundTrips)
				}
			}
			for i := range items {
				if item := here.item(skuOf(i)); item.Total != 2 {
					t.Fatalf("memory has %+v", item)
				}
			}
		},
		"idle items are not read, but a change to any of them is seen at once": func(t *testing.T, db string) {
			const items = 2250
			plan := manyItems("launch", items, 1)
			here, there := openMetered(t, db, plan), openSale(t, db, plan)
			last := func(c stock.Counter) bool { return c.Item.SKU == skuOf(items-1) }
			testenv.Eventually(t, "a sync reads few rows, and leaves out the counter of an idle item", func() bool {
				cost := here.nextSync()
				return cost.rows < 600 && len(cost.counters) == 1000 && !slices.ContainsFunc(cost.counters, last)
			})
			for i := 249; i < items; i += 250 {
				there.claim("ana", "", skuOf(i)).wins()
			}
			here.nextSync()
			here.nextSync() // the rotation alone would need more syncs
			for i := 249; i < items; i += 250 {
				if item := here.item(skuOf(i)); item.Held != 1 {
					t.Fatalf("memory has %+v", item)
				}
			}
			if !slices.ContainsFunc(here.meter.finished(), func(cost syncCost) bool {
				return slices.ContainsFunc(cost.counters, func(c stock.Counter) bool { return last(c) && c.Available == 0 })
			}) {
				t.Fatal("Redis was not told of the change")
			}
		},
		"a restore is noticed among idle items": func(t *testing.T, db string) {
			here := openMetered(t, db, manyItems("launch", 1000, 1))
			_, err := SQL(t, db).Exec("DELETE FROM stockgate_items WHERE sku = '00999'")
			must(t, err)
			testenv.Eventually(t, "the alarm is raised", func() bool {
				return slices.ContainsFunc(here.service.Status().Alarms, func(a fleet.Alarm) bool { return a.Kind == "ledger_restored" })
			})
		},
		"ended sales cost the sync a fixed amount, and their late changes are seen": func(t *testing.T, db string) {
			ended := units(1)
			there := openSale(t, db, ended)
			ana := there.claim("ana", "k").wins().succeeds("1")
			ended.Ends = time.Now().Add(-time.Hour)
			sales := append(endedSales(99), ended)
			openMetered(t, db, sales...).service.Close() // a gateway that has just set the totals counts them as active
			here := openMetered(t, db, sales...)
			if cost := here.nextSync(); cost.roundTrips > 1 || cost.statements > 20 || len(cost.counters) > 0 {
				t.Fatalf("a sync cost %+v", cost)
			}
			reports, err := here.service.Reports(t.Context())
			if err != nil || len(reports) != 100 || reports[0].Items["a"].Sold != 1 {
				t.Fatalf("there are %d reports: %v", len(reports), err)
			}

			ana.moves(rules.Released, rules.Moved)
			testenv.Eventually(t, "the cancelled order is seen", func() bool { return here.item("a").Sold == 0 })

			var woke atomic.Bool
			var waiting sync.WaitGroup
			t.Cleanup(waiting.Wait)
			waiting.Go(func() { here.service.WaitWhileOver(t.Context(), "launch"); woke.Store(true) })
			here.nextSync()
			here.claim("bo", "").isRefused(refusal.Ended)
			if woke.Load() {
				t.Fatal("a worker did not wait")
			}
			later, _ := json.Marshal(time.Now().Add(time.Hour))
			must(t, there.service.Overrides.Set(t.Context(), fleet.Override{Setting: fleet.Setting{Scope: fleet.SaleScope, Name: "launch", Key: "ends"}, Value: later}))
			testenv.Eventually(t, "the extension wakes the worker", woke.Load)
			here.claim("bo", "").wins()
		},
		"items in use are listed unless their whole sale is guarded": func(t *testing.T, db string) {
			for _, name := range []string{"k", "m"} {
				openSale(t, db, manyItems(name, 30, 1))
			}
			sale := openSale(t, db, units(1))
			sale.claim("ana", "").wins()
			for items, want := range map[int]int{2: 0, 1: 1, 0: 1} {
				inUse, _, err := sale.ledger.ItemsInUse(t.Context(), map[string]int{"k": 30, "m": 30, "launch": items})
				if err != nil || len(inUse) != want || want > 0 && !inUse[0].OnSale {
					t.Errorf("with %d items guarded: %+v, %v", items, inUse, err)
				}
			}
		},
		"the journal gets its index": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1))
			sale.ledger.BuildIndex(t.Context(), sale.service.Up, zaptest.NewLogger(t))
			sale.claim("bo", "").wins().fails()
			sale.claim("ana", "").wins().succeeds("7")
			for query, want := range map[ledger.JournalQuery]int{{Buyer: "ana"}: 2, {OrderID: "7"}: 1, {Buyer: "cy"}: 0} {
				query.Sale = "launch"
				if page, err := sale.ledger.Entries(t.Context(), query); err != nil || len(page.Entries) != want {
					t.Errorf("%+v gave %+v, %v", query, page, err)
				}
			}
			if _, err := SQL(t, db).Exec("CREATE INDEX stockgate_journal_hold ON stockgate_journal (hold_id)"); err == nil {
				t.Fatal("the index was missing")
			}
		},
	}
}
