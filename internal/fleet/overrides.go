package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// overridePage is the most overrides read at once.
const overridePage = 1000

// OverrideLog is the part of the ledger that keeps every change of an override, numbered.
type OverrideLog interface {
	// AddOverrides numbers and records changes, all or none.
	AddOverrides(ctx context.Context, changes []Override) error
	// Overrides returns the changes after a sequence number, in order.
	Overrides(ctx context.Context, after int64, limit int) ([]Override, error)
}

// OverrideHooks connect Overrides to the gateway's sales, which must follow a change before anything else sees it.
type OverrideHooks struct {
	// Now is the time on the ledger's clock.
	Now func() time.Time
	// Apply gets the overrides in force, and those that were in force until the ledger lost them. The map is never
	// changed afterwards. Apply runs under the lock of Overrides, so it must not call back.
	Apply func(inForce map[Setting]Override, lost []Setting)
	// AfterSet runs at the end of each Set that succeeds, outside the lock.
	AfterSet func(context.Context)
}

// Overrides is one gateway's copy of the overrides in the ledger.
type Overrides struct {
	ledger OverrideLog
	hooks  OverrideHooks
	log    *zap.Logger

	mu      sync.Mutex
	last    changeID
	inForce map[Setting]Override
	// pending replaces inForce once the log has been read to its end. It is nil while nothing is new.
	pending map[Setting]Override
	// surviving is nil, except while the log of a restored ledger is read again. Then it has every change read so far.
	surviving map[changeID]bool
	onChange  func()
	// readAt is when the last complete read began, in milliseconds on the ledger's clock, or 0 before the first.
	readAt atomic.Int64
}

// changeID tells a change from another that got the same number after a restore.
type changeID struct {
	Setting
	seq, at int64
}

func idOf(o Override) changeID { return changeID{o.Setting, o.Seq, o.At.UnixMilli()} }

// NewOverrides returns an empty copy. Its owner calls Read regularly.
func NewOverrides(ledger OverrideLog, hooks OverrideHooks, log *zap.Logger) *Overrides {
	// With pending set, the first read counts as a change even if it finds nothing.
	return &Overrides{ledger: ledger, hooks: hooks, log: log, inForce: map[Setting]Override{}, pending: map[Setting]Override{}}
}

// Set records changes for the whole fleet, all or none. When it returns, they and all earlier changes are in force on
// this gateway. With no changes, it only brings the copy up to date.
func (o *Overrides) Set(ctx context.Context, changes ...Override) error {
	if err := o.ledger.AddOverrides(ctx, changes); err != nil {
		return err
	}
	if err := o.Read(ctx); err != nil {
		return err
	}
	o.hooks.AfterSet(ctx)
	return nil
}

// Pause stops or resumes a sale on every gateway.
func (o *Overrides) Pause(ctx context.Context, sale string, paused bool, actor string) error {
	value, _ := json.Marshal(paused)
	return o.Set(ctx, Override{Setting: PauseOf(sale), Value: value, Actor: actor})
}

// InForce lists the overrides in force, oldest first.
func (o *Overrides) InForce() []Override {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.SortedFunc(maps.Values(o.inForce), func(a, b Override) int { return cmp.Compare(a.Seq, b.Seq) })
}

// History returns the changes after a sequence number, in order.
func (o *Overrides) History(ctx context.Context, after int64, limit int) ([]Override, error) {
	return o.ledger.Overrides(ctx, after, limit)
}

// OnChange sets the one function that is called, outside every lock, after new overrides have been read.
// Calls may overlap and come out of order, so the function must ask InForce for the current values.
func (o *Overrides) OnChange(f func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.onChange = f
}

// Loaded reports whether the overrides have been read since the gateway started. Until then, any value of the file may be overridden.
func (o *Overrides) Loaded() bool { return o.readAt.Load() > 0 }

// ReadAt is a time on the ledger's clock. Every change that was made before it is in force here.
func (o *Overrides) ReadAt() time.Time { return time.UnixMilli(o.readAt.Load()) }

// Freeze puts a whole history in force and treats it as final. It is for a preview, which has no ledger to read.
func (o *Overrides) Freeze(history []Override) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stage(history)
	o.applyPending()
	o.readAt.Store(time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC).UnixMilli())
}

// Read brings the copy up to date with the ledger. It puts nothing in force until it has read to the end,
// so a value that was replaced long ago is never applied.
func (o *Overrides) Read(ctx context.Context) error {
	began := o.hooks.Now()
	for {
		o.mu.Lock()
		last := o.last
		o.mu.Unlock()
		// The last change is read again, because a restored ledger gives its number to another change.
		page, err := o.ledger.Overrides(ctx, max(last.seq-1, 0), overridePage)
		if err != nil {
			return err
		}
		if onChange, done := o.addPage(last, page, began); done {
			if onChange != nil {
				onChange()
			}
			return nil
		}
	}
}

// addPage takes a page that starts at the change last. If new overrides came into force, it returns the function to call.
func (o *Overrides) addPage(last changeID, page []Override, began time.Time) (onChange func(), done bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.last != last: // another reader was quicker
		return nil, false
	case last.seq > 0 && (len(page) == 0 || idOf(page[0]) != last):
		o.log.Error("the ledger has lost overrides, as after a restore or an asynchronous failover; list them, and set again what is missing")
		o.last, o.pending, o.surviving = changeID{}, map[Setting]Override{}, map[changeID]bool{}
		return nil, false
	}
	o.stage(page)
	if len(page) == overridePage {
		return nil, false
	}
	if o.pending != nil {
		o.applyPending()
		onChange = o.onChange
	}
	o.readAt.Store(max(o.readAt.Load(), began.UnixMilli()))
	return onChange, true
}

// stage adds the new changes of a page to pending. It needs the lock.
func (o *Overrides) stage(page []Override) {
	for _, change := range page {
		if change.Seq <= o.last.seq {
			continue
		}
		if o.pending == nil {
			o.pending = maps.Clone(o.inForce)
		}
		o.last = idOf(change)
		if o.surviving != nil {
			o.surviving[o.last] = true
		}
		switch {
		case change.Value == nil:
			delete(o.pending, change.Setting)
		case o.pending[change.Setting].IsRestorePause() && string(change.Value) == "true":
			// An ordinary pause must not replace the pause after a restore, or queued orders would be sent again.
		default:
			o.pending[change.Setting] = change
		}
	}
}

// applyPending needs the lock.
func (o *Overrides) applyPending() {
	var lost []Setting
	if o.surviving != nil {
		for setting, old := range o.inForce {
			if !o.surviving[idOf(old)] {
				lost = append(lost, setting)
			}
		}
	}
	o.inForce, o.pending, o.surviving = o.pending, nil, nil
	o.hooks.Apply(o.inForce, lost)
}
