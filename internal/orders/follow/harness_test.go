package follow

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// statusShop keeps a status for each order. The status "error" fails its lookup.
type statusShop struct {
	mu       sync.Mutex
	statuses map[string]string
	recent   []string
	cancels  int
	// refused is what a cancel call gives.
	refused error
	// answering runs between reading a status and giving it.
	answering func(orderID string)
}

func (s *statusShop) set(orderID, status string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statuses[orderID] = status
}

func (s *statusShop) First(_ context.Context, _ config.Origin, p lookup.Params) (sql.NullString, bool, error) {
	s.mu.Lock()
	status, found := s.statuses[p["order_id"]]
	s.mu.Unlock()
	if s.answering != nil {
		s.answering(p["order_id"])
	}
	if status == "error" {
		return sql.NullString{}, false, errors.New("the shop is down")
	}
	return sql.NullString{String: status, Valid: found}, found, nil
}

func (s *statusShop) Values(context.Context, config.Origin, lookup.Params) ([]string, error) {
	return s.recent, nil
}

// Call cancels nothing even when it says yes, as a shop may.
func (s *statusShop) Call(context.Context, *config.Call, lookup.Params) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancels++
	return s.refused
}

func TestFollowing(t *testing.T) {
	for _, dialect := range []string{"sqlite", "postgres", "mariadb"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			url := "sqlite:" + filepath.Join(t.TempDir(), "ledger.db")
			switch dialect {
			case "postgres":
				url = testenv.StartPostgres(t).NewDatabase(t)
			case "mariadb":
				url = testenv.StartMariaDB(t).NewDatabase(t)
			}
			n := 0
			for _, set := range []followRules{senderRules(), statusRules(), expiryRules(), findRules(), operatorRules(), turnRules(), lookupRules()} {
				for name, rule := range set {
					n++
					t.Run(name, func(t *testing.T) { rule(openFollowedSale(t, url, fmt.Sprint("sale", n), 1)) })
				}
			}
			t.Run("a payment races an expiry", func(t *testing.T) { raceExpiry(t, url) })
		})
	}
}

type followRules map[string]func(*followedSale)

// followedSale is one gateway's view of a sale of one item. A test may change its Orders between checks.
type followedSale struct {
	*saleFollower
	t       *testing.T
	url     string
	fake    *statusShop
	settler *orders.Settler
	// ledger has the methods that only the tests call.
	ledger *ledger.Ledger
}

func openFollowedSale(t *testing.T, url, name string, total int) *followedSale {
	t.Helper()
	s := &followedSale{t: t, url: url, fake: &statusShop{statuses: map[string]string{}}}
	l, err := ledger.Open(url)
	s.ok(err)
	t.Cleanup(l.Close)
	s.ledger = l
	service := stock.New(l, nil, zap.NewNop())
	s.ok(service.Start(t.Context(), []stock.Sale{{Name: name, Items: []stock.Offer{{SKU: "a", Total: total}}}}))
	t.Cleanup(service.Close)
	testenv.Eventually(t, "the ledger is up", service.Up)
	sales := map[string]*config.Sale{name: {Orders: &config.Orders{
		Status: config.Origin{Kind: config.FromLookup, Name: "status.state"}, StatusByOrder: true,
		Unpaid: []string{"new"}, Paid: []string{"paid"}, Closed: []string{"-1"}, NotPlaced: []string{"draft", "missing"},
		Every: 20 * time.Millisecond, Grace: time.Hour, FollowFor: time.Hour, OnExpiry: config.WaitOnExpiry,
	}}}
	s.saleFollower = New(sales, service, l, s.fake, zap.NewNop()).sales[0]
	s.settler = orders.NewSettler(service, l, func() map[string]*config.Sale { return sales })
	return s
}

func (s *followedSale) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// withUnits is another gateway, whose file gives the sale that total.
func (s *followedSale) withUnits(total int) *followedSale {
	return openFollowedSale(s.t, s.url, s.sale, total)
}

// run follows in the background until the test ends.
func (s *followedSale) run() {
	var running sync.WaitGroup
	running.Go(func() {
		(&Follower{[]*saleFollower{s.saleFollower}, s.stock, s.saleFollower.ledger, s.log}).Run(s.t.Context())
	})
	s.t.Cleanup(running.Wait)
}

func (s *followedSale) has(held, sold int) {
	s.t.Helper()
	report, err := s.stock.Report(s.t.Context(), s.sale)
	s.ok(err)
	if got := report.Items["a"]; got.Held != held || got.Sold != sold {
		s.t.Fatalf("the item has %+v; want %d held and %d sold", got, held, sold)
	}
}

