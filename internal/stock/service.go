// Package stock takes holds on a sale's units for one gateway, and keeps that gateway in step with the ledger.
//
// A claim goes through four steps: a check in memory, a pre-deduction, a hold in the ledger, and the settlement.
// The first two may say no. Only the ledger may say yes, by the function rules.Decide.
//
// The package knows no HTTP, SQL or Redis. Start with Claimer.Claim, then read writer.go for the group commit and
// sync.go for how memory follows the ledger. Service puts the parts together.
package stock

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/report/tally"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// drainTimeout is how long Close waits for settlements. The holds that are left become unknown.
	drainTimeout = 10 * time.Second
	// syncPoll is how often a caller that waits for the sync looks at its progress.
	syncPoll = 2 * time.Millisecond
	// endWait is how long an order waits for the sync to confirm that a sale has ended.
	endWait = time.Second
)

// Service is one gateway's part in keeping the stock. It starts and stops the background work, and each embedded type does one job.
type Service struct {
	*Claimer
	*Sender
	*Totals
	*Reporter

	// Overrides and Alarms are this gateway's copies of what the fleet shares. The sync keeps them up to date.
	Overrides *fleet.Overrides
	Alarms    *fleet.Alarms

	// Demand is where orders and refusals are counted for the sales' reports.
	Demand *tally.Counter

	log       *zap.Logger
	clock     *ledgerClock
	health    *health
	caches    *itemCaches
	catalog   *catalog
	writer    *writer
	syncer    *syncer
	owners    *ownerCheck
	unguarded *unguardedCheck
	sweeper   *sweeper

	stopSync, stopWriter context.CancelFunc
	syncing, writing     sync.WaitGroup
}

// New returns a service that touches nothing until Start. With nil counters it always sells in DB-lock mode.
func New(ledger Ledger, counters Prededucter, log *zap.Logger) *Service {
	syncSoon := make(wakeup, 1)
	clock, health, caches := &ledgerClock{}, &health{log: log}, newItemCaches()
	catalog := newCatalog(caches, syncSoon, log)
	unguarded := &unguardedCheck{ledger: ledger, clock: clock, health: health, catalog: catalog}
	overrides := fleet.NewOverrides(ledger, fleet.OverrideHooks{Now: clock.now, Apply: catalog.setOverrides, AfterSet: unguarded.tryRecordEnds}, log)
	unguarded.overrides = overrides
	alarms := fleet.NewAlarms(ledger, syncSoon.signal)
	restore := &restoreCheck{ledger: ledger, log: log, caches: caches, catalog: catalog, overrides: overrides, dispatched: newDispatchedHolds()}
	writer := &writer{ledger: ledger, health: health, log: log, caches: caches, restore: restore, syncSoon: syncSoon, queue: queue{wake: make(wakeup, 1)}}
	restore.writer = writer
	owners := &ownerCheck{registry: counters, log: log, clock: clock, health: health, caches: caches, catalog: catalog, states: map[string]ownership{}}
	items := &itemReader{ledger: ledger, clock: clock, restore: restore, syncSoon: syncSoon}
	syncer := &syncer{
		ledger: ledger, counters: counters, log: log, soon: syncSoon, clock: clock, health: health, caches: caches, catalog: catalog,
		writer: writer, items: items, overrides: overrides, alarms: alarms, owners: owners, restore: restore, unguarded: unguarded,
	}
	unclear := newUnclearReplies(ledger)
	return &Service{
		Claimer: &Claimer{counters: counters, syncSoon: syncSoon, clock: clock, health: health, caches: caches, writer: writer},
		Sender:  &Sender{ledger: ledger, counters: counters, clock: clock, caches: caches, writer: writer, unclear: unclear, syncSoon: syncSoon, orders: new(metrics.OrderCounts)},
		Totals:  &Totals{caches: caches, catalog: catalog, writer: writer, items: items},
		Reporter: &Reporter{
			ledger: ledger, clock: clock, health: health, caches: caches, catalog: catalog, writer: writer,
			alarms: alarms, owners: owners, restore: restore, unguarded: unguarded, unclear: unclear,
		},
		Overrides: overrides, Alarms: alarms, Demand: &caches.demand,
		log: log, clock: clock, health: health, caches: caches, catalog: catalog, writer: writer, syncer: syncer, owners: owners, unguarded: unguarded,
		sweeper: &sweeper{ledger: ledger, log: log, clock: clock, health: health, writer: writer, counts: &caches.unknowns, unclear: unclear},
	}
}

// CountOrdersIn says where to count the shop's answers. Call it before Start.
func (s *Service) CountOrdersIn(counts *metrics.OrderCounts) { s.orders = counts }

// Start puts the sales on offer, and waits for the first sync until ctx ends. It fails only if that sync finds the ledger
// unusable by then. A ledger that is slow or unreachable is not an error: selling begins when it is ready.
func (s *Service) Start(ctx context.Context, sales []Sale) error {
	s.catalog.setFile(&fileSales{sales: sales})

	var writing, syncing context.Context
	writing, s.stopWriter = context.WithCancel(context.WithoutCancel(ctx))
	syncing, s.stopSync = context.WithCancel(context.WithoutCancel(ctx))
	s.writing.Go(func() { s.writer.run(writing) })
	s.health.starting.Store(newFailure("it has not been read since the gateway started; it may be slow, locked or migrating"))
	first := make(chan error, 1)
	s.syncing.Go(func() { first <- s.syncer.sync(syncing) })
	select {
	case err := <-first:
		if errors.Is(err, ErrUnusable) {
			s.Close()
			return err
		}
		s.follow(syncing, err)
	case <-ctx.Done():
		s.log.Warn("the ledger is not ready yet; orders are refused until it is")
		s.syncing.Go(func() { s.followLate(syncing, <-first) })
	}
	return nil
}

