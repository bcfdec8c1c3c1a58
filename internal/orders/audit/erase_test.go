package audit_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// isErased reports whether nothing of the buyer is left in the hold or its entries.
func (b *testLedger) isErased(id string) bool {
	return b.count("stockgate_holds WHERE id = '"+id+"' AND buyer = '' AND idempotency_key IS NULL AND reply IS NULL AND request IS NULL") == 1 &&
		b.count("stockgate_journal WHERE hold_id = '"+id+"' AND buyer <> ''") == 0
}

func (b *testLedger) hasErased(want map[string]bool) {
	b.t.Helper()
	for id, erased := range want {
		if b.isErased(id) != erased {
			b.t.Errorf("hold %s: erased is %t: %+v", id, !erased, b.hold(id))
		}
	}
	b.balances()
}

func erasedBuyer(t *testing.T, url string) {
	b := openTestLedger(t, url, "t")
	b.sell()
	b.order("h4", "ana", rules.Sending, line("s", "b", 5), line("t", "a", 1))
	b.exec("UPDATE stockgate_holds SET request = reply, due_at = 1")
	if n, err := b.ledger.EraseBuyer(t.Context(), "ana"); n != 0 || !errors.Is(err, ledger.ErrNotAtRest) {
		t.Fatalf("with a hold in flight: %d, %v", n, err)
	}
	b.hasErased(map[string]bool{"h1": false, "h2": false, "h4": false})

	sent := b.hold("h4")
	b.move(rules.Move{Hold: sent, To: rules.Unknown})
	b.move(rules.Move{Hold: b.hold("h4"), To: rules.Released})
	seen := b.hold("h1")
	for _, want := range []int{3, 0} {
		if n := must(b.ledger.EraseBuyer(t.Context(), "ana"))(t); n != want {
			t.Fatalf("erased %d holds; want %d", n, want)
		}
	}
	b.hasErased(map[string]bool{"h1": true, "h2": true, "h3": false, "h4": true})

	stale := b.move(rules.Move{Hold: seen, To: rules.Released})
	refund := b.move(rules.Move{Hold: b.hold("h1"), To: rules.Released})
	lateYes := b.move(rules.Move{Hold: sent, To: rules.Sold, BySender: true, OrderID: "late", Reply: []byte("dear ana")})
	if stale != rules.Stale || refund != rules.Moved || lateYes != rules.Moved || b.hold("h4").State != rules.Sold {
		t.Errorf("moves gave %s, %s and %s", stale, refund, lateYes)
	}
	b.hasErased(map[string]bool{"h1": true, "h4": true})
	b.order("h5", "ana", rules.Sold, line("s", "b", 1)) // per_buyer starts again
}

func erasureUnderLocks(t *testing.T, url string) {
	b := openTestLedger(t, url)
	b.sell()
	done := make(chan error, 1)
	b.commit(rules.Batch{Moves: []*rules.Move{{Hold: b.hold("h1"), To: rules.Released}}}, func() {
		go func() {
			_, err := b.ledger.EraseBuyer(t.Context(), "ana")
			done <- err
		}()
		select { // an erasure that took no lock would end now, and be written over
		case err := <-done:
			done <- err
		case <-time.After(200 * time.Millisecond):
		}
	})
	must(0, <-done)(t)
	b.hasErased(map[string]bool{"h1": true, "h2": true})
}

func retention(t *testing.T, url string) {
	b := openTestLedger(t, url, "endless", "just ended", "long gone", "just gone")
	b.sell()
	for _, sale := range []string{"endless", "just ended", "long gone", "just gone"} {
		b.order(sale, "cy", rules.Sold, line(sale, "a", 1))
	}
	b.order("mixed", "cy", rules.Sold, line("s", "b", 1), line("endless", "a", 1))
	b.exec("UPDATE stockgate_journal SET at = at - 7200000 WHERE sale <> 'just gone'")
	now := time.Now()
	service := b.startService(stock.Sale{Name: "s", Ends: now.Add(-2 * time.Hour)}, stock.Sale{Name: "endless"}, stock.Sale{Name: "just ended", Ends: now})
	testenv.Eventually(t, "the ledger is up", service.Up)

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	defer stop()
	core, logs := observer.New(zap.InfoLevel)
	go func() {
		defer close(stopped)
		orders.NewRetention(service, b.ledger, time.Hour, zap.New(core)).Run(ctx)
	}()
	testenv.Eventually(t, "a round is over", func() bool { return logs.Len() > 0 })
	stop()
	<-stopped
	b.hasErased(map[string]bool{
		"h1": true, "h2": true, "long gone": true,
		"h3": false, "mixed": false, "endless": false, "just ended": false, "just gone": false,
	})
}
