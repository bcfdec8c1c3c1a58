package stock

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// A ledger that is restored from a backup, or replaced by a replica that was behind, has forgotten some holds. It would
// sell their units again, and send queued orders again. A gateway notices this because it remembers more than the ledger.
// It stops the sale for itself at once, and then for the fleet with a pause that only an operator ends.

// restoreActor signs the pause that follows a restore.
const restoreActor = "(ledger restored)"

func pauseOf(sale string) fleet.Setting { return fleet.Setting{fleet.SaleScope, sale, "paused"} }

func isRestorePause(o fleet.Override) bool { return o.Actor == restoreActor }

// Suspended reports whether one of the hold's sales waits for an operator after a restore.
// Its queued order must then be neither sent nor released: the shop may have it already.
func (k *Service) Suspended(h *rules.Hold) bool {
	return h.Suspended(func(id rules.ItemID) *rules.Terms { return k.Cache(id).terms.Load() })
}

// isOlder reports whether row, which was read after known, belongs to an earlier or another history.
func isOlder(row, known rules.Item) bool {
	return row.Seq < known.Seq || row.Seq == known.Seq && row.Counts != known.Counts
}

// checkLocked looks at rows that the writer has locked, so that not even the first commit after a restore sells.
// It reports whether it suspended a sale.
func (k *Service) checkLocked(rows []rules.Item) (suspended bool) {
	for _, row := range rows {
		if known := k.Item(row.ID); known.Seq > 0 && isOlder(row, known) {
			k.suspendItem(row, known)
			suspended = true
		}
	}
	return suspended
}

func (k *Service) suspendItem(row, known rules.Item) {
	k.overrides.mu.Lock()
	defer k.overrides.mu.Unlock()
	if !k.overrides.restored[known.ID.Sale][known.ID.SKU] {
		k.log.Error("the ledger has lost commits, as after a restore or an asynchronous failover; the sale is paused",
			zap.String("sale", known.ID.Sale), zap.String("sku", known.ID.SKU),
			zap.Int("units_taken_before", known.Held+known.Sold), zap.Int("units_taken_now", row.Held+row.Sold))
	}
	k.suspend(known.ID.Sale)[known.ID.SKU] = true
}

// suspend stops a sale on this gateway, and returns the set of its items that have been logged. It needs the overrides' lock.
func (k *Service) suspend(sale string) (logged map[string]bool) {
	if k.overrides.restored[sale] == nil {
		k.overrides.restored[sale] = map[string]bool{}
		k.setTerms()
		k.syncSoon()
	}
	return k.overrides.restored[sale]
}

// suspendChanged stops the sales whose overrides were lost, since one of them may have been a pause or an end.
// It needs the overrides' lock.
func (k *Service) suspendChanged(before map[fleet.Setting]fleet.Override, kept map[mark]bool) {
	for setting, o := range before {
		if setting.Scope == fleet.SaleScope && !kept[markOf(o)] {
			k.suspend(setting.Name)
		}
	}
}

// pauseRestored passes this gateway's suspensions on to the fleet, and then reads those sales afresh.
func (k *Service) pauseRestored(ctx context.Context, p *salesVersion) error {
	k.overrides.mu.Lock()
	sales := slices.Sorted(maps.Keys(k.overrides.restored))
	k.overrides.mu.Unlock()
	if len(sales) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	var pauses []fleet.Override
	for _, sale := range p.sales {
		if slices.Contains(sales, sale.Name) {
			pauses = append(pauses, fleet.Override{Setting: pauseOf(sale.Name), Value: json.RawMessage("true"), Actor: restoreActor})
		}
	}
	if err := k.Override(ctx, pauses...); err != nil {
		return fmt.Errorf("pausing a sale whose commits were lost: %w", err)
	}
	if err := k.doubtSentOrders(ctx); err != nil {
		return fmt.Errorf("looking for queued orders that were sent before a restore: %w", err)
	}
	k.mu.RLock()
	for id, shelf := range k.shelves {
		if slices.Contains(sales, id.Sale) {
			shelf.forget()
		}
	}
	k.mu.RUnlock()
	p.startOver()
	k.overrides.mu.Lock()
	defer k.overrides.mu.Unlock()
	maps.DeleteFunc(k.overrides.restored, func(sale string, _ map[string]bool) bool { return slices.Contains(sales, sale) })
	k.setTerms()
	k.syncSoon()
	return nil
}

// doubtSentOrders makes unknown the holds that the ledger has in a queue again, although this gateway saw them leave it.
func (k *Service) doubtSentOrders(ctx context.Context) error {
	for after := ""; ; {
		holds, err := k.ledger.QueuedHolds(ctx, after, maxBatch)
		if err != nil || len(holds) == 0 {
			return err
		}
		after = holds[len(holds)-1].ID
		var moves []rules.Move
		for _, h := range holds {
			if k.dispatched.has(h.ID) && k.Suspended(&h) {
				moves = append(moves, rules.Move{Hold: h, To: rules.Unknown, Cause: rules.LedgerRestored})
			}
		}
		if _, err := k.Move(ctx, moves...); err != nil {
			return err
		}
	}
}

// restoreAlarms has one for each sale that waits for an operator after a restore.
func (k *Service) restoreAlarms(p *salesVersion) (alarms []fleet.Alarm) {
	k.overrides.mu.Lock()
	defer k.overrides.mu.Unlock()
	for _, sale := range p.sales {
		if k.isSuspended(sale.Name) {
			alarms = append(alarms, fleet.Alarm{Kind: "ledger_restored", Sale: sale.Name, Message: fmt.Sprintf(
				"the ledger has lost commits, so sale %q and its queue are paused; count the shop's orders, lower each total "+
					"by the units that the ledger has forgotten, and then resume the sale", sale.Name)})
		}
	}
	return alarms
}

// isSuspended needs the overrides' lock.
func (k *Service) isSuspended(sale string) bool {
	return k.overrides.restored[sale] != nil || isRestorePause(k.overrides.inForce[pauseOf(sale)])
}

// maxDispatched is the size of each of the two generations of dispatchedHolds.
const maxDispatched = 250_000

// dispatchedHolds remembers the latest queued holds that were given to a sender, on any gateway.
type dispatchedHolds struct {
	seed         maphash.Seed
	mu           sync.Mutex
	young, older map[uint64]struct{}
}

func (d *dispatchedHolds) note(entries []rules.Entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range entries {
		switch e := &entries[i]; {
		case e.From == rules.Queued && e.To == rules.Sending:
			if d.young == nil || len(d.young) >= maxDispatched {
				d.young, d.older = map[uint64]struct{}{}, d.young
			}
			d.young[maphash.String(d.seed, e.HoldID)] = struct{}{}
		case e.From == rules.Sending && e.To == rules.Queued: // it was never written
			id := maphash.String(d.seed, e.HoldID)
			delete(d.young, id)
			delete(d.older, id)
		}
	}
}

func (d *dispatchedHolds) has(holdID string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	id := maphash.String(d.seed, holdID)
	_, young := d.young[id]
	_, older := d.older[id]
	return young || older
}
