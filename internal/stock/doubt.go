package stock

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// buyerDoubts counts, for each buyer of a sale, the units that are in doubt: those that are unknown in the ledger, and
// those that this gateway is sending. A buyer's order is sent only while they are fewer than Terms.UnknownPerBuyer.
type buyerDoubts struct {
	mu sync.Mutex
	// byBuyer is keyed by the hash that the item caches use.
	byBuyer map[uint64]*doubt
	// anyUnknown spares the crowd the lock in a sale that has had no unknown hold.
	anyUnknown atomic.Bool
}

type doubt struct {
	unknown, sending int
	// waiting counts the buyer's orders that wait for their turn. Each one that stops waiting signals to the next.
	waiting int
	changed wakeup
}

// change edits a buyer's counts under the lock, and forgets a buyer who has none.
func (ds *buyerDoubts) change(buyer uint64, edit func(*doubt)) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	d := ds.byBuyer[buyer]
	if d == nil {
		if ds.byBuyer == nil {
			ds.byBuyer = map[uint64]*doubt{}
		}
		d = &doubt{}
		ds.byBuyer[buyer] = d
	}
	edit(d)
	if d.unknown == 0 && d.sending == 0 && d.waiting == 0 {
		delete(ds.byBuyer, buyer)
	}
}

func (ds *buyerDoubts) of(buyer uint64) (unknown, sending int) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if d := ds.byBuyer[buyer]; d != nil {
		return d.unknown, d.sending
	}
	return 0, 0
}

// atLimit reports whether the buyer's unknown units alone reach the limit. A limit of 0 is none.
func (ds *buyerDoubts) atLimit(buyer uint64, limit int) bool {
	if limit == 0 || !ds.anyUnknown.Load() {
		return false
	}
	unknown, _ := ds.of(buyer)
	return unknown >= limit
}

// learn takes each entry of the sale's journal once.
func (ds *buyerDoubts) learn(buyer uint64, e *rules.Entry) {
	if (e.From == rules.Unknown) == (e.To == rules.Unknown) {
		return
	}
	units := e.Quantity
	if e.From == rules.Unknown {
		units = -units
	}
	ds.anyUnknown.Store(true)
	ds.change(buyer, func(d *doubt) {
		d.unknown = max(0, d.unknown+units)
		d.changed.signal()
	})
}

// forget drops what the journal has told, after the ledger has lost commits.
func (ds *buyerDoubts) forget() {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	for buyer, d := range ds.byBuyer {
		d.unknown = 0
		if d.sending == 0 && d.waiting == 0 {
			delete(ds.byBuyer, buyer)
		}
	}
}

// startSending waits until the buyer has room, and counts the units. Unless it refuses, endSending must follow.
func (ds *buyerDoubts) startSending(buyer uint64, units, limit int, deadline time.Time) (reason refusal.Reason) {
	var changed wakeup // nil unless the order is waiting
	decide := func(d *doubt) {
		if changed != nil {
			d.waiting--
		}
		switch {
		case d.unknown >= limit:
			reason = refusal.BuyerLimit
		case d.unknown+d.sending < limit:
			d.sending += units
		case !time.Now().Before(deadline):
			reason = refusal.Busy
		default:
			if d.changed == nil {
				d.changed = make(wakeup, 1)
			}
			d.waiting++
			changed = d.changed
			return
		}
		changed = nil
		d.changed.signal()
	}
	for ds.change(buyer, decide); changed != nil; ds.change(buyer, decide) {
		select {
		case <-changed:
		case <-time.After(time.Until(deadline)):
		}
	}
	return reason
}

func (ds *buyerDoubts) endSending(buyer uint64, units int) {
	ds.change(buyer, func(d *doubt) {
		d.sending -= units
		d.changed.signal()
	})
}
