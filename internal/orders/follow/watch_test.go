package follow

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// countingLedger counts the shared query, and the queries with which one sale's work begins.
type countingLedger struct {
	Ledger
	shared, ofOneSale atomic.Int32
}

func (l *countingLedger) DueSales(ctx context.Context, states []rules.State, by time.Time) (map[string][]rules.State, error) {
	l.shared.Add(1)
	return l.Ledger.DueSales(ctx, states, by)
}

func (l *countingLedger) AnyDue(ctx context.Context, sale string, states []rules.State, by time.Time) (bool, error) {
	l.ofOneSale.Add(1)
	return l.Ledger.AnyDue(ctx, sale, states, by)
}

func (l *countingLedger) Turn(ctx context.Context, name string, every time.Duration) (bool, error) {
	l.ofOneSale.Add(1)
	return l.Ledger.Turn(ctx, name, every)
}

func TestSalesWithNothingDueShareOneQuery(t *testing.T) {
	t.Parallel()
	s := openFollowedSale(t, "sqlite:"+filepath.Join(t.TempDir(), "ledger.db"), "launch", 1)
	orders := *s.Orders
	orders.Every, orders.PayWithin = time.Second, time.Hour
	sales := map[string]*config.Sale{s.sale: {Orders: &orders}}
	for i := range 999 {
		sales[fmt.Sprint("past", i)] = &config.Sale{Orders: &orders}
	}
	counted := &countingLedger{Ledger: s.ledger}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { New(sales, s.stock, counted, s.fake, zap.NewNop()).Run(t.Context()) })

	testenv.Eventually(t, "the watch has looked three times", func() bool { return counted.shared.Load() >= 3 })
	if n := counted.ofOneSale.Load(); n != 0 {
		t.Fatalf("idle sales made %d queries of their own", n)
	}
	s.fake.set("1", "-1")
	late := s.placed("ana", rules.Unpaid, "1")
	testenv.Eventually(t, "a closed order is found", func() bool { return late.read().State == rules.Released })
}
