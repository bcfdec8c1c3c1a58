package stock

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// ErrNoSale means that the file has no sale of that name.
var ErrNoSale = errors.New("no such sale")

// fileSales is the sales of one version of the file, and how far the sync has got with them.
type fileSales struct {
	sales []Sale
	// totalsOffered is set once the file's totals have been offered to the ledger.
	totalsOffered atomic.Bool
	// cached is set once its items have been read into their caches.
	cached atomic.Bool
	// ownersKnown means that the version before had all of these sales, so no claim need wait for a first check of their owners.
	ownersKnown bool
	// conflictsRead is used only by the sync.
	conflictsRead time.Time

	recording sync.Mutex
	// recordedEnds has, for each sale, the end that this gateway last wrote to the ledger.
	recordedEnds map[string]time.Time
}

// successor returns the version that follows f at a reload.
func (f *fileSales) successor(sales []Sale) *fileSales {
	isNew := func(s Sale) bool {
		return !slices.ContainsFunc(f.sales, func(old Sale) bool { return old.Name == s.Name })
	}
	return &fileSales{sales: sales, ownersKnown: f.cached.Load() && !slices.ContainsFunc(sales, isNew)}
}

// startOver makes the sync write the file's items to the ledger again.
func (f *fileSales) startOver() {
	f.totalsOffered.Store(false)
	f.recording.Lock()
	defer f.recording.Unlock()
	f.recordedEnds = nil
}

// catalog works out the terms of each item, and keeps them in the item's cache. The terms come from the file,
// the overrides, and the suspensions that follow a restore.
type catalog struct {
	caches   *itemCaches
	syncSoon wakeup
	log      *zap.Logger

	// mu orders every change of terms. It is taken after the lock of fleet.Overrides, and before those of the caches.
	mu sync.Mutex
	// current is written under mu, and may be read without it.
	current   atomic.Pointer[fileSales]
	overrides map[fleet.Setting]fleet.Override
	// suspended has the sales that this gateway has seen lose commits, and has not yet paused for the fleet.
	// Each has the set of its SKUs whose loss has been logged.
	suspended map[string]map[string]bool
}

func newCatalog(caches *itemCaches, syncSoon wakeup, log *zap.Logger) *catalog {
	c := &catalog{caches: caches, syncSoon: syncSoon, log: log, suspended: map[string]map[string]bool{}}
	c.current.Store(&fileSales{})
	return c
}

// file returns the sales on offer, without their overrides.
func (c *catalog) file() *fileSales { return c.current.Load() }

func (c *catalog) setFile(file *fileSales) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current.Store(file)
	c.setTerms()
}

// setOverrides also suspends each sale that has lost an override, since that may have been a pause or an end.
func (c *catalog) setOverrides(inForce map[fleet.Setting]fleet.Override, lost []fleet.Setting) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, setting := range lost {
		if setting.Scope == fleet.SaleScope {
			c.suspendLocked(setting.Name)
		}
	}
	c.overrides = inForce
	c.setTerms()
}

// sale returns a sale on offer with its overrides applied, or ErrNoSale.
func (c *catalog) sale(name string) (Sale, error) {
	sales := c.file().sales
	i := slices.IndexFunc(sales, func(s Sale) bool { return s.Name == name })
	if i < 0 {
		return Sale{}, ErrNoSale
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.overridden(sales[i]), nil
}

// withOverrides returns the sales as they would be in force.
func (c *catalog) withOverrides(sales []Sale) []Sale {
	c.mu.Lock()
	defer c.mu.Unlock()
	inForce := make([]Sale, len(sales))
	for i, sale := range sales {
		inForce[i] = c.overridden(sale)
	}
	return inForce
}

// suspend stops the item's sale on this gateway. It reports whether this item is a new reason for that.
func (c *catalog) suspend(item rules.ItemID) (isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.suspendLocked(item.Sale)
	isNew = !c.suspended[item.Sale][item.SKU]
	c.suspended[item.Sale][item.SKU] = true
	return isNew
}

func (c *catalog) suspendLocked(sale string) {
	if c.suspended[sale] == nil {
		c.suspended[sale] = map[string]bool{}
		c.setTerms()
		c.syncSoon.signal()
	}
}

// localSuspensions lists the sales that are suspended on this gateway, and not yet paused for the fleet.
func (c *catalog) localSuspensions() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.suspended))
}

// dropLocalSuspensions is called once a pause in the ledger has taken their place.
func (c *catalog) dropLocalSuspensions(sales []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, sale := range sales {
		delete(c.suspended, sale)
	}
	c.setTerms()
	c.syncSoon.signal()
}

// isSuspended reports whether the sale waits for an operator after a restore.
func (c *catalog) isSuspended(sale string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.isSuspendedLocked(sale)
}

func (c *catalog) isSuspendedLocked(sale string) bool {
	return c.suspended[sale] != nil || c.overrides[fleet.PauseOf(sale)].IsRestorePause()
}

// setTerms needs the lock.
func (c *catalog) setTerms() {
	for _, sale := range c.file().sales {
		sale = c.overridden(sale)
		for _, offer := range sale.Items {
			c.caches.get(sale.itemID(offer)).setTerms(sale.terms(offer))
		}
	}
}

// overridden needs the lock.
func (c *catalog) overridden(sale Sale) Sale {
	settings := fleet.SaleSettings{Paused: sale.Paused, Starts: sale.Starts, Ends: sale.Ends, PerBuyer: sale.PerBuyer}
	for _, key := range fleet.SaleKeys() {
		if o, ok := c.overrides[fleet.Setting{Scope: fleet.SaleScope, Name: sale.Name, Key: key}]; ok {
			if err := settings.Apply(o); err != nil {
				c.log.Error("an override in the ledger cannot be read, and is ignored; set it again",
					zap.String("sale", sale.Name), zap.String("setting", key), zap.Error(err))
			}
		}
	}
	sale.Starts, sale.Ends, sale.PerBuyer = settings.Starts, settings.Ends, settings.PerBuyer
	sale.suspended = c.isSuspendedLocked(sale.Name)
	sale.Paused = settings.Paused || sale.suspended
	return sale
}
