package stock

import (
	"context"
	"maps"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
)

// overridePage is the most overrides read at once.
const overridePage = 1000

// mark tells a change from another with the same number.
type mark struct {
	fleet.Setting
	Seq, at int64
}

func markOf(o fleet.Override) mark { return mark{o.Setting, o.Seq, o.At.UnixMilli()} }

// readOverrides puts nothing in force until it has read to the end, so that values long since replaced never bind.
func (k *Service) readOverrides(ctx context.Context) error {
	o, began := &k.overrides, k.Now()
	for {
		o.mu.Lock()
		last := o.last
		o.mu.Unlock()
		// The last one is read again: a ledger that has gone back in time gives its number to another change.
		page, err := k.ledger.Overrides(ctx, max(last.Seq-1, 0), overridePage)
		if err != nil {
			return err
		}
		if changed, done := k.followOverrides(last, page, began); done {
			if changed != nil {
				changed()
			}
			return nil
		}
	}
}

// followOverrides takes a page that was read from last on, and returns whom to tell.
func (k *Service) followOverrides(last mark, page []fleet.Override, began time.Time) (changed func(), done bool) {
	o := &k.overrides
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.last != last: // another reader was quicker
		return nil, false
	case last.Seq > 0 && (len(page) == 0 || markOf(page[0]) != last):
		k.log.Error("the ledger has lost overrides, as after a restore or an asynchronous failover; list them, and set again what is missing")
		o.last, o.read, o.kept = mark{}, map[fleet.Setting]fleet.Override{}, map[mark]bool{}
		return nil, false
	}
	o.take(page)
	if len(page) == overridePage {
		return nil, false
	}
	if o.kept != nil {
		k.suspendChanged(o.inForce, o.kept)
		o.kept = nil
	}
	if o.read != nil {
		k.bindOverrides()
		changed = o.changed
	}
	o.readAt.Store(max(o.readAt.Load(), began.UnixMilli()))
	return changed, true
}

// take needs the lock.
func (o *overrides) take(page []fleet.Override) {
	for _, change := range page {
		if change.Seq <= o.last.Seq {
			continue
		}
		if o.read == nil {
			o.read = maps.Clone(o.inForce)
		}
		o.last = markOf(change)
		if o.kept != nil {
			o.kept[o.last] = true
		}
		switch {
		case change.Value == nil:
			delete(o.read, change.Setting)
		case isRestorePause(o.read[change.Setting]) && string(change.Value) == "true":
			// An ordinary pause must not replace this one, or the queue would move again.
		default:
			o.read[change.Setting] = change
		}
	}
}

// bindOverrides needs the overrides' lock.
func (k *Service) bindOverrides() {
	if o := &k.overrides; o.read != nil {
		o.inForce, o.read = o.read, nil
	}
	k.setTerms()
}

// endWait is how long an order waits for the sync to confirm that a sale has ended.
const endWait = time.Second

// OverridesRead reports whether this gateway has read the overrides since it started. Until then the file may be wrong.
func (k *Service) OverridesRead() bool { return k.overrides.readAt.Load() > 0 }

// SurelyEnded reports whether the sales of one SKU have all ended, and no operator has extended one before its end.
// Only a reading of the overrides that began after the end can tell, so the first orders after it wait for one.
func (k *Service) SurelyEnded(shelves []*ItemCache, now time.Time) bool {
	if _, ended := Current(shelves, now); !ended {
		return false
	}
	for waited := time.Duration(0); ; waited += configurePoll {
		if _, ended := Current(shelves, time.UnixMilli(k.overrides.readAt.Load())); ended {
			return true
		}
		if _, ended := Current(shelves, now); !ended || k.health.down() || waited >= endWait {
			return false
		}
		k.syncSoon()
		time.Sleep(configurePoll)
	}
}
