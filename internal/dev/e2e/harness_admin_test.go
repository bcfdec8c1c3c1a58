package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
)

const adminToken = "e2e-admin-token-0123456789abcdef"

type status struct {
	Mode   string
	Alarms []struct{ Kind, Message string }
	Ledger struct {
		ID     string
		Up     bool
		Claims int
	}
	Limits map[string]struct{ Keys, Refused, Shadowed int }
}

type counts struct{ Total, Available, Held, Sold int }

type hold struct {
	ID, State, Buyer string
	OrderID          string `json:"order_id"`
	Lines            []line
}

// admin makes a call to the admin API with the token.
func (g *gateway) admin(c call) reply {
	return exchange(g.t, g.adminAddr, c.with("Authorization", "Bearer "+adminToken))
}

func adminGet[T any](g *gateway, target string) (answer T) {
	g.t.Helper()
	must(g.t, json.Unmarshal([]byte(g.admin(get(target)).hasStatus(200).body), &answer))
	return answer
}

func (g *gateway) status() status {
	g.t.Helper()
	return adminGet[status](g, "/api/v1/status")
}

func (g *gateway) reachesMode(mode string) {
	g.t.Helper()
	becomes(g.t, "the mode", func() string { return g.status().Mode }, mode)
}

// counts reads an item of the sale "launch".
func (g *gateway) counts(sku string) counts {
	g.t.Helper()
	return adminGet[struct{ Items map[string]counts }](g, "/api/v1/sales/launch").Items[sku]
}

// hasCounts waits, because a buyer's reply may overtake a slow settlement.
func (g *gateway) hasCounts(sku string, want counts) {
	g.t.Helper()
	becomes(g.t, "the counts of "+sku, func() counts { return g.counts(sku) }, want)
}

// holds reads every page of the holds that a query such as "state=sold" selects.
func (g *gateway) holds(query string) []hold {
	g.t.Helper()
	type page struct {
		Holds []hold
		Next  string
	}
	var all []hold
	for cursor := ""; ; {
		p := adminGet[page](g, "/api/v1/holds?"+query+"&cursor="+url.QueryEscape(cursor))
		all = append(all, p.Holds...)
		if cursor = p.Next; cursor == "" {
			return all
		}
	}
}

// hasHold waits until the buyer's only hold is in the state.
func (g *gateway) hasHold(buyer, state string) {
	g.t.Helper()
	becomes(g.t, "the holds of "+buyer, func() string {
		var states []string
		for _, h := range g.holds("buyer=" + url.QueryEscape(buyer)) {
			states = append(states, h.State)
		}
		return fmt.Sprint(states)
	}, "["+state+"]")
}

// agreesWith checks that each order at the shop came once, under a hold for that buyer and those lines.
func (g *gateway) agreesWith(s *shop) {
	g.t.Helper()
	unused := map[string]hold{}
	for _, h := range g.holds("sale=launch") {
		unused[h.ID] = h
	}
	for _, v := range s.visits() {
		h, ok := unused[v.hold]
		if !ok || h.Buyer != v.buyer || fmt.Sprint(h.Lines) != fmt.Sprint(v.lines) {
			g.t.Fatalf("the shop got %v for %s under hold %q, which is missing, used twice or differs: %+v", v.lines, v.buyer, v.hold, h)
		}
		delete(unused, v.hold)
	}
	for _, h := range unused {
		if h.State == "sold" {
			g.t.Fatalf("hold %+v is sold, but the shop never saw it", h)
		}
	}
}
