package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/orders/follow"
	"github.com/stockgate/stockgate/internal/orders/reconcile"
	"github.com/stockgate/stockgate/internal/queue/events"
)

// preheatWait is how long a reload waits for looked-up totals, so that the first buyers find them.
const preheatWait = 3 * time.Second

// A worker does background work until its context ends.
type worker interface{ Run(ctx context.Context) }

type workerFunc func(ctx context.Context)

func (f workerFunc) Run(ctx context.Context) { f(ctx) }

// workers lists the background work that a snapshot asks for. A reload stops it and starts it again.
func (g *Gateway) workers(p *snapshot) []worker {
	var all []worker
	if p.specs.needSecret() {
		all = append(all, secretReader{p.config, g.stores, g.log})
	}
	for _, spec := range p.specs {
		for _, run := range spec.Workers {
			all = append(all, workerFunc(run))
		}
	}
	if g.stores.stock == nil {
		return all
	}
	if retain := p.config.Ledger.Retain; retain > 0 {
		all = append(all, orders.NewRetention(g.stores.stock, g.stores.ledger, retain, g.log))
	}
	all = append(all, follow.New(p.config.Sales, g.stores.stock, g.stores.ledger, p.lookups, g.log))
	if p.config.Events != nil {
		all = append(all, g.eventStream(p))
	}
	parts := reconcile.Parts{Stock: g.stores.stock, Ledger: g.stores.ledger, Shop: p.lookups, Log: g.log}
	for name, sale := range p.config.Sales {
		if w := reconcile.NewPreheater(parts, name, sale); w != nil {
			all = append(all, w)
		}
		if w := reconcile.New(parts, name, sale); w != nil {
			all = append(all, w)
		}
	}
	return all
}

// startWorkers returns the function that stops them and waits. Call it before the snapshot or the stores close.
// Until waiting ends, it waits for what the first buyers need: the secret, and looked-up totals.
func (g *Gateway) startWorkers(ctx, waiting context.Context, p *snapshot) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, w := range g.workers(p) {
		if reader, ok := w.(secretReader); ok {
			reader.start(waiting)
		}
		running.Go(func() { w.Run(ctx) })
		if preheater, ok := w.(*reconcile.Preheater); ok {
			select {
			case <-preheater.Tried():
			case <-waiting.Done():
			}
		}
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (g *Gateway) eventStream(p *snapshot) *events.Stream {
	name := p.config.Events.Broker
	return &events.Stream{
		Config: p.config.Events, Publisher: p.brokers[name], Timeout: p.config.Brokers[name].Timeout,
		Ledger: g.stores.ledger, Alarms: g.stores.stock.Alarms, Log: g.log,
	}
}

// background runs work in a goroutine. Stop ends its context, and waits for it.
func background(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
