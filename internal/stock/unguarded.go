package stock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// conflictsEvery is how often a running gateway compares its file with what the fleet sells.
	conflictsEvery = 2 * time.Second
	// maxConflictsShown bounds the lines of an error.
	maxConflictsShown = 20
	// endsAtOnce is how many items' ends are recorded by one statement.
	endsAtOnce = 2000
	// endOfTime, in the year 9999, is recorded for a sale with no end.
	endOfTime = 253402300799
)

// unguardedCheck finds items that buyers have units of, but that a file leaves out or leaves without a route.
// A reload, a start and `stockgate check` all use findConflicts for this.
//
// A file that drops an item does not say when the item's sale ends, so gateways record each end in the ledger.
type unguardedCheck struct {
	ledger    Ledger
	clock     *ledgerClock
	health    *health
	catalog   *catalog
	overrides *fleet.Overrides
	// found is nil while the running file guards every item in use.
	found atomic.Pointer[Unguarded]
	ends  portion
}

// ItemInUse is an item with units that are held or sold.
type ItemInUse struct {
	rules.Item
	// OnSale means that its sale has not ended, as the last gateway that had the item in its file recorded.
	OnSale bool
}

// conflict is an item in use that a file does not guard.
type conflict struct {
	item    rules.ItemID
	problem string
	// onSale means that an order for the SKU would oversell it.
	onSale bool
}

// findConflicts takes the file's sales with their overrides applied.
func findConflicts(sales []Sale, inUse []ItemInUse, now time.Time) (conflicts []conflict) {
	byName := map[string]*Sale{}
	for _, item := range inUse {
		byName[item.ID.Sale] = nil
	}
	var concerned []Sale
	for i := range sales {
		if _, ok := byName[sales[i].Name]; ok {
			byName[sales[i].Name], concerned = &sales[i], append(concerned, sales[i])
		}
	}
	offers := offersOf(concerned...)
	for _, item := range inUse {
		sale, units := byName[item.ID.Sale], fmt.Sprintf("it has live holds (%d held, %d sold)", item.Held, item.Sold)
		_, listed := offers[item.ID]
		c := conflict{item: item.ID, onSale: true}
		switch {
		case listed && sale.Unrouted && !sale.Over(now):
			c.problem = "must stay guarded, as " + units + " and no route takes stock from this sale; put the route back, or add retired: true to the sale"
		case !listed && item.OnSale:
			c.problem = "cannot be dropped, as " + units + " and its sale has not ended; put it back, and end the sale or add retired: true to it"
		case !listed && item.Held > 0:
			c.problem, c.onSale = "cannot be dropped, as "+units+"; keep it, in a sale with retired: true, until they are settled", false
		default:
			continue
		}
		c.problem = fmt.Sprintf("sales.%s: item %q %s", item.ID.Sale, item.ID.SKU, c.problem)
		conflicts = append(conflicts, c)
	}
	return conflicts
}

func (u *unguardedCheck) conflictsWith(sales []Sale, inUse []ItemInUse, now time.Time) []conflict {
	return findConflicts(u.catalog.withOverrides(sales), inUse, now)
}

func conflictsError(conflicts []conflict) error {
	var problems []error
	for _, c := range conflicts[:min(len(conflicts), maxConflictsShown)] {
		problems = append(problems, errors.New(c.problem))
	}
	if more := len(conflicts) - len(problems); more > 0 {
		problems = append(problems, fmt.Errorf("sales: the same goes for %d more items", more))
	}
	return errors.Join(problems...)
}

// checkSales is Service.CheckSales.
func (u *unguardedCheck) checkSales(ctx context.Context, sales []Sale) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	guardsLess := u.guardsLess(sales)
	if !guardsLess && !ledgerReady(u.health, u.catalog) {
		return nil
	}
	err := u.overrides.Set(ctx) // an operator may have ended the sale a moment ago, on another gateway
	if err == nil {
		var inUse []ItemInUse
		var now time.Time
		if inUse, now, err = u.ledger.ItemsInUse(ctx, nil); err == nil {
			return conflictsError(u.conflictsWith(sales, inUse, now))
		}
	}
	if !guardsLess {
		return nil
	}
	return fmt.Errorf("sales: an item or its route is dropped, but the ledger cannot say whether it has live holds (%w); reload when the ledger is back", err)
}

