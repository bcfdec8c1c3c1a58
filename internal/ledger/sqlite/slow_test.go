package sqlite_test

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/ledger/ledgertest"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// slowLedger takes a time for each item in one kind of call.
type slowLedger struct {
	stock.Ledger
	slowCall string
}

func (l slowLedger) work(ctx context.Context, call string, items int) error {
	if call == l.slowCall {
		sleep.For(ctx, time.Duration(items)*15*time.Millisecond)
	}
	return ctx.Err()
}

func (l slowLedger) Commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error {
	var late error
	err := l.Ledger.Commit(ctx, need, func(s rules.Snapshot) rules.Changes {
		changes := decide(s)
		if late = l.work(ctx, "totals", len(changes.Journal)); late != nil {
			return rules.Changes{}
		}
		return changes
	})
	if late != nil {
		return late
	}
	return err
}

func (l slowLedger) RecordOnSale(ctx context.Context, items []stock.OnSale) error {
	if err := l.work(ctx, "ends", len(items)); err != nil {
		return err
	}
	return l.Ledger.RecordOnSale(ctx, items)
}

func (l slowLedger) ItemsIn(ctx context.Context, pages []stock.ItemRange) ([][]rules.Item, error) {
	if err := l.work(ctx, "rows", 250*len(pages)); err != nil {
		return nil, err
	}
	return l.Ledger.ItemsIn(ctx, pages)
}

func (l slowLedger) Journals(ctx context.Context, spans []stock.JournalSpan) ([][]rules.Entry, error) {
	if err := l.work(ctx, "journals", len(spans)); err != nil {
		return nil, err
	}
	return l.Ledger.Journals(ctx, spans)
}

func TestAStartWithManyItemsFinishesOnASlowLedger(t *testing.T) {
	for _, call := range []string{"totals", "ends", "rows", "journals"} {
		t.Run(call, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db := newDatabase(t)
				startsWithManyItems(t, slowLedger{ledgertest.Open(t, db), call})
				startsWithManyItems(t, slowLedger{ledgertest.Open(t, db), call}) // this one must read what the first wrote
			})
		})
	}
}

func startsWithManyItems(t *testing.T, l stock.Ledger) {
	sale := stock.Sale{Name: "launch"}
	for i := range 400 {
		sale.Items = append(sale.Items, stock.Offer{SKU: strconv.Itoa(i), Total: 3})
	}
	s := stock.New(l, nil, zap.NewNop())
	if err := s.Start(t.Context(), []stock.Sale{sale}); err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for began := time.Now(); !s.Up(); time.Sleep(time.Second) {
		if time.Since(began) > time.Minute {
			t.Fatalf("the gateway is not up: %s", s.WhyUnavailable(stock.Attempt{}))
		}
	}
	for _, offer := range sale.Items {
		if item := s.Item(rules.ItemID{Sale: sale.Name, SKU: offer.SKU}); item.Total != 3 {
			t.Fatalf("memory has %+v for item %s", item, offer.SKU)
		}
	}
}
