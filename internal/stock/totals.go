package stock

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// ErrNoFileTotal means that the file gives the item a lookup, and no number to go back to.
var ErrNoFileTotal = errors.New("the file looks this total up, and a lookup cannot take it back; send the number that you want")

// Totals sets the totals of items, for operators and for lookups. The sync offers those of the file.
type Totals struct {
	caches  *itemCaches
	catalog *catalog
	writer  *writer
	items   *itemReader
}

// SetLookedUpTotal sets the total of an item that is looked up, unless the item has had a hold.
func (t *Totals) SetLookedUpTotal(ctx context.Context, id rules.ItemID, total int) error {
	return t.writer.setTotals(ctx, rules.SetTotal{Item: id, Total: total, Cause: rules.ByLookup})
}

// Restock sets an item's total for an operator. From then on, no file or lookup sets it.
// If from is set, the item must still have that total.
func (t *Totals) Restock(ctx context.Context, id rules.ItemID, total int, from *int, actor string) error {
	return t.writer.setTotals(ctx, rules.SetTotal{Item: id, Total: total, From: from, Cause: rules.ByOperator, Actor: actor})
}

// RestockFromFile undoes Restock: it sets the total that this gateway's file has. Later files set it too,
// unless the item has had a hold.
func (t *Totals) RestockFromFile(ctx context.Context, id rules.ItemID, from *int, actor string) error {
	file := t.catalog.file()
	offer, ok := offersOf(file.sales...)[id]
	if !ok {
		return rules.ErrNotStocked
	} else if offer.LookedUp {
		return ErrNoFileTotal
	}
	if err := t.items.readItem(ctx, t.caches.get(id)); err != nil { // another gateway may have restocked it a moment ago
		return err
	}
	total := rules.SetTotal{Item: id, Total: offer.Total, From: from, Cause: rules.ByFile, Actor: actor, NoHoldUpTo: t.caches.get(id).noHoldUpTo()}
	return t.writer.setTotals(ctx, total)
}

// Restocked is a total that an operator has set.
type Restocked struct {
	Sale  string `json:"sale"`
	SKU   string `json:"sku"`
	Total int    `json:"total"`
	// File is nil for a total that the file looks up.
	File  *int   `json:"file"`
	Actor string `json:"actor"`
}

// Restocked lists the operators' totals in force, from memory.
func (t *Totals) Restocked() []Restocked {
	totals := []Restocked{}
	for _, p := range t.catalog.file().schedule.pages {
		for i, cache := range p.caches {
			if last := cache.lastSetTotal(); last.Cause == rules.ByOperator {
				total := Restocked{Sale: p.Sale, SKU: cache.id.SKU, Total: last.Total, Actor: last.Actor}
				if !p.offers[i].LookedUp {
					total.File = new(p.offers[i].Total)
				}
				totals = append(totals, total)
			}
		}
	}
	slices.SortStableFunc(totals, func(a, b Restocked) int { return cmp.Compare(a.Sale, b.Sale) })
	return totals
}
