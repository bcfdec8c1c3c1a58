package stock

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// restoreCheck notices a ledger that has lost commits.
//
// A ledger that is restored from a backup, or replaced by a replica that was behind, has forgotten some holds. It would
// sell their units again, and send queued orders again. A gateway notices this because it remembers more than the ledger.
// It stops the sale for itself at once, and then for the fleet with a pause that only an operator ends.
type restoreCheck struct {
	ledger     Ledger
	log        *zap.Logger
	caches     *itemCaches
	catalog    *catalog
	overrides  *fleet.Overrides
	writer     *writer
	dispatched *dispatchedHolds
}

// isOlder reports whether row, which was read after known, belongs to an earlier or another history.
func isOlder(row, known rules.Item) bool {
	return row.Seq < known.Seq || row.Seq == known.Seq && row.Counts != known.Counts
}

// checkLocked looks at rows that the writer has locked, so that not even the first commit after a restore sells.
// It reports whether it suspended a sale.
func (r *restoreCheck) checkLocked(rows []rules.Item) (suspended bool) {
	for _, row := range rows {
		if known := r.caches.item(row.ID); known.Seq > 0 && isOlder(row, known) {
			r.suspend(row, known)
			suspended = true
		}
	}
	return suspended
}

// suspend stops the sale of an item whose row is older than the one that was known.
func (r *restoreCheck) suspend(row, known rules.Item) {
	if r.catalog.suspend(known.ID) {
		r.log.Error("the ledger has lost commits, as after a restore or an asynchronous failover; the sale is paused",
			zap.String("sale", known.ID.Sale), zap.String("sku", known.ID.SKU),
			zap.Int("units_taken_before", known.Held+known.Sold), zap.Int("units_taken_now", row.Held+row.Sold))
	}
}

// pauseFleet turns this gateway's suspensions into pauses for the whole fleet, and has the sync read those sales again.
func (r *restoreCheck) pauseFleet(ctx context.Context, file *fileSales) error {
	sales := r.catalog.localSuspensions()
	if len(sales) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	var pauses []fleet.Override
	for _, sale := range file.sales {
		if slices.Contains(sales, sale.Name) {
			pauses = append(pauses, fleet.Override{Setting: fleet.PauseOf(sale.Name), Value: json.RawMessage("true"), Actor: fleet.RestoreActor})
		}
	}
	if err := r.overrides.Set(ctx, pauses...); err != nil {
		return fmt.Errorf("pausing a sale whose commits were lost: %w", err)
	}
	if err := r.markSentOrdersUnknown(ctx); err != nil {
		return fmt.Errorf("looking for queued orders that were sent before a restore: %w", err)
	}
	r.caches.forget(sales)
	file.startOver()
	r.catalog.dropLocalSuspensions(sales)
	return nil
}

// markSentOrdersUnknown finds the holds that the ledger has in a queue again, although this gateway saw them leave it.
func (r *restoreCheck) markSentOrdersUnknown(ctx context.Context) error {
	for after := ""; ; {
		holds, err := r.ledger.QueuedHolds(ctx, after, maxBatch)
		if err != nil || len(holds) == 0 {
			return err
		}
		after = holds[len(holds)-1].ID
		var moves []rules.Move
		for _, h := range holds {
			if r.dispatched.has(h.ID) && h.Suspended(r.caches.terms) {
				moves = append(moves, rules.Move{Hold: h, To: rules.Unknown, Cause: rules.LedgerRestored})
			}
		}
		if _, err := r.writer.move(ctx, moves...); err != nil {
			return err
		}
	}
}

// alarms has one for each sale that waits for an operator after a restore.
func (r *restoreCheck) alarms(file *fileSales) (alarms []fleet.Alarm) {
	for _, sale := range file.sales {
		if r.catalog.isSuspended(sale.Name) {
			alarms = append(alarms, fleet.Alarm{Kind: "ledger_restored", Sale: sale.Name, Message: fmt.Sprintf(
				"the ledger has lost commits, so sale %q and its queue are paused; count the shop's orders, lower each total "+
					"by the units that the ledger has forgotten, and then resume the sale", sale.Name)})
		}
	}
	return alarms
}

// maxDispatched is the size of each of the two generations of dispatchedHolds.
const maxDispatched = 250_000

// dispatchedHolds remembers the latest queued holds that were given to a sender, on any gateway.
type dispatchedHolds struct {
	seed         maphash.Seed
	mu           sync.Mutex
	newer, older map[uint64]struct{}
}

func newDispatchedHolds() *dispatchedHolds { return &dispatchedHolds{seed: maphash.MakeSeed()} }

func (d *dispatchedHolds) note(entries []rules.Entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range entries {
		switch e := &entries[i]; {
		case e.From == rules.Queued && e.To == rules.Sending:
			if d.newer == nil || len(d.newer) >= maxDispatched {
				d.newer, d.older = map[uint64]struct{}{}, d.newer
			}
			d.newer[maphash.String(d.seed, e.HoldID)] = struct{}{}
		case e.From == rules.Sending && e.To == rules.Queued: // it was never written
			id := maphash.String(d.seed, e.HoldID)
			delete(d.newer, id)
			delete(d.older, id)
		}
	}
}

func (d *dispatchedHolds) has(holdID string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	id := maphash.String(d.seed, holdID)
	_, newer := d.newer[id]
	_, older := d.older[id]
	return newer || older
}
