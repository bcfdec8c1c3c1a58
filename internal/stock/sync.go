package stock

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// syncEvery lets every gateway see a freed unit well within the 2 seconds that are promised.
	syncEvery = 250 * time.Millisecond
	// minSyncGap is the least time between two syncs, however often one is asked for.
	minSyncGap = 20 * time.Millisecond
	// standingCounters is how many items keep a counter in Redis even while nobody asks for them.
	standingCounters = 1000
	// prepareTimeout bounds the steps that write all of a file's items.
	prepareTimeout = time.Minute
)

// syncer brings memory up to date with the ledger, and Redis up to date with memory, several times a second.
type syncer struct {
	ledger   Ledger
	counters Prededucter
	log      *zap.Logger
	// soon asks for a sync before the next regular one.
	soon wakeup

	clock     *ledgerClock
	health    *health
	caches    *itemCaches
	catalog   *catalog
	writer    *writer
	items     *itemReader
	overrides *fleet.Overrides
	alarms    *fleet.Alarms
	owners    *ownerCheck
	restore   *restoreCheck
	unguarded *unguardedCheck

	totals portion
}

func (s *syncer) run(ctx context.Context) {
	tick := time.NewTicker(syncEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-s.soon:
		}
		if err := s.sync(ctx); ctx.Err() == nil {
			s.health.reportRead(err)
		}
		time.Sleep(minSyncGap)
	}
}

// sync is one round. The order of its steps matters.
func (s *syncer) sync(ctx context.Context) error {
	if err := s.prepare(ctx); err != nil {
		return err
	}
	readCtx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if err := s.overrides.Read(readCtx); err != nil { // first, or a paused sale would open at a restart
		return err
	}
	file := s.catalog.file()
	fresh := !file.totalsOffered.Load()
	if fresh {
		if !file.ownersKnown {
			s.owners.firstCheck(ctx, file) // before the caches are filled, and so before any claim
		}
		if err := s.offerTotals(ctx, file); err != nil {
			return fmt.Errorf("setting the items' totals: %w", err)
		}
	}
	if err := s.unguarded.recordEnds(ctx, file); err != nil {
		return err
	}
	readCtx, cancel = context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if err := s.unguarded.read(readCtx, file); err != nil { // before the items, or a renamed sale would open at a restart
		return err
	}
	if err := s.items.read(ctx, file); err != nil {
		return err
	}
	if err := s.restore.pauseFleet(ctx, file); err != nil {
		return err
	}
	ctx, cancel = context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if err := s.caches.unknowns.read(ctx, s.ledger); err != nil {
		return err
	}
	if err := s.alarms.Read(ctx); err != nil {
		return err
	}
	if fresh {
		for _, alarm := range ignoredTotals(file) {
			s.log.Warn(alarm.Message)
		}
	}
	s.syncCounters(ctx, file)
	file.cached.Store(true)
	return nil
}

func (s *syncer) prepare(ctx context.Context) error {
	if s.health.identity.Load() != nil {
		return nil
	}
	identity, err := s.ledger.Prepare(ctx)
	if err == nil {
		s.health.identity.Store(&identity)
	}
	return err
}

// offerTotals offers the file's totals once, so that two gateways with different files do not keep overwriting each other's.
func (s *syncer) offerTotals(ctx context.Context, file *fileSales) error {
	rows, err := ask(ctx, &s.items.rows, s.ledger.ItemsIn, rangesOf(file.schedule.pages))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout) // after a timeout, the next sync writes only what is left
	defer cancel()
	var totals []rules.SetTotal
	var ids []rules.ItemID
	for i, p := range file.schedule.pages {
		inLedger := make(map[string]rules.Item, len(rows[i]))
		for _, row := range rows[i] {
			inLedger[row.ID.SKU] = row
		}
		for j, offer := range p.offers {
			row, exists := inLedger[offer.SKU]
			if !exists {
				ids = append(ids, p.caches[j].id)
			}
			if !offer.LookedUp && !row.Pinned && (row.Seq == 0 || row.Total != offer.Total) {
				totals = append(totals, rules.SetTotal{Item: p.caches[j].id, Total: offer.Total, Cause: rules.ByFile})
			}
		}
	}
	slices.SortFunc(ids, rules.ItemID.Compare)
	if err := s.ledger.AddItems(ctx, ids); err != nil {
		return err
	}
	err = inPortions(&s.totals, totals, maxBatch, func(some []rules.SetTotal) error { return s.writer.setTotals(ctx, some...) })
	if err != nil {
		return err
	}
	file.totalsOffered.Store(true)
	return nil
}

// syncCounters leaves out sales that have ended, whose keys then expire, and those of another ledger. Beyond
// standingCounters it also leaves out idle items. A claim for one of those goes to the ledger, and makes its page active.
func (s *syncer) syncCounters(ctx context.Context, file *fileSales) {
	if s.counters == nil {
		return
	}
	local, now, sales, standing := time.Now(), s.clock.now(), file.inForce(), 0
	var counters []Counter
	for _, p := range file.schedule.pages {
		if sales[p.sale].Over(now) || !s.owners.owns(p.Sale) {
			continue
		}
		if standing += len(p.caches); standing > standingCounters && !p.hasWaves && !p.active(local) {
			continue
		}
		for _, cache := range p.caches {
			if item, terms := cache.row(), cache.terms.Load(); item.Seq > 0 {
				// A wave reaches Redis early, so that it is there on time. Until then memory refuses.
				available := terms.Available(item.Counts, now.Add(time.Second))
				counters = append(counters, Counter{Item: item.ID, Available: available, Seq: item.Seq, Shards: terms.Shards})
			}
		}
	}
	if err := s.counters.Sync(ctx, counters); err != nil {
		s.log.Debug("the counters in Redis were not synced", zap.Error(err)) // the breaker reports an outage
	}
}

// ledgerClock tells the time on the ledger's clock, which every gateway shares.
type ledgerClock struct {
	// offset is the ledger's clock less this machine's.
	offset atomic.Int64
}

func (c *ledgerClock) now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())) }

// correct moves the offset only as far as this reply proves it wrong, so a slow reply does not disturb it.
func (c *ledgerClock) correct(asked, ledgerNow time.Time) {
	least, most := time.Until(ledgerNow), ledgerNow.Sub(asked)+time.Millisecond // the ledger counts in milliseconds
	c.offset.Store(int64(min(max(time.Duration(c.offset.Load()), least), most)))
}