// guardsLess reports whether the sales leave an item unguarded that the running file guards.
func (u *unguardedCheck) guardsLess(sales []Sale) bool {
	running := u.catalog.file().sales
	var inUse []ItemInUse
	for id := range offersOf(running...) {
		inUse = append(inUse, ItemInUse{Item: rules.Item{ID: id}, OnSale: true})
	}
	return len(u.conflictsWith(sales, inUse, u.clock.now())) > len(u.conflictsWith(running, inUse, u.clock.now()))
}

// Unguarded is what a running gateway's file does not guard. It is never changed.
type Unguarded struct {
	// SKUs are still on sale in the ledger, so no order for them may reach the shop.
	SKUs   []string
	alarms []fleet.Alarm
}

// read compares the running file with the items that are in use in the ledger.
func (u *unguardedCheck) read(ctx context.Context, file *fileSales) error {
	if time.Since(file.conflictsRead) < conflictsEvery {
		return nil
	}
	sales, guarded := file.inForce(), map[string]int{}
	for i := range sales {
		if sale := &sales[i]; !sale.Unrouted || sale.Over(u.clock.now()) {
			guarded[sale.Name] = len(sale.Items) // the sync has given each of them a row
		}
	}
	inUse, now, err := u.ledger.ItemsInUse(ctx, guarded)
	if err != nil {
		return err
	}
	file.conflictsRead = time.Now()
	var found *Unguarded
	for _, c := range findConflicts(sales, inUse, now) {
		if found == nil {
			found = &Unguarded{}
		}
		if c.onSale {
			found.SKUs = append(found.SKUs, c.item.SKU)
		}
		if n := len(found.alarms); n == 0 || found.alarms[n-1].Sale != c.item.Sale {
			found.alarms = append(found.alarms, fleet.Alarm{Kind: "unguarded", Sale: c.item.Sale,
				Message: "this gateway's file does not guard all that the ledger sells: " + c.problem})
		}
	}
	u.found.Store(found)
	return nil
}

// tryRecordEnds follows a change of overrides. It ignores a failure: the change is in force, and the sync tries again.
func (u *unguardedCheck) tryRecordEnds(ctx context.Context) {
	if file := u.catalog.file(); file.totalsOffered.Load() {
		_ = u.recordEnds(ctx, file)
	}
}

// recordEnds tells the ledger until when each item of the file is on sale, if that has changed.
func (u *unguardedCheck) recordEnds(ctx context.Context, file *fileSales) error {
	file.recording.Lock()
	defer file.recording.Unlock()
	sales := file.inForce()
	var items []OnSale
	for i := range sales {
		sale := &sales[i]
		if file.recorded != nil && onSaleUntil(&file.recorded[i]).Equal(onSaleUntil(sale)) {
			continue
		}
		for _, offer := range sale.Items {
			items = append(items, OnSale{sale.itemID(offer), onSaleUntil(sale)})
		}
	}
	slices.SortFunc(items, func(a, b OnSale) int { return a.ID.Compare(b.ID) }) // so that two gateways cannot deadlock
	err := inPortions(&u.ends, items, endsAtOnce, func(some []OnSale) error {
		ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
		defer cancel()
		if err := u.ledger.RecordOnSale(ctx, some); err != nil {
			return fmt.Errorf("recording when sale %q ends: %w", some[0].ID.Sale, err)
		}
		return nil
	})
	if err != nil {
		file.recorded = nil // some of the ends may have been written
		return err
	}
	file.recorded = sales
	return nil
}

func onSaleUntil(sale *Sale) time.Time {
	switch {
	case sale.Retired:
		return time.Unix(0, 0)
	case sale.Ends.IsZero():
		return time.Unix(endOfTime, 0)
	}
	return sale.Ends
}
