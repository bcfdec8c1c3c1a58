package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// preheatEvery is the time between two reads of a total, for each preheatBatch items of a sale.
	preheatEvery = 3 * time.Second
	preheatBatch = 100
)

// Preheater keeps a sale's looked-up totals in step with the shop, each until its item's first hold.
type Preheater struct {
	Parts
	sale   string
	totals map[string]config.Origin
	// skus are the keys of totals, in order.
	skus  []string
	every time.Duration
	// begun is set once this gateway has read every total. Until then it reads them even when it is another gateway's
	// turn.
	begun bool
	tried chan struct{}
}

// NewPreheater returns nil if none of the sale's totals is looked up.
func NewPreheater(parts Parts, name string, sale *config.Sale) *Preheater {
	p := &Preheater{Parts: parts, sale: name, totals: map[string]config.Origin{}, tried: make(chan struct{})}
	for sku, item := range sale.Items {
		if item.Total.Lookup.Kind != "" {
			p.totals[sku] = item.Total.Lookup
		}
	}
	if len(p.totals) == 0 {
		return nil
	}
	p.skus = slices.Sorted(maps.Keys(p.totals))
	p.every = preheatEvery * time.Duration(1+len(p.totals)/preheatBatch)
	return p
}

// Tried is closed once Run has tried to read the totals, whether or not that worked.
func (p *Preheater) Tried() <-chan struct{} { return p.tried }

// Run returns when ctx ends.
func (p *Preheater) Run(ctx context.Context) {
	tried := sync.OnceFunc(func() { close(p.tried) })
	for {
		if err := p.step(ctx); err != nil && ctx.Err() == nil && p.Stock.Up() {
			p.Log.Warn("the totals could not be put in the ledger; this is tried again", zap.String("sale", p.sale), zap.Error(err))
		}
		tried()
		if !sleep.For(ctx, preheatEvery/6) {
			return
		}
		if !p.Stock.Alarms.IsRaised(p.alarm()) { // or the next step must end it
			p.Stock.WaitWhileOver(ctx, p.sale)
		}
	}
}

func (p *Preheater) alarm() fleet.Alarm { return fleet.Alarm{Kind: "total_unread", Sale: p.sale} }

// followsShop reports whether the item has had neither a hold nor an operator's total.
func (p *Preheater) followsShop(sku string) bool {
	return !p.Stock.Item(rules.ItemID{Sale: p.sale, SKU: sku}).Pinned
}

func (p *Preheater) step(ctx context.Context) error {
	if !p.Stock.Up() {
		return nil
	}
	alarm := p.alarm()
	if p.saleOver(p.sale) || !slices.ContainsFunc(p.skus, p.followsShop) {
		return p.endAlarm(ctx, alarm)
	}
	if mine, err := p.takeTurn(ctx, "preheat "+p.sale, p.every); err != nil || !mine && p.begun {
		return err
	}
	failed := 0
	for _, sku := range p.skus {
		if !p.followsShop(sku) {
			continue
		}
		id := rules.ItemID{Sale: p.sale, SKU: sku}
		total, err := p.read(ctx, sku)
		switch item := p.Stock.Item(id); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			if failed++; failed == 1 {
				alarm.Message = fmt.Sprintf("the total of item %q cannot be read: %v", sku, err)
			}
		case item.Seq == 0 || item.Total != total:
			if err := p.Stock.SetLookedUpTotal(ctx, id, total); err != nil {
				return err
			}
		}
	}
	p.begun = true
	if failed == 0 {
		return p.endAlarm(ctx, alarm)
	}
	alarm.Message += fmt.Sprintf("; unread items: %d; each keeps its last total, or is unavailable if it never had one", failed)
	return p.raiseAlarm(ctx, alarm, 3*p.every+time.Minute)
}

func (p *Preheater) read(ctx context.Context, sku string) (int, error) {
	text, found, err := p.Shop.Value(ctx, p.totals[sku], lookup.Params{"sku": sku})
	switch {
	case err != nil:
		return 0, err
	case !found:
		return 0, errors.New("the shop has no row for it")
	}
	return unitsOf(text)
}
