package ledgertest

import (
	"context"
	"database/sql"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// commitFunc is Ledger.Commit.
type commitFunc func(context.Context, rules.Need, func(rules.Snapshot) rules.Changes) error

// forecastFunc is Ledger.CommitForecast.
type forecastFunc func(context.Context, *stock.Forecast) ([]rules.Item, time.Time, error)

// hookedLedger is a real ledger whose commits a test can intercept.
type hookedLedger struct {
	*ledger.Ledger
	around         atomic.Pointer[commitFunc]
	aroundForecast atomic.Pointer[forecastFunc]
}

func (l *hookedLedger) Commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error {
	if around := l.around.Load(); around != nil {
		return (*around)(ctx, need, decide)
	}
	return l.Ledger.Commit(ctx, need, decide)
}

// CommitForecast misses while Commit is intercepted, so that the batch goes through that hook.
func (l *hookedLedger) CommitForecast(ctx context.Context, f *stock.Forecast) ([]rules.Item, time.Time, error) {
	if l.around.Load() != nil {
		return nil, time.Time{}, stock.ErrMissed
	}
	if around := l.aroundForecast.Load(); around != nil {
		return (*around)(ctx, f)
	}
	return l.Ledger.CommitForecast(ctx, f)
}

// sale is one gateway's view of a sale of the items a and b.
type sale struct {
	t       *testing.T
	ledger  *hookedLedger
	service *stock.Service
	timeout time.Duration
}

func units(total int) stock.Sale {
	return stock.Sale{Name: "launch", Items: []stock.Offer{{SKU: "a", Total: total}, {SKU: "b", Total: total}}}
}

func oneEach(total int) stock.Sale {
	s := units(total)
	s.PerBuyer = 1
	return s
}

// Open opens a ledger that is closed when the test ends.
func Open(t testing.TB, url string) *ledger.Ledger {
	t.Helper()
	l, err := ledger.Open(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

func openSale(t *testing.T, url string, plan stock.Sale) *sale {
	t.Helper()
	return openSaleWith(t, url, plan, nil)
}

func openSaleWith(t *testing.T, url string, plan stock.Sale, counters stock.Prededucter) *sale {
	t.Helper()
	s := &sale{t: t, ledger: &hookedLedger{Ledger: Open(t, url)}, timeout: time.Minute}
	s.service = stock.New(s.ledger, counters, zaptest.NewLogger(t, zaptest.Level(zap.InfoLevel)))
	if err := s.service.Start(t.Context(), []stock.Sale{plan}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.service.Close)
	testenv.Eventually(t, "the ledger is up", func() bool { return s.service.Status().Ledger.Up })
	return s
}

func (s *sale) attempt(buyer, key string, skus ...string) stock.Attempt {
	if len(skus) == 0 {
		skus = []string{"a"}
	}
	a := stock.Attempt{Buyer: []byte(buyer), Key: []byte(key)}
	for _, sku := range skus {
		a.Wants = append(a.Wants, stock.Want{Cache: s.service.Cache(rules.ItemID{Sale: "launch", SKU: sku}), Quantity: 1})
	}
	return a
}

// claim asks for one unit of each SKU, or of a.
func (s *sale) claim(buyer, key string, skus ...string) *claim {
	return s.tries(s.attempt(buyer, key, skus...))
}

func (s *sale) tries(a stock.Attempt) *claim {
	grant, reason := s.service.Claim(a, "order", s.timeout)
	c := &claim{sale: s, grant: grant, reason: reason}
	if c.won() {
		s.t.Cleanup(func() { // Close waits until every hold is settled
			if !c.settled {
				c.settles(rules.Move{To: rules.Unknown})
			}
		})
	}
	return c
}

func (s *sale) counts(sku string) stock.ItemReport {
	s.t.Helper()
	report, err := s.service.Report(s.t.Context(), "launch")
	if err != nil {
		s.t.Fatal(err)
	}
	return report.Items[sku]
}

func (s *sale) hasCounts(sku string, held, sold int) {
	s.t.Helper()
	if got := s.counts(sku); got.Held != held || got.Sold != sold || got.Available != got.Total-held-sold {
		s.t.Fatalf("item %s has %+v; want %d held and %d sold", sku, got, held, sold)
	}
}

func (s *sale) holds(q ledger.HoldQuery) []rules.Hold {
	s.t.Helper()
	page, err := s.ledger.Holds(s.t.Context(), q)
	if err != nil {
		s.t.Fatal(err)
	}
	return page.Holds
}

type claim struct {
	*sale
	grant   *stock.Grant
	reason  refusal.Reason
	settled bool
}

func (c *claim) won() bool { return c.reason == "" && c.grant.Won() }

func (c *claim) wins() *claim {
	c.t.Helper()
	if !c.won() {
		c.t.Fatalf("the claim got %q and %+v; want a hold", c.reason, c.grant)
	}
	return c
}

func (c *claim) isRefused(want refusal.Reason) {
	c.t.Helper()
	if c.reason != want {
		c.t.Fatalf("the claim got %q; want %q", c.reason, want)
	}
}

func (c *claim) isReplayed(reply string) {
	c.t.Helper()
	if c.reason != "" || !c.grant.Replay || string(c.grant.Hold.Reply) != reply {
		c.t.Fatalf("the claim got %q and %+v; want a replay of %q", c.reason, c.grant, reply)
	}
}

func (c *claim) hold() rules.Hold {
	c.t.Helper()
	h, err := c.ledger.Hold(context.WithoutCancel(c.t.Context()), c.grant.Hold.ID)
	if err != nil {
		c.t.Fatal(err)
	}
	return h
}

// settles reports the outcome as the hold's sender, and waits until it is committed and known in memory.
func (c *claim) settles(outcome rules.Move) *claim {
	c.t.Helper()
	c.settled = true
	c.service.Settle(c.grant, outcome)
	testenv.Eventually(c.t, "the hold is settled", func() bool { return c.hold().Answered })
	// Settle stops waiting on a slow machine. Moves are handled in order, so the answer to a later one shows that it is
	// done.
	if _, err := c.service.Move(context.WithoutCancel(c.t.Context()), rules.Move{Hold: c.grant.Hold, To: rules.Unknown}); err != nil {
		c.t.Fatal(err)
	}
	return c
}

func (c *claim) succeeds(orderID string) *claim {
	c.t.Helper()
	return c.settles(rules.Move{To: rules.Sold, Cause: rules.ShopSaidYes, OrderID: orderID, Reply: []byte("reply\x00\xff " + orderID)})
}

func (c *claim) fails() {
	c.t.Helper()
	c.settles(rules.Move{To: rules.Released, Cause: rules.ShopSaidNo})
}

// moves asks for a move as an operator would, who is not the hold's sender.
func (c *claim) moves(to rules.State, want rules.Result) *claim {
	c.t.Helper()
	got, err := c.service.Move(c.t.Context(), rules.Move{Hold: c.hold(), To: to})
	if err != nil || got[0].Result != want {
		c.t.Fatalf("the move to %s gave %+v, %v; want %s", to, got, err, want)
	}
	return c
}

func (c *claim) is(state rules.State) *claim {
	c.t.Helper()
	if h := c.hold(); h.State != state {
		c.t.Fatalf("the hold is %s (%s); want %s", h.State, h.Cause, state)
	}
	return c
}

func (c *claim) becomes(state rules.State) *claim {
	c.t.Helper()
	testenv.Eventually(c.t, "the hold is "+string(state), func() bool { return c.hold().State == state })
	return c
}

// SQL connects to the database directly, so that a test can do what an operator with an SQL prompt could.
func SQL(t testing.TB, url string) *sql.DB {
	t.Helper()
	d, err := ledger.OpenDialect(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.DB.Close() })
	return d.DB
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