func (s *followedSale) shows(kind string) bool {
	return slices.ContainsFunc(s.stock.Status().Alarms, func(a fleet.Alarm) bool { return a.Kind == kind && a.Sale == s.sale })
}

func (s *followedSale) alarms(kind string) {
	s.t.Helper()
	testenv.Eventually(s.t, "the alarm "+kind, func() bool { return s.shows(kind) })
}

type followedHold struct {
	*followedSale
	grant *stock.Grant
}

// sending wins a unit. Its order is never answered unless the test says so.
func (s *followedSale) sending(buyer string, timeout time.Duration) *followedHold {
	s.t.Helper()
	return s.sendingAs("", buyer, timeout)
}

// sendingAs is for an order that the shop has named beforehand.
func (s *followedSale) sendingAs(orderID, buyer string, timeout time.Duration) *followedHold {
	s.t.Helper()
	h := &followedHold{followedSale: s}
	want := stock.Want{Cache: s.stock.Cache(rules.ItemID{Sale: s.sale, SKU: "a"}), Quantity: 1}
	testenv.Eventually(s.t, buyer+" wins", func() bool {
		h.grant, _ = s.stock.Claim(stock.Attempt{Buyer: []byte(s.sale + buyer), Wants: []stock.Want{want}, OrderID: []byte(orderID)}, "order", timeout)
		return h.grant != nil
	})
	return h
}

func (s *followedSale) placed(buyer string, to rules.State, orderID string) *followedHold {
	s.t.Helper()
	return s.sending(buyer, time.Minute).answered(to, orderID)
}

func (h *followedHold) answered(to rules.State, orderID string) *followedHold {
	h.t.Helper()
	h.stock.Settle(h.grant, rules.Move{To: to, OrderID: orderID, LookAgain: orders.FirstCheck(h.Orders, to)})
	testenv.Eventually(h.t, "the hold is settled", func() bool { return h.read().Answered })
	return h
}

func (h *followedHold) read() *rules.Hold {
	h.t.Helper()
	hold, err := h.ledger.Hold(h.t.Context(), h.grant.Hold.ID)
	h.ok(err)
	return &hold
}

// checked makes one check, due or not.
func (h *followedHold) checked() *followedHold {
	h.t.Helper()
	h.ok((&check{saleFollower: h.saleFollower, hold: h.read()}).run(h.t.Context()))
	return h
}

// seenAs is a check of an order that has the status.
func (h *followedHold) seenAs(status string) *followedHold {
	h.t.Helper()
	h.fake.set(h.read().OrderID, status)
	return h.checked()
}

func (h *followedHold) reported(kind orders.Kind) *followedHold {
	h.t.Helper()
	_, err := h.settler.Report(h.t.Context(), h.sale, h.read().OrderID, kind, "shop")
	h.ok(err)
	return h
}

func (h *followedHold) settled(v orders.Verdict, want error) *followedHold {
	h.t.Helper()
	if _, err := h.settler.Settle(h.t.Context(), h.grant.Hold.ID, v); !errors.Is(err, want) {
		h.t.Fatalf("%+v gave %v; want %v", v, err, want)
	}
	return h
}

func (h *followedHold) released() *followedHold {
	h.t.Helper()
	return h.settled(orders.Verdict{To: rules.Released, Actor: "olga"}, nil).is(rules.Released)
}

// overdueWith lets pay_within pass.
func (h *followedHold) overdueWith(policy config.Expiry) *followedHold {
	h.PayWithin, h.OnExpiry = time.Millisecond, policy
	return h.expires()
}

func (h *followedHold) expires() *followedHold {
	hold := h.read()
	testenv.Eventually(h.t, "the hold expires", func() bool { return h.Expired(hold, h.stock.Now().Add(-100*time.Millisecond)) })
	return h
}

func (h *followedHold) is(state rules.State) *followedHold {
	h.t.Helper()
	if got := h.read(); got.State != state {
		h.t.Fatalf("the hold is %s (%s); want %s", got.State, got.Cause, state)
	}
	return h
}

func (h *followedHold) because(cause rules.Cause) *followedHold {
	h.t.Helper()
	if got := h.read(); got.Cause != cause {
		h.t.Fatalf("the hold is %s for the cause %s; want %s", got.State, got.Cause, cause)
	}
	return h
}

func (h *followedHold) becomes(state rules.State) *followedHold {
	h.t.Helper()
	testenv.Eventually(h.t, "the hold is "+string(state), func() bool { return h.read().State == state })
	return h
}
