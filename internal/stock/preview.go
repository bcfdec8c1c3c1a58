package stock

import (
	"math"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Preview answers claims as the ledger would, from a copy of its rows, and changes nothing.
type Preview struct {
	// Service has no ledger and is never started: only its caches and its clock may be used.
	Service *Service
	// unread has the items whose total is still to be looked up. They count as plentiful.
	unread  map[rules.ItemID]bool
	holdsOf func(buyer string) []rules.Hold
	// OrderHolds returns the holds that have an order id. Whoever explains a payment must set it.
	OrderHolds func(orderID string) []rules.Hold
}

// NewPreview puts the sales on offer over the ledger's rows and overrides, of which there may be none.
func NewPreview(sales []Sale, rows []rules.Item, overrides []fleet.Override, holdsOf func(buyer string) []rules.Hold) *Preview {
	s := New(nil, nil, zap.NewNop())
	s.catalog.setFile(&fileSales{sales: sales})
	s.Overrides.Freeze(overrides)
	p := &Preview{Service: s, unread: map[rules.ItemID]bool{}, holdsOf: holdsOf}
	inLedger := map[rules.ItemID]rules.Item{}
	for _, row := range rows {
		inLedger[row.ID] = row
	}
	for _, sale := range sales {
		for _, offer := range sale.Items {
			id := sale.itemID(offer)
			item := inLedger[id]
			switch {
			case offer.LookedUp && item.Seq == 0:
				item.Total, p.unread[id] = math.MaxInt32, true
			case !offer.LookedUp && !item.Pinned:
				item.Total = offer.Total
			}
			item.ID, item.Seq = id, max(item.Seq, 1)
			s.Cache(id).learn(item, nil)
		}
	}
	return p
}

// CheckSales is Service.CheckSales for the preview's own sales.
func (p *Preview) CheckSales(inUse []ItemInUse, now time.Time) error {
	return conflictsError(p.Service.unguarded.conflictsWith(p.Service.catalog.file().sales, inUse, now))
}

// Available is the units that a claim could have. Known is false for a total that has not been looked up yet.
func (p *Preview) Available(c *ItemCache) (item rules.Item, available int, known bool) {
	item = c.row()
	return item, c.terms.Load().Available(item.Counts, p.Service.Now()), !p.unread[c.id]
}

// Decide answers a claim. It also says whether the buyer is a holder, whose claims always go on to the ledger.
func (p *Preview) Decide(a Attempt) (outcome rules.Outcome, holder bool) {
	claim := &rules.Claim{HoldID: "preview", Buyer: string(a.Buyer), Key: string(a.Key), Lines: linesOf(a.Wants)}
	batch := &rules.Batch{Terms: map[rules.ItemID]*rules.Terms{}, Claims: []*rules.Claim{claim}}
	snapshot := rules.Snapshot{Now: p.Service.Now(), Holds: p.holdsOf(claim.Buyer)}
	for _, w := range a.Wants {
		item := w.Cache.row()
		snapshot.Items, batch.Terms[item.ID] = append(snapshot.Items, item), w.Cache.terms.Load()
		for i := range snapshot.Holds {
			h := &snapshot.Holds[i]
			holder = holder || h.State.Live() && h.Units(item.ID) > 0
		}
	}
	return rules.Decide(batch, snapshot).Claims[0], holder
}
