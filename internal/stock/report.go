package stock

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Reporter describes the sales, the ledger and what is wrong with them, for operators. It changes nothing.
type Reporter struct {
	ledger    Ledger
	clock     *ledgerClock
	health    *health
	caches    *itemCaches
	catalog   *catalog
	writer    *writer
	alarms    *fleet.Alarms
	owners    *ownerCheck
	restore   *restoreCheck
	unguarded *unguardedCheck
	unclear   *unclearReplies
}

// SaleReport is a sale as the ledger has it now.
type SaleReport struct {
	Name          string                `json:"name"`
	Paused        bool                  `json:"paused"`
	Retired       bool                  `json:"retired,omitzero"`
	Starts        time.Time             `json:"starts,omitzero"`
	Ends          time.Time             `json:"ends,omitzero"`
	PerBuyer      int                   `json:"per_buyer,omitzero"`
	PerBuyerTotal int                   `json:"per_buyer_total,omitzero"`
	Items         map[string]ItemReport `json:"items"`
	// Now is the time on the ledger's clock, which decides whether the sale is open.
	Now time.Time `json:"now"`
}

// ItemReport splits an item's total into five parts.
type ItemReport struct {
	Name      string `json:"name,omitempty"`
	Total     int    `json:"total"`
	Available int    `json:"available"`
	Held      int    `json:"held"`
	Sold      int    `json:"sold"`
	SetAside  int    `json:"set_aside"`
	Upcoming  int    `json:"upcoming"`
	// PerBuyer is the limit in force: the item's own, or else the sale's.
	PerBuyer int `json:"per_buyer,omitzero"`
	// FileTotal is there when the file's total is not the one in force.
	FileTotal *int `json:"file_total,omitempty"`
}

// Report reads a sale from the ledger.
func (r *Reporter) Report(ctx context.Context, name string) (SaleReport, error) {
	sale, err := r.catalog.sale(name)
	if err != nil {
		return SaleReport{}, err
	}
	items, now, err := r.ledger.Items(ctx, []string{name})
	if err != nil {
		return SaleReport{}, err
	}
	return r.report(sale, items, now), nil
}

// Reports reads all sales from the ledger at once, in the order of their names.
func (r *Reporter) Reports(ctx context.Context) ([]SaleReport, error) {
	file := r.catalog.file()
	names := slices.Sorted(maps.Keys(file.indexOf))
	items, now, err := r.ledger.Items(ctx, names)
	if err != nil {
		return nil, err
	}
	bySale := map[string][]rules.Item{}
	for _, item := range items {
		bySale[item.ID.Sale] = append(bySale[item.ID.Sale], item)
	}
	sales, reports := file.inForce(), make([]SaleReport, len(names))
	for i, name := range names {
		reports[i] = r.report(sales[file.indexOf[name]], bySale[name], now)
	}
	return reports, nil
}

func (r *Reporter) report(sale Sale, items []rules.Item, now time.Time) SaleReport {
	report := SaleReport{Name: sale.Name, Paused: sale.Paused, Retired: sale.Retired, Starts: sale.Starts, Ends: sale.Ends, PerBuyer: sale.PerBuyer, PerBuyerTotal: sale.PerBuyerTotal, Items: map[string]ItemReport{}, Now: now}
	inFile := offersOf(sale)
	for _, item := range items {
		var terms *rules.Terms
		if _, ok := inFile[item.ID]; ok {
			terms = r.caches.get(item.ID).terms.Load()
		}
		if terms == nil && !item.Pinned {
			continue // it left the file before anybody claimed it
		}
		if terms == nil {
			terms = &rules.Terms{}
		}
		parts := ItemReport{Name: inFile[item.ID].Name, Total: item.Total, Held: item.Held, Sold: item.Sold, PerBuyer: terms.PerBuyer}
		parts.Available, parts.SetAside, parts.Upcoming = terms.Split(item.Counts, now)
		report.Items[item.ID.SKU] = parts
	}
	for _, offer := range sale.Items {
		if parts, ok := report.Items[offer.SKU]; ok && !offer.LookedUp && parts.Total != offer.Total {
			parts.FileTotal = new(offer.Total)
			report.Items[offer.SKU] = parts
		}
	}
	return report
}