// follow starts the work that keeps the gateway in step with the ledger. The error is the first sync's.
func (s *Service) follow(ctx context.Context, err error) {
	s.health.reportRead(err)
	s.health.starting.Store(nil)
	s.syncing.Go(func() { s.syncer.run(ctx) })
	s.syncing.Go(func() { s.owners.run(ctx) })
	s.syncing.Go(func() { s.sweeper.run(ctx) })
}

// followLate is follow for a gateway that already serves the site, which not even an unusable ledger may stop.
func (s *Service) followLate(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	s.follow(ctx, err)
	if err == nil {
		s.log.Info("the ledger is ready; selling begins")
	}
}

// Close refuses new claims, and waits for the holds already won to be settled.
func (s *Service) Close() {
	if s.stopSync == nil {
		return
	}
	s.stopSync()
	s.syncing.Wait()
	s.writer.queue.close()
	giveUp := time.AfterFunc(drainTimeout, s.stopWriter)
	s.writing.Wait()
	giveUp.Stop()
	s.stopWriter()
	if open, _ := s.writer.queue.state(); open > 0 {
		s.log.Error("stopped before every order was settled; their holds will become unknown", zap.Int("holds", open))
	}
}

// CheckSales says why these sales cannot replace those on offer, with a line for each item.
// While the ledger is down, it allows any file that guards all that the running one does.
func (s *Service) CheckSales(ctx context.Context, sales []Sale) error {
	return s.unguarded.checkSales(ctx, sales)
}

// Configure replaces the sales on offer, and offers their totals to the ledger again. It returns once new items can be
// claimed. It also returns if the ledger is down or ctx ends, and the sync then finishes the work.
// A dropped item keeps its terms, for the requests that were already on their way.
func (s *Service) Configure(ctx context.Context, sales []Sale) {
	file := s.catalog.file().successor(sales)
	s.catalog.setFile(file)
	s.syncer.soon.signal()
	for !file.cached.Load() && !s.health.down() {
		if !sleep.For(ctx, syncPoll) {
			return
		}
	}
}

// Up reports whether the ledger is ready for use, with the file's items in it.
func (s *Service) Up() bool { return ledgerReady(s.health, s.catalog) }

func ledgerReady(h *health, c *catalog) bool { return !h.down() && c.file().totalsOffered.Load() }

// Now is the time on the ledger's clock, which every gateway shares.
func (s *Service) Now() time.Time { return s.clock.now() }

// Sale returns a sale with its overrides applied, or ErrNoSale.
func (s *Service) Sale(name string) (Sale, error) { return s.catalog.sale(name) }

// ReadOverrides puts the ledger's latest overrides in force, without waiting for the sync.
func (s *Service) ReadOverrides(ctx context.Context) error { return s.Overrides.Read(ctx) }

// WaitWhileOver returns when ctx ends, or when the sale is not over. An override or a reload may extend a sale.
func (s *Service) WaitWhileOver(ctx context.Context, name string) {
	for ctx.Err() == nil {
		changed := s.catalog.nextChange()
		if sale, err := s.catalog.sale(name); err == nil && !sale.Over(s.clock.now()) {
			return
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(time.Minute): // the ledger's clock may have been set back
		}
	}
}

// HasHeldUnits reports whether the sync has last seen units of the sale held.
func (s *Service) HasHeldUnits(sale string) bool {
	return slices.ContainsFunc(s.catalog.file().pagesOf[sale], func(p *itemPage) bool { return p.hasHeld.Load() })
}

// Cache returns the item's cache, which is the same for the service's whole life.
func (s *Service) Cache(id rules.ItemID) *ItemCache { return s.caches.get(id) }

// Item is the newest row of the item that this gateway has seen.
func (s *Service) Item(id rules.ItemID) rules.Item { return s.caches.item(id) }

// Unguarded is nil while the file guards every item in use.
func (s *Service) Unguarded() *Unguarded { return s.unguarded.found.Load() }

// Move commits moves in as few transactions as it can. After an error, any of them may have been committed.
func (s *Service) Move(ctx context.Context, moves ...rules.Move) ([]rules.MoveResult, error) {
	results, err := s.writer.move(ctx, moves...)
	for i := range results {
		countReported(s.orders, &moves[i], results[i].Result)
	}
	return results, err
}

// SurelyEnded reports whether the sales of one SKU have all ended, and no operator extended one before its end.
// Only a read of the overrides that began after the end can tell, so the first orders after the end wait for one.
func (s *Service) SurelyEnded(caches []*ItemCache, now time.Time) bool {
	if _, ended := Current(caches, now); !ended {
		return false
	}
	for waited := time.Duration(0); ; waited += syncPoll {
		if _, ended := Current(caches, s.Overrides.ReadAt()); ended {
			return true
		}
		if _, ended := Current(caches, now); !ended || s.health.down() || waited >= endWait {
			return false
		}
		s.syncer.soon.signal()
		time.Sleep(syncPoll)
	}
}
