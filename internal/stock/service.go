// Package stock takes holds on a sale's units for one gateway, and keeps that gateway in step with the ledger.
//
// A claim goes through four steps: a check in memory, a pre-deduction, a hold in the ledger, and the settlement.
// The first two may say no. Only the ledger may say yes, by the function rules.Decide.
//
// The package knows no HTTP, SQL or Redis. Start with Service.Claim.
package stock

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// drainTimeout is how long Close waits for settlements. Those left over become unknown.
const drainTimeout = 10 * time.Second

// Service is one gateway's part in keeping the stock.
type Service struct {
	ledger    Ledger
	counters  Prededucter
	log       *zap.Logger
	seed      maphash.Seed
	health    health
	writer    writer
	rivalry   otherLedgers
	overrides overrides

	mu         sync.RWMutex
	shelves    map[rules.ItemID]*ItemCache
	saleDoubts map[string]*unknownCount

	plan       atomic.Pointer[salesVersion]
	identity   atomic.Pointer[Identity]
	doubts     atomic.Pointer[[]UnknownCount]
	raised     atomic.Pointer[[]fleet.Alarm]
	unguarded  atomic.Pointer[Unguarded]
	dispatched dispatchedHolds
	// offset is the ledger's clock less this machine's.
	offset atomic.Int64
	kick   chan struct{}

	stopSync, stopWriter context.CancelFunc
	syncing, writing     sync.WaitGroup
}

// salesVersion is the sales of one version of the file.
type salesVersion struct {
	sales []Sale
	// stocked is set once the file's totals have been offered to the ledger.
	stocked atomic.Bool
	// read is set once its items are on their shelves.
	read atomic.Bool
	// hasBid means that the plan before had every one of these sales, so no claim need wait for a first bid.
	hasBid bool
	// conflictsRead belongs to the sync.
	conflictsRead time.Time

	recording sync.Mutex
	// recordedEnds has, for each sale, the end that this gateway last wrote to the ledger.
	recordedEnds map[string]time.Time
}

// startOver has the sync write the file's items to the ledger again.
func (p *salesVersion) startOver() {
	p.stocked.Store(false)
	p.recording.Lock()
	defer p.recording.Unlock()
	p.recordedEnds = nil
}

// New returns a keeper that touches nothing until Start. Counters is nil for DB-lock mode for good.
func New(ledger Ledger, counters Prededucter, log *zap.Logger) *Service {
	k := &Service{
		ledger: ledger, counters: counters, log: log, seed: maphash.MakeSeed(),
		health: health{log: log}, shelves: map[rules.ItemID]*ItemCache{}, saleDoubts: map[string]*unknownCount{},
		kick: make(chan struct{}, 1), dispatched: dispatchedHolds{seed: maphash.MakeSeed()},
		// The first reading counts as a change, even if it finds nothing.
		overrides: overrides{inForce: map[fleet.Setting]fleet.Override{}, read: map[fleet.Setting]fleet.Override{}, restored: map[string]map[string]bool{}},
	}
	k.plan.Store(&salesVersion{})
	k.doubts.Store(&[]UnknownCount{})
	k.raised.Store(&[]fleet.Alarm{})
	k.writer = writer{
		ledger: ledger, health: &k.health, log: log, learn: k.learn, item: k.Item, checkLocked: k.checkLocked, queue: queue{wake: make(chan struct{}, 1)},
		terms: func(id rules.ItemID) *rules.Terms { return k.Cache(id).terms.Load() },
	}
	return k
}

// Start puts the sales on offer. A ledger that is only away is no error: selling begins when it is back.
func (k *Service) Start(ctx context.Context, sales []Sale) error {
	k.overrides.mu.Lock()
	k.plan.Store(&salesVersion{sales: sales})
	k.setTerms()
	k.overrides.mu.Unlock()

	var writing, syncing context.Context
	writing, k.stopWriter = context.WithCancel(context.WithoutCancel(ctx))
	syncing, k.stopSync = context.WithCancel(context.WithoutCancel(ctx))
	k.writing.Go(func() { k.writer.run(writing) })
	err := k.sync(ctx)
	if errors.Is(err, ErrUnusable) {
		k.Close()
		return err
	}
	k.health.reportRead(err)
	k.syncing.Go(func() { k.keepInSync(syncing) })
	k.syncing.Go(func() { k.keepBidding(syncing) })
	k.syncing.Go(func() { k.keepSweeping(syncing) })
	return nil
}

// Close refuses new claims, and waits for the holds already won to be settled.
func (k *Service) Close() {
	if k.stopSync == nil {
		return
	}
	k.stopSync()
	k.syncing.Wait()
	k.writer.queue.close()
	giveUp := time.AfterFunc(drainTimeout, k.stopWriter)
	k.writing.Wait()
	giveUp.Stop()
	k.stopWriter()
	if open, _ := k.writer.queue.state(); open > 0 {
		k.log.Error("stopped before every order was settled; their holds will become unknown", zap.Int("holds", open))
	}
}

// Cache returns the item's shelf, which is the same for the keeper's whole life.
func (k *Service) Cache(id rules.ItemID) *ItemCache {
	k.mu.RLock()
	s := k.shelves[id]
	k.mu.RUnlock()
	if s != nil {
		return s
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.saleDoubts[id.Sale] == nil {
		k.saleDoubts[id.Sale] = &unknownCount{}
	}
	if k.shelves[id] == nil {
		k.shelves[id] = newItemCache(id, k.seed, k.saleDoubts[id.Sale])
	}
	return k.shelves[id]
}

// Now is the time on the ledger's clock, which every gateway shares.
func (k *Service) Now() time.Time { return time.Now().Add(time.Duration(k.offset.Load())) }

// Move commits moves in as few transactions as it can. After an error, any of them may have been taken.
func (k *Service) Move(ctx context.Context, moves ...rules.Move) ([]rules.MoveResult, error) {
	jobs := make([]*job, len(moves))
	for i := range moves {
		jobs[i] = &job{move: &moves[i]}
	}
	if err := k.writer.do(ctx, jobs); err != nil {
		return nil, err
	}
	results := make([]rules.MoveResult, len(jobs))
	for i, j := range jobs {
		results[i] = j.moving
	}
	return results, nil
}

// SetLookedUpTotal sets the total of an item that is looked up, unless the item has had a hold.
func (k *Service) SetLookedUpTotal(ctx context.Context, id rules.ItemID, total int) error {
	return k.writer.do(ctx, []*job{{stocking: &rules.SetTotal{Item: id, Total: total, Cause: rules.ByLookup}}})
}

// Item is the newest row of the item that this gateway has seen.
func (k *Service) Item(id rules.ItemID) rules.Item {
	item, _ := k.Cache(id).position()
	return item
}

// Up reports whether the ledger is ready for use, with the file's items in it.
func (k *Service) Up() bool { return !k.health.down() && k.plan.Load().stocked.Load() }

// learn feeds memory from this gateway's own commit.
func (k *Service) learn(items []rules.Item, entries []rules.Entry) {
	k.dispatched.note(entries)
	// Entries go first, so that no shelf is sold out before it knows its holders.
	for rest := entries; len(rest) > 0; {
		id, n := rest[0].Item(), 1
		for n < len(rest) && rest[n].Item() == id {
			n++
		}
		k.Cache(id).learn(rules.Item{}, rest[:n])
		rest = rest[n:]
	}
	for _, item := range items {
		k.Cache(item.ID).learn(item, nil)
	}
	for i := range entries {
		if entries[i].After.Free() > entries[i].Before.Free() {
			k.syncSoon() // Redis should hear at once of units that are on sale again
			return
		}
	}
}
