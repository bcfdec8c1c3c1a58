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

// Restock sets an item's total on an operator's word. From then on no file or lookup does.
func (k *Service) Restock(ctx context.Context, id rules.ItemID, total int, actor string) error {
	return k.writer.do(ctx, []*job{{stocking: &rules.SetTotal{Item: id, Total: total, Cause: rules.ByOperator, Actor: actor}}})
}

// RestockFromFile undoes Restock: it sets the total that this gateway's file has. Later files set it too,
// unless the item has had a hold.
func (k *Service) RestockFromFile(ctx context.Context, id rules.ItemID, actor string) error {
	p := k.plan.Load()
	offer, ok := offersOf(p.sales...)[id]
	if !ok {
		return rules.ErrNotStocked
	} else if offer.LookedUp {
		return ErrNoFileTotal
	}
	if err := k.readItems(ctx, p); err != nil { // another gateway may have restocked it a moment ago
		return err
	}
	stocking := &rules.SetTotal{Item: id, Total: offer.Total, Cause: rules.ByFile, Actor: actor, NoHoldUpTo: k.Cache(id).unheldAt()}
	return k.writer.do(ctx, []*job{{stocking: stocking}})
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
func (k *Service) Restocked() []Restocked {
	offers, totals := offersOf(k.plan.Load().sales...), []Restocked{}
	for _, id := range slices.SortedFunc(maps.Keys(offers), rules.ItemID.Compare) {
		if last := k.Cache(id).lastStocking(); last.Cause == rules.ByOperator {
			total := Restocked{Sale: id.Sale, SKU: id.SKU, Total: last.Total, Actor: last.Actor}
			if !offers[id].LookedUp {
				total.File = new(offers[id].Total)
			}
			totals = append(totals, total)
		}
	}
	return totals
}

// totalIsFiles is false for an operator's total, and while the entry that set the total is still to be read.
func (s *ItemCache) totalIsFiles() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.stocked.Cause != rules.ByOperator && s.stocked.Total == s.item.Total
}

func (s *ItemCache) lastStocking() rules.SetTotal {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.stocked
}

func (s *ItemCache) unheldAt() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.everHeld {
		return 0
	}
	return s.tail
}
