package stock

import (
	"fmt"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Status is this gateway's view of the ledger.
type Status struct {
	Ledger LedgerStatus  `json:"ledger"`
	Alarms []fleet.Alarm `json:"alarms"`
}

// LedgerStatus counts from this gateway's start.
type LedgerStatus struct {
	ID string `json:"id"`
	Up bool   `json:"up"`
	// Claims is how many claims reached the ledger.
	Claims  int64 `json:"claims"`
	Commits int64 `json:"commits"`
}

// Status answers from memory.
func (k *Service) Status() Status {
	s := Status{Ledger: LedgerStatus{Up: true, Claims: k.writer.claims.Load(), Commits: k.writer.commits.Load()}}
	if identity := k.identity.Load(); identity != nil {
		s.Ledger.ID = identity.ID
		for _, risk := range identity.Risks {
			s.Alarms = append(s.Alarms, fleet.Alarm{Kind: "ledger_not_durable", Message: "a crash of the ledger's server could sell units twice, because " + risk})
		}
	}
	if failure := k.health.failure(); failure != nil {
		s.Ledger.Up = false
		s.Alarms = append(s.Alarms, fleet.Alarm{Kind: "ledger_down", Message: "orders are refused until the ledger is back: " + *failure})
	}
	for _, d := range *k.doubts.Load() {
		s.Alarms = append(s.Alarms, d.alarm())
		if sale, _ := k.Sale(d.Sale); d.State == rules.Unknown && sale.MaxUnknown > 0 && d.Holds >= sale.MaxUnknown {
			s.Alarms = append(s.Alarms, fleet.Alarm{Kind: "max_unknown", Sale: d.Sale, Message: fmt.Sprintf(
				"no orders are sent while %d or more are unknown; settle some, or raise max_unknown", sale.MaxUnknown)})
		}
	}
	s.Alarms = append(s.Alarms, *k.raised.Load()...)
	s.Alarms = append(s.Alarms, k.restoreAlarms(k.plan.Load())...)
	if unguarded := k.Unguarded(); unguarded != nil {
		s.Alarms = append(s.Alarms, unguarded.alarms...)
	}
	s.Alarms = append(s.Alarms, k.rivals(k.plan.Load())...)
	s.Alarms = append(s.Alarms, k.ignoredTotals(k.plan.Load())...)
	return s
}

func (d UnknownCount) alarm() fleet.Alarm {
	if d.State == rules.Oversold {
		return fleet.Alarm{Kind: "oversold", Sale: d.Sale, Message: fmt.Sprintf(
			"orders that came back to life after their units were sold again: %d; cancel them at the shop, or add stock", d.Holds)}
	}
	return fleet.Alarm{Kind: "unknown_holds", Sale: d.Sale, Message: fmt.Sprintf(
		"orders that may or may not have reached the shop: %d; their units stay held until they are settled", d.Holds)}
}

// ignoredTotals reports the items whose total in the file is not the one in force, unless an operator chose that.
func (k *Service) ignoredTotals(p *salesVersion) []fleet.Alarm {
	var alarms []fleet.Alarm
	for _, sale := range p.sales {
		for _, offer := range sale.Items {
			shelf := k.Cache(rules.ItemID{sale.Name, offer.SKU})
			if item, _ := shelf.position(); item.Seq > 0 && !offer.LookedUp && item.Total != offer.Total && shelf.totalIsFiles() {
				alarms = append(alarms, fleet.Alarm{Kind: "total_differs", Sale: sale.Name, SKU: offer.SKU, Message: fmt.Sprintf(
					"the file gives item %q of sale %q a total of %d, but the ledger's %d is in force; a file sets a total only until the item's first hold",
					offer.SKU, sale.Name, offer.Total, item.Total)})
			}
		}
	}
	return alarms
}
