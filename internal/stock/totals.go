package stock

import (
	"context"
	"errors"
	"maps"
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
	syncer  *syncer
}

// SetLookedUpTotal sets the total of an item that is looked up, unless the item has had a hold.
func (t *Totals) SetLookedUpTotal(ctx context.Context, id rules.ItemID, total int) error {
	return t.writer.setTotals(ctx, rules.SetTotal{Item: id, Total: total, Cause: rules.ByLookup})
}

// Restock sets an item's total for an operator. From then on, no file or lookup sets it.
func (t *Totals) Restock(ctx context.Context, id rules.ItemID, total int, actor string) error {
	return t.writer.setTotals(ctx, rules.SetTotal{Item: id, Total: total, Cause: rules.ByOperator, Actor: actor})
}

// RestockFromFile undoes Restock: it sets the total that this gateway's file has. Later files set it too,
// unless the item has had a hold.
func (t *Totals) RestockFromFile(ctx context.Context, id rules.ItemID, actor string) error {
	file := t.catalog.file()
	offer, ok := offersOf(file.sales...)[id]
	if !ok {
		return rules.ErrNotStocked
	} else if offer.LookedUp {
		return ErrNoFileTotal
	}
	if err := t.syncer.readItems(ctx, file); err != nil { // another gateway may have restocked it a moment ago
		return err
	}
	total := rules.SetTotal{Item: id, Total: offer.Total, Cause: rules.ByFile, Actor: actor, NoHoldUpTo: t.caches.get(id).noHoldUpTo()}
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
	offers, totals := offersOf(t.catalog.file().sales...), []Restocked{}
	for _, id := range slices.SortedFunc(maps.Keys(offers), rules.ItemID.Compare) {
		if last := t.caches.get(id).lastSetTotal(); last.Cause == rules.ByOperator {
			total := Restocked{Sale: id.Sale, SKU: id.SKU, Total: last.Total, Actor: last.Actor}
			if !offers[id].LookedUp {
				total.File = new(offers[id].Total)
			}
			totals = append(totals, total)
		}
	}
	return totals
}
