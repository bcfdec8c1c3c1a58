package stock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// A file must not leave out, or leave without a route, an item that buyers have units of. A reload, a start and a check all
// ask findConflicts. A file that drops an item no longer says when its sale ends, so gateways record that in the ledger.

const (
	// conflictsEvery is how often a running gateway holds its file against what the fleet sells.
	conflictsEvery = 2 * time.Second
	// maxConflictsShown bounds the lines of an error.
	maxConflictsShown = 20
	// endOfTime, in the year 9999, stands for a sale with no end.
	endOfTime = 253402300799
)

// ItemInUse is an item with units that are held or sold.
type ItemInUse struct {
	rules.Item
	// OnSale means that its sale has not ended, as the last gateway that had the item in its file recorded.
	OnSale bool
}

// conflict is an item in use that a file does not provide for.
type conflict struct {
	item    rules.ItemID
	problem string
	// onSale means that an order for the SKU would oversell it.
	onSale bool
}

// findConflicts takes the file's sales with their overrides applied.
func findConflicts(sales []Sale, inUse []ItemInUse, now time.Time) (conflicts []conflict) {
	offers, byName := offersOf(sales...), map[string]*Sale{}
	for i := range sales {
		byName[sales[i].Name] = &sales[i]
	}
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

func (k *Service) conflictsWith(sales []Sale, inUse []ItemInUse, now time.Time) []conflict {
	return findConflicts(k.withOverrides(sales), inUse, now)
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

// CheckSales says why these sales cannot replace those on offer, with a line for each item.
// While the ledger is down it allows any file that guards all that the running one does.
func (k *Service) CheckSales(ctx context.Context, sales []Sale) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	guardsLess := k.guardsLess(sales)
	if !guardsLess && !k.Up() {
		return nil
	}
	err := k.Override(ctx) // an operator may have ended the sale a moment ago, on another gateway
	if err == nil {
		var inUse []ItemInUse
		var now time.Time
		if inUse, now, err = k.ledger.ItemsInUse(ctx); err == nil {
			return conflictsError(k.conflictsWith(sales, inUse, now))
		}
	}
	if !guardsLess {
		return nil
	}
	return fmt.Errorf("sales: an item or its route is dropped, but the ledger cannot say whether it has live holds (%w); reload when the ledger is back", err)
}

func (k *Service) guardsLess(sales []Sale) bool {
	running := k.plan.Load().sales
	var inUse []ItemInUse
	for id := range offersOf(running...) {
		inUse = append(inUse, ItemInUse{Item: rules.Item{ID: id}, OnSale: true})
	}
	return len(k.conflictsWith(sales, inUse, k.Now())) > len(k.conflictsWith(running, inUse, k.Now()))
}

// Unguarded is what a running gateway's file does not provide for. It is never changed.
type Unguarded struct {
	// SKUs are still on sale in the ledger, so no order for them may reach the shop.
	SKUs   []string
	alarms []fleet.Alarm
}

// Unguarded is nil while the file provides for every item in use.
func (k *Service) Unguarded() *Unguarded { return k.unguarded.Load() }

func (k *Service) readUnguarded(ctx context.Context, p *salesVersion) error {
	if time.Since(p.conflictsRead) < conflictsEvery {
		return nil
	}
	inUse, now, err := k.ledger.ItemsInUse(ctx)
	if err != nil {
		return err
	}
	p.conflictsRead = time.Now()
	var found *Unguarded
	for _, c := range k.conflictsWith(p.sales, inUse, now) {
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
	k.unguarded.Store(found)
	return nil
}

// recordEnds tells the ledger until when each item of the file is on sale, if that has changed.
func (k *Service) recordEnds(ctx context.Context, p *salesVersion) error {
	p.recording.Lock()
	defer p.recording.Unlock()
	for _, sale := range k.withOverrides(p.sales) {
		ends := sale.Ends
		if sale.Retired {
			ends = time.Unix(0, 0)
		} else if ends.IsZero() {
			ends = time.Unix(endOfTime, 0)
		}
		if p.recordedEnds[sale.Name].Equal(ends) {
			continue
		}
		for offers := range slices.Chunk(sale.Items, maxBatch) {
			skus := make([]string, len(offers))
			for i, offer := range offers {
				skus[i] = offer.SKU
			}
			writing, cancel := context.WithTimeout(ctx, ledgerTimeout)
			err := k.ledger.RecordOnSale(writing, sale.Name, skus, ends)
			cancel()
			if err != nil {
				return fmt.Errorf("recording when sale %q ends: %w", sale.Name, err)
			}
		}
		if p.recordedEnds == nil {
			p.recordedEnds = map[string]time.Time{}
		}
		p.recordedEnds[sale.Name] = ends
	}
	return nil
}
