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
	// indexOf and pagesOf give each sale's index and pages. They and the schedule are made by catalog.setFile.
	indexOf  map[string]int
	pagesOf  map[string][]*itemPage
	schedule pageSchedule
	// overridden has the sales with their overrides applied, in the same order.
	overridden atomic.Pointer[[]Sale]
	// totalsOffered is set once the file's totals have been offered to the ledger.
	totalsOffered atomic.Bool
	// cached is set once its items have been read into their caches.
	cached atomic.Bool
	// ownersKnown means that the version before had all of these sales, so no claim need wait for a first check of their owners.
	ownersKnown bool
	// conflictsRead is used only by the sync.
	conflictsRead time.Time

	recording sync.Mutex
	// recorded has the sales as they were when this gateway last wrote their ends to the ledger. It is nil before that.
	recorded []Sale
}

// inForce returns the sales with their overrides applied. The caller must not change them.
func (f *fileSales) inForce() []Sale { return *f.overridden.Load() }

// successor returns the version that follows f at a reload.
func (f *fileSales) successor(sales []Sale) *fileSales {
	isNew := func(s Sale) bool {
		_, had := f.indexOf[s.Name]
		return !had
	}
	return &fileSales{sales: sales, ownersKnown: f.cached.Load() && !slices.ContainsFunc(sales, isNew)}
}

// startOver makes the sync write the file's items to the ledger again, and read them all. Only the sync may call it.
func (f *fileSales) startOver() {
	for _, p := range f.schedule.pages {
		p.current = false
	}
	f.totalsOffered.Store(false)
	f.recording.Lock()
	defer f.recording.Unlock()
	f.recorded = nil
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
	// changed is closed and replaced when the terms of any sale change.
	changed chan struct{}
}

func newCatalog(caches *itemCaches, syncSoon wakeup, log *zap.Logger) *catalog {
	c := &catalog{caches: caches, syncSoon: syncSoon, log: log, suspended: map[string]map[string]bool{}, changed: make(chan struct{})}
	c.setFile(&fileSales{})
	return c
}

// file returns the sales on offer, without their overrides.
func (c *catalog) file() *fileSales { return c.current.Load() }

func (c *catalog) setFile(file *fileSales) {
	file.indexOf, file.pagesOf = map[string]int{}, map[string][]*itemPage{}
	for i := range file.sales {
		sale := &file.sales[i]
		file.indexOf[sale.Name], file.pagesOf[sale.Name] = i, newPages(i, sale, c.caches)
		file.schedule.pages = append(file.schedule.pages, file.pagesOf[sale.Name]...)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setTermsOf(file)
	c.current.Store(file)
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
	file := c.file()
	i, ok := file.indexOf[name]
	if !ok {
		return Sale{}, ErrNoSale
	}
	return file.inForce()[i], nil
}

// nextChange returns a channel that is closed when the terms of any sale change.
func (c *catalog) nextChange() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changed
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
func (c *catalog) setTerms() { c.setTermsOf(c.file()) }

// setTermsOf needs the lock. It leaves alone the items of a sale whose settings are as they were.
func (c *catalog) setTermsOf(file *fileSales) {
	before, sales, changed := file.overridden.Load(), make([]Sale, len(file.sales)), false
	for i := range sales {
		sales[i] = c.overridden(file.sales[i])
		sale := &sales[i]
		if before != nil && sale.hasSettingsOf(&(*before)[i]) {
			continue
		}
		changed = true
		for _, p := range file.pagesOf[sale.Name] {
			for j, cache := range p.caches {
				cache.setTerms(sale.Terms(p.offers[j]))
			}
		}
	}
	file.overridden.Store(&sales)
	if changed {
		close(c.changed)
		c.changed = make(chan struct{})
	}
}

// hasSettingsOf compares what overridden may change.
func (s *Sale) hasSettingsOf(other *Sale) bool {
	return s.Starts.Equal(other.Starts) && s.Ends.Equal(other.Ends) && s.PerBuyer == other.PerBuyer &&
		s.Paused == other.Paused && s.suspended == other.suspended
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
