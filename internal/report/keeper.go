// Package report says how a sale went: what was sold, how many asked for each item, and what came back.
//
// Most of that is read from the journal. Refusals never reach the journal, so each gateway counts them in memory with
// package tally, and adds its counts to one row for each sale in the background. Start with Keeper, then Keeper.Report.
package report

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/report/tally"
	"github.com/stockgate/stockgate/internal/room"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// Saving rests for restFactor times as long as it took, so that it leaves the ledger to the orders.
	restFactor = 20
	maxRest    = 4 * time.Second
	// maxSpread keeps the gateways of a fleet from all writing at the start of a second.
	maxSpread   = 200 * time.Millisecond
	saveTimeout = 5 * time.Second
	// lastSaveTimeout keeps a hung ledger from holding up the shutdown.
	lastSaveTimeout = 2 * time.Second
	// maxParts bounds a sale's unsaved parts. One more then gathers all that follows.
	maxParts = 30
	// beforeStart is how early before a sale its timeline may begin.
	beforeStart = 10 * time.Minute
	// clockSlack is how far two gateways' readings of the ledger's clock may differ.
	clockSlack = 100 * time.Millisecond
)

// Ledger is the part of the ledger that reports use.
type Ledger interface {
	Tally(ctx context.Context, sale string) (text string, version int64, err error)
	SwapTally(ctx context.Context, sale string, version int64, text string) (bool, error)
	Items(ctx context.Context, sales []string) ([]rules.Item, time.Time, error)
	EachChange(ctx context.Context, sale string, since time.Time, visit func(*rules.Entry)) error
	OrderResults(ctx context.Context, sale string, since time.Time) (ledger.OrderResults, error)
	LastRounds(ctx context.Context, sale string) ([]room.Round, error)
}

// Stock is what a gateway knows from memory.
type Stock interface {
	Up() bool
	Now() time.Time
	Sale(name string) (stock.Sale, error)
}

// Keeper saves one gateway's counts, and makes reports.
type Keeper struct {
	gateway string
	counter *tally.Counter
	stock   Stock
	ledger  Ledger
	log     *zap.Logger
	// saving and reading each admit one at a time.
	saving, reading chan struct{}

	mu      sync.Mutex
	lastCut time.Time
	cuts    int64
	unsaved map[string][]part
}

// NewKeeper touches nothing until Run. Gateway is an id that no other run of a gateway has.
func NewKeeper(gateway string, counter *tally.Counter, s Stock, l Ledger, log *zap.Logger) *Keeper {
	return &Keeper{
		gateway: gateway, counter: counter, stock: s, ledger: l, log: log,
		saving: make(chan struct{}, 1), reading: make(chan struct{}, 1), lastCut: s.Now(), unsaved: map[string][]part{},
	}
}

// Run saves the counts about once a second, and once more when ctx ends. While the ledger is down, they wait in memory.
func (k *Keeper) Run(ctx context.Context) {
	wasCut := make(chan struct{}, 1)
	go func() {
		defer close(wasCut)
		sleep.EachSecond(ctx, k.stock.Now, func() {
			if k.cut() && len(wasCut) == 0 {
				wasCut <- struct{}{}
			}
		})
	}()
	failing := false
	for range wasCut {
		if !sleep.For(ctx, rand.N(maxSpread)) || !k.stock.Up() {
			continue
		}
		began := time.Now()
		err := k.save(ctx, k.unsavedSales()...)
		if err != nil && !failing && ctx.Err() == nil {
			k.log.Warn("the counts for the sales' reports could not be saved; they wait in memory", zap.Error(err))
		}
		failing = err != nil
		sleep.For(ctx, min(restFactor*time.Since(began), maxRest))
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
	defer cancel()
	if k.cut() && (!k.stock.Up() || k.save(last, k.unsavedSales()...) != nil) {
		k.log.Warn("stopped while the ledger failed, so the reports lack this gateway's latest attempts and refusals", zap.Strings("sales", k.unsavedSales()))
	}
}

// cut takes the counter's counts, and reports whether anything is unsaved.
func (k *Keeper) cut() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	began := k.lastCut
	k.lastCut = k.stock.Now()
	k.cuts++
	for name, counted := range k.counter.Cut(began, k.current) {
		if sale, err := k.stock.Sale(name); err == nil && began.Add(beforeStart).Before(sale.Starts) {
			clear(counted.Timeline.Points)
		}
		if parts := k.unsaved[name]; len(parts) > maxParts {
			parts[maxParts].Add(counted)
		} else {
			k.unsaved[name] = append(parts, part{counted, k.cuts})
		}
	}
	return len(k.unsaved) > 0
}

// current picks the sales that are running, or else the next to start.
func (k *Keeper) current(names []string) (running []string) {
	var next []string
	var starts time.Time
	now := k.stock.Now()
	for _, name := range names {
		switch sale, err := k.stock.Sale(name); {
		case err != nil || sale.Over(now):
		case !now.Before(sale.Starts):
			running = append(running, name)
		case next == nil || sale.Starts.Before(starts):
			next, starts = []string{name}, sale.Starts
		}
	}
	if running == nil {
		return next
	}
	return running
}

func (k *Keeper) unsavedSales() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Collect(maps.Keys(k.unsaved))
}

// save stops at the first failure.
func (k *Keeper) save(ctx context.Context, sales ...string) error {
	return alone(ctx, k.saving, func() error {
		for _, sale := range sales {
			if err := k.saveSale(ctx, sale); err != nil {
				return err
			}
		}
		return nil
	})
}

func (k *Keeper) saveSale(ctx context.Context, sale string) error {
	ctx, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	for more := true; more; {
		k.mu.Lock()
		parts := k.unsaved[sale]
		k.mu.Unlock()
		// The part that still gathers is not sent, because a part must never change once the ledger may have it.
		more, parts = len(parts) > maxParts, parts[:min(len(parts), maxParts)]
		if len(parts) == 0 {
			return nil
		}
		if err := update(ctx, k.ledger, sale, func(s *stored) { s.add(k.gateway, parts, k.stock.Now()) }); err != nil {
			return err
		}
		k.mu.Lock()
		if k.unsaved[sale] = k.unsaved[sale][len(parts):]; len(k.unsaved[sale]) == 0 {
			delete(k.unsaved, sale)
		}
		k.mu.Unlock()
	}
	return nil
}

// Reset starts a paused sale's report again, from the next whole second. It returns once that second has come: every
// gateway then has the old counts in parts of their own, which the ledger's tally turns down.
func (k *Keeper) Reset(ctx context.Context, sale string) error {
	var since time.Time
	err := update(ctx, k.ledger, sale, func(s *stored) {
		since = k.stock.Now().Add(clockSlack).Truncate(time.Second).Add(time.Second).UTC()
		s.Tally = *tally.New(since)
	})
	if err == nil {
		sleep.For(ctx, since.Add(clockSlack).Sub(k.stock.Now()))
	}
	return err
}

// alone does work while it has the only place in turn.
func alone(ctx context.Context, turn chan struct{}, work func() error) error {
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
