package stock

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// syncEvery keeps a freed unit's way to every gateway well inside the 2 s that is promised.
	syncEvery = 250 * time.Millisecond
	// syncRest is the least time between two syncs, however often one is asked for.
	syncRest = 20 * time.Millisecond
	// tailPage is the most journal entries read for one item in one sync.
	tailPage = 5000
	// prepareTimeout allows for a migration.
	prepareTimeout = time.Minute
)

func (k *Service) syncSoon() { signal(k.kick) }

func (k *Service) keepInSync(ctx context.Context) {
	tick := time.NewTicker(syncEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-k.kick:
		}
		if err := k.sync(ctx); ctx.Err() == nil {
			k.health.reportRead(err)
		}
		time.Sleep(syncRest)
	}
}

// sync brings memory up to the ledger, and Redis up to memory.
func (k *Service) sync(ctx context.Context) error {
	if err := k.prepare(ctx); err != nil {
		return err
	}
	reading, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if err := k.readOverrides(reading); err != nil { // first, or a paused sale would open at a restart
		return err
	}
	p := k.plan.Load()
	fresh := !p.stocked.Load()
	if fresh {
		if !p.hasBid {
			k.firstBid(ctx, p) // before the shelves are filled, and so before any claim
		}
		if err := k.stock(ctx, p); err != nil {
			return fmt.Errorf("setting the items' totals: %w", err)
		}
	}
	if err := k.recordEnds(ctx, p); err != nil {
		return err
	}
	reading, cancel = context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if err := k.readUnguarded(reading, p); err != nil { // before the items, or a renamed sale would open at a restart
		return err
	}
	if err := k.readItems(reading, p); err != nil {
		return err
	}
	if err := k.pauseRestored(ctx, p); err != nil {
		return err
	}
	ctx, cancel = context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if err := k.readDoubts(ctx); err != nil {
		return err
	}
	if err := k.readAlarms(ctx); err != nil {
		return err
	}
	if fresh {
		for _, alarm := range k.ignoredTotals(p) {
			k.log.Warn(alarm.Message)
		}
	}
	k.syncCounters(ctx, p)
	p.read.Store(true)
	return nil
}

func (k *Service) prepare(ctx context.Context) error {
	if k.identity.Load() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	identity, err := k.ledger.Prepare(ctx)
	if err == nil {
		k.identity.Store(&identity)
	}
	return err
}

// stock offers the file's totals once, so that two gateways with different files do not take turns.
func (k *Service) stock(ctx context.Context, p *salesVersion) error {
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	var jobs []*job
	var ids []rules.ItemID
	for _, sale := range p.sales {
		for _, offer := range sale.Items {
			id := rules.ItemID{sale.Name, offer.SKU}
			if ids = append(ids, id); !offer.LookedUp {
				jobs = append(jobs, &job{stocking: &rules.SetTotal{Item: id, Total: offer.Total, Cause: rules.ByFile}})
			}
		}
	}
	slices.SortFunc(ids, rules.ItemID.Compare)
	if err := k.ledger.AddItems(ctx, ids); err != nil {
		return err
	}
	for batch := range slices.Chunk(jobs, maxBatch) {
		if err := k.writer.do(ctx, batch); err != nil {
			return err
		}
	}
	p.stocked.Store(true)
	return nil
}

func (k *Service) readItems(ctx context.Context, p *salesVersion) error {
	var names []string
	known := map[rules.ItemID]rules.Item{}
	for _, sale := range p.sales {
		names = append(names, sale.Name)
		for _, offer := range sale.Items {
			id := rules.ItemID{sale.Name, offer.SKU}
			known[id] = k.Item(id)
		}
	}
	asked := time.Now()
	items, now, err := k.ledger.Items(ctx, names)
	if err != nil {
		return err
	}
	k.setClock(asked, now)
	for _, item := range items {
		before, offered := known[item.ID]
		if !offered {
			continue
		}
		delete(known, item.ID)
		if before.Seq > 0 && isOlder(item, before) {
			k.suspendItem(item, before)
		} else if err := k.tail(ctx, item, before); err != nil {
			return err
		}
	}
	for _, lost := range known { // the backup is older than the item
		if lost.Seq > 0 {
			k.suspendItem(rules.Item{}, lost)
		}
	}
	return nil
}

// setClock moves the offset only as far as this reading proves it wrong, so a slow reply does not shake it.
func (k *Service) setClock(asked, ledgerNow time.Time) {
	least, most := time.Until(ledgerNow), ledgerNow.Sub(asked)+time.Millisecond // the ledger counts in milliseconds
	k.offset.Store(int64(min(max(time.Duration(k.offset.Load()), least), most)))
}

func (k *Service) tail(ctx context.Context, item, before rules.Item) error {
	shelf := k.Cache(item.ID)
	shelf.dropOldRefusals()
	var entries []rules.Entry
	if tail, last := shelf.lastEntry(); tail < item.Seq {
		// The last entry is read again: after a restore, other gateways may have given its number to another change.
		var err error
		if entries, err = k.ledger.Journal(ctx, item.ID, max(tail-1, 0), tailPage); err != nil {
			return err
		}
		if tail > 0 && (len(entries) == 0 || markOfEntry(&entries[0]) != last) {
			k.suspendItem(item, before)
			return nil
		}
		k.dispatched.note(entries)
	}
	if len(entries) == tailPage {
		k.syncSoon()
	}
	shelf.learn(item, entries)
	return nil
}

// syncCounters leaves out sales that have ended, whose keys then expire, and those of another ledger.
func (k *Service) syncCounters(ctx context.Context, p *salesVersion) {
	if k.counters == nil {
		return
	}
	now := k.Now()
	var counters []Counter
	for _, sale := range p.sales {
		if !k.owns(sale.Name) {
			continue
		}
		for _, offer := range sale.Items {
			shelf := k.Cache(rules.ItemID{sale.Name, offer.SKU})
			item, _ := shelf.position()
			if terms := shelf.terms.Load(); item.Seq > 0 && terms.ClosedReason(now) != refusal.Ended {
				// A wave reaches Redis early, so that it is there on time. Until then memory refuses.
				available := terms.Available(item.Counts, now.Add(time.Second))
				counters = append(counters, Counter{Item: item.ID, Available: available, Seq: item.Seq, Shards: terms.Shards})
			}
		}
	}
	if err := k.counters.Sync(ctx, counters); err != nil {
		k.log.Debug("the counters in Redis were not synced", zap.Error(err)) // the breaker reports an outage
	}
}
