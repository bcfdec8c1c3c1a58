package gateway

import (
	"fmt"
	"slices"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
)

// answersPreflights is false in shadow, where the shop answers everything.
func (r *route) answersPreflights() bool { return r.preflights && !r.chain.InShadow() }

// shadowStatus has the routes that are or were in shadow, and an alarm for each that leaves stock unguarded.
func (p *snapshot) shadowStatus() (routes map[string]admin.ShadowStatus, alarms []fleet.Alarm) {
	routes = map[string]admin.ShadowStatus{}
	for i, r := range p.config.Routes {
		chain := p.routes[i].chain
		if status := chain.ShadowStatus(); chain.InShadow() || status.Requests > 0 {
			routes[r.Name] = status
		}
		if !chain.InShadow() || !r.Has(config.StockFilter) {
			continue
		}
		for _, sale := range r.Order.Sale {
			if !slices.ContainsFunc(alarms, func(a fleet.Alarm) bool { return a.Sale == sale }) {
				alarms = append(alarms, fleet.Alarm{Kind: "shadow", Sale: sale, Message: fmt.Sprintf(
					"route %q is in shadow: every order reaches the shop with no hold, so sale %q can oversell; remove shadow before the sale", r.Name, sale)})
			}
		}
	}
	return routes, alarms
}
