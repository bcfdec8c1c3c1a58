package reconcile

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// countedSale is a real ledger beside a shop whose count the test sets. Turns are taken by hand.
type countedSale struct {
	*Reconciler
	t      *testing.T
	ledger *ledger.Ledger
	units  int
	during func()
	asked  map[string]int
	buyers int
}

func (s *countedSale) Value(_ context.Context, _ config.Origin, p lookup.Params) (string, bool, error) {
	s.asked[p["sku"]]++
	if s.during != nil {
		s.during()
	}
	return fmt.Sprint(s.units), true, nil
}

func (s *countedSale) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func openCountedSale(t *testing.T, url string, items int) *countedSale {
	s := &countedSale{t: t, asked: map[string]int{}}
	l, err := ledger.Open(url)
	s.ok(err)
	t.Cleanup(l.Close)
	s.ledger = l
	from := config.Origin{Kind: config.FromLookup, Name: "shop.value"}
	file := &config.Sale{Items: map[string]*config.Item{}, Orders: &config.Orders{Status: from, Count: from, Every: time.Second}}
	sale := stock.Sale{Name: "launch"}
	for n := range items {
		file.Items[fmt.Sprint(n)], sale.Items = &config.Item{}, append(sale.Items, stock.Offer{SKU: fmt.Sprint(n), Total: 100})
	}
	service := stock.New(l, nil, zap.NewNop())
	s.ok(service.Start(t.Context(), []stock.Sale{sale}))
	t.Cleanup(service.Close)
	s.Reconciler = New(Parts{service, l, s, zap.NewNop()}, "launch", file)
	return s
}

// order takes one unit, and leaves its hold in a state.
func (s *countedSale) order(to rules.State, lookAgain time.Duration) rules.Hold {
	s.t.Helper()
	s.buyers++
	cache := s.Stock.Cache(rules.ItemID{Sale: "launch", SKU: "0"})
	attempt := stock.Attempt{Buyer: fmt.Append(nil, s.buyers), Wants: []stock.Want{{Cache: cache, Quantity: 1}}}
	var grant *stock.Grant
	testenv.Eventually(s.t, "a claim wins", func() bool {
		grant, _ = s.Stock.Claim(attempt, "order", time.Minute)
		return grant != nil
	})
	s.Stock.Settle(grant, rules.Move{To: to, Cause: rules.ShopSaidYes, LookAgain: lookAgain})
	var h rules.Hold
	testenv.Eventually(s.t, "the hold is settled", func() bool {
		h, _ = s.ledger.Hold(s.t.Context(), grant.Hold.ID)
		return h.State == to
	})
	return h
}

// after takes turns with the shop at a count, and checks the pause and the alarms.
func (s *countedSale) after(turns, units int, want string) {
	s.t.Helper()
	s.units = units
	for range turns {
		s.ok(s.turn(s.t.Context(), time.Time{}))
	}
	var got []string
	if sale, _ := s.Stock.Sale("launch"); sale.Paused {
		got = append(got, "paused")
	}
	notes, err := s.Ledger.Notes(s.t.Context(), "alarm ")
	s.ok(err)
	for _, note := range notes {
		got = append(got, strings.Fields(note.Name)[1])
	}
	if strings.Join(got, " ") != want {
		s.t.Fatalf("after %d turns at %d: got %q, want %q", turns, units, got, want)
	}
}

func (s *countedSale) resume() { s.ok(s.Stock.Overrides.Pause(s.t.Context(), "launch", false, "ana")) }

func TestReconciliation(t *testing.T) {
	for name, server := range map[string]func(testing.TB) *testenv.Database{"sqlite": nil, "postgres": testenv.StartPostgres, "mariadb": testenv.StartMariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := func(t *testing.T) string { return "sqlite:" + t.TempDir() + "/ledger.db" }
			if server != nil {
				db := server(t)
				url = func(t *testing.T) string { return db.NewDatabase(t) }
			}
			t.Run("an excess pauses once", func(t *testing.T) { excessPausesOnce(openCountedSale(t, url(t), 1)) })
			t.Run("a shortfall waits for every look", func(t *testing.T) { shortfallWaits(openCountedSale(t, url(t), 1)) })
		})
	}
}

func excessPausesOnce(s *countedSale) {
	s.during = func() { s.order(rules.Sold, 0); s.units++ }
	s.after(4, 0, "") // each order lands while the shop counts
	s.during = nil
	s.after(2, 5, "")
	s.after(1, 4, "")
	s.after(2, 5, "")
	s.after(1, 5, "paused drift")
	if actor := s.Stock.Overrides.InForce()[0].Actor; actor != "reconciliation" {
		s.t.Errorf("paused by %q", actor)
	}
	s.after(1, 6, "paused drift")
	s.resume()
	s.after(9, 6, "drift")
	s.after(3, 4, "") // as when orders in flight hide it
	s.after(9, 6, "drift")
	s.after(3, 7, "paused drift")
	s.resume()
	s.after(9, 4, "") // fixed for good, so the next is new
	s.after(3, 5, "paused drift")
}

func shortfallWaits(s *countedSale) {
	s.order(rules.Unknown, time.Hour)
	s.after(9, 0, "")
	unpaid := s.order(rules.Unpaid, time.Hour)
	s.after(9, 0, "") // the shop may have closed it since the last look
	_, err := s.Stock.Move(s.t.Context(), rules.Move{Hold: unpaid, To: rules.Unpaid, LookAgain: 2 * time.Hour})
	s.ok(err)
	s.after(2, 0, "")
	s.after(1, 0, "shortfall")
	s.after(9, 1, "")
}

func TestALargeSalesItemsTakeTurns(t *testing.T) {
	s := openCountedSale(t, "sqlite:"+t.TempDir()+"/ledger.db", countsPerTurn+5)
	for _, want := range []int{countsPerTurn, countsPerTurn + 5} {
		if s.after(1, 0, ""); len(s.asked) != want || s.asked["0"] != 1 {
			t.Fatalf("asked %v, want %d items once each", s.asked, want)
		}
	}
}

func TestUnitsOf(t *testing.T) {
	const bad = -1
	for text, want := range map[string]int{"12": 12, " 12.0000": 12, "-3": 0, "0": 0, "1.5": bad, "": bad, "many": bad, "1.0e3": bad, "1000000001": bad} {
		if got, err := unitsOf(text); (err != nil) != (want == bad) || err == nil && got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}