// CachedItems returns the first items on sale, at most limit, as this gateway last saw them. It answers
// from memory, and leaves out an item that the ledger has not told it of.
func (r *Reporter) CachedItems(limit int) map[rules.ItemID]ItemReport {
	known, now := map[rules.ItemID]ItemReport{}, r.clock.now()
	for _, sale := range r.catalog.file().sales {
		for _, offer := range sale.Items {
			if len(known) == limit {
				return known
			}
			cache := r.caches.get(sale.itemID(offer))
			item := cache.row()
			if terms := cache.terms.Load(); terms != nil && item.Seq > 0 {
				parts := ItemReport{Total: item.Total, Held: item.Held, Sold: item.Sold}
				parts.Available, parts.SetAside, parts.Upcoming = terms.Split(item.Counts, now)
				known[cache.id] = parts
			}
		}
	}
	return known
}

// Status is this gateway's view of the ledger, with the alarms about stock and those that the fleet has raised.
type Status struct {
	Ledger LedgerStatus  `json:"ledger"`
	Alarms []fleet.Alarm `json:"alarms"`
}

// LedgerStatus has counts since this gateway's start.
type LedgerStatus struct {
	ID string `json:"id"`
	Up bool   `json:"up"`
	// Claims is how many claims reached the ledger.
	Claims  int64 `json:"claims"`
	Commits int64 `json:"commits"`
}

// LedgerStatus answers from memory.
func (r *Reporter) LedgerStatus() LedgerStatus {
	s := LedgerStatus{Up: !r.health.down(), Claims: r.writer.claims.Load(), Commits: r.writer.commits.Load()}
	if identity := r.health.identity.Load(); identity != nil {
		s.ID = identity.ID
	}
	return s
}

// Status answers from memory.
func (r *Reporter) Status() Status {
	s := Status{Ledger: r.LedgerStatus()}
	if identity := r.health.identity.Load(); identity != nil {
		for _, risk := range identity.Risks {
			s.Alarms = append(s.Alarms, fleet.Alarm{Kind: "ledger_not_durable", Message: "a crash of the ledger's server could sell units twice, because " + risk})
		}
	}
	if failure := r.health.failure(); failure != nil {
		s.Alarms = append(s.Alarms, fleet.Alarm{Kind: "ledger_down", Message: "orders are refused until the ledger is back: " + failure.text})
	}
	for _, count := range r.caches.unknowns.lastRead() {
		s.Alarms = append(s.Alarms, count.alarm(r.unclear.describe(count.Sale)))
		if sale, _ := r.catalog.sale(count.Sale); count.State == rules.Unknown && sale.MaxUnknown > 0 && count.Holds >= sale.MaxUnknown {
			s.Alarms = append(s.Alarms, fleet.Alarm{Kind: "max_unknown", Sale: count.Sale, Message: fmt.Sprintf(
				"no orders are sent while %d or more are unknown; settle some, or raise max_unknown", sale.MaxUnknown)})
		}
	}
	s.Alarms = append(s.Alarms, r.alarms.Raised()...)
	s.Alarms = append(s.Alarms, r.restore.alarms(r.catalog.file())...)
	if unguarded := r.unguarded.found.Load(); unguarded != nil {
		s.Alarms = append(s.Alarms, unguarded.alarms...)
	}
	s.Alarms = append(s.Alarms, r.owners.alarms(r.catalog.file())...)
	s.Alarms = append(s.Alarms, ignoredTotals(r.catalog.file())...)
	return s
}

func (count UnknownCount) alarm(replies string) fleet.Alarm {
	if count.State == rules.Oversold {
		return fleet.Alarm{Kind: "oversold", Sale: count.Sale, Message: fmt.Sprintf(
			"orders that came back to life after their units were sold again: %d; cancel them at the shop, or add stock", count.Holds)}
	}
	message := fmt.Sprintf("orders that may or may not have reached the shop: %d; their units stay held until they are settled", count.Holds)
	if replies != "" {
		message += "; the unclear replies were: " + replies
	}
	return fleet.Alarm{Kind: "unknown_holds", Sale: count.Sale, Message: message}
}

// ignoredTotals reports the items whose total in the file is not the one in force, unless an operator chose that.
func ignoredTotals(file *fileSales) []fleet.Alarm {
	var alarms []fleet.Alarm
	for _, p := range file.schedule.pages {
		if !p.totalsDiffer.Load() {
			continue
		}
		for i, offer := range p.offers {
			if item := p.caches[i].row(); offer.differsFrom(item) && p.caches[i].totalIsFromFile() {
				alarms = append(alarms, fleet.Alarm{Kind: "total_differs", Sale: p.Sale, SKU: offer.SKU, Message: fmt.Sprintf(
					"the file gives item %q of sale %q a total of %d, but the ledger's %d is in force; a file sets a total only until the item's first hold",
					offer.SKU, p.Sale, offer.Total, item.Total)})
			}
		}
	}
	return alarms
}
