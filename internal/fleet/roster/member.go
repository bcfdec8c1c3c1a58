package roster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/metrics"
)

// These bound a member's note, which every gateway reads each second.
const (
	maxAlarms  = 20
	maxMessage = 1000
	maxBusiest = 20
)

// Health sums up a gateway.
type Health string

// The kinds of health.
const (
	OK Health = "ok"
	// Warning means that the gateway has an alarm of its own, and still sells.
	Warning Health = "warning"
	// Failing means that orders do not get through it.
	Failing Health = "failing"
	// Lost means that it fell silent without saying that it stops.
	Lost Health = "lost"
	// Unknown means that there is no recent news of it, perhaps only because the ledger is down.
	Unknown Health = "unknown"
)

// Member is what a gateway tells the fleet about itself. An older version tells nothing after This.
type Member struct {
	ID        string     `json:"id"`
	Host      string     `json:"host"`
	Version   string     `json:"version"`
	Mode      fleet.Mode `json:"mode"`
	StartedAt time.Time  `json:"started_at"`
	SeenAt    time.Time  `json:"seen_at"`
	// This marks the gateway that answered.
	This bool `json:"this"`

	Address      string `json:"address,omitempty"`
	AdminAddress string `json:"admin_address,omitempty"`
	Health       Health `json:"health"`
	// Alarms leaves out those that all gateways share.
	Alarms []fleet.Alarm `json:"alarms"`
	// Upstreams says which are healthy.
	Upstreams map[string]bool `json:"upstreams,omitempty"`
	Traffic   Traffic         `json:"traffic"`
}

// Traffic is what a gateway has counted since its start.
type Traffic struct {
	metrics.Report
	// Busiest is an estimate of the clients that sent the most requests lately.
	Busiest []metrics.Client `json:"busiest"`
}

// summarize cuts the member down to its bounds, and sets its health.
func (m *Member) summarize() {
	own := slices.DeleteFunc(append([]fleet.Alarm{}, m.Alarms...), fleet.Alarm.Shared)
	switch {
	case slices.ContainsFunc(own, stopsOrders), m.lacksUpstream():
		m.Health = Failing
	case len(own) > 0:
		m.Health = Warning
	default:
		m.Health = OK
	}
	// A large catalogue may have an alarm for each item, which must not crowd out the others.
	slices.SortStableFunc(own, func(a, b fleet.Alarm) int { return min(len(a.SKU), 1) - min(len(b.SKU), 1) })
	m.Alarms = own[:min(len(own), maxAlarms)]
	for i, a := range m.Alarms {
		if len(a.Message) > maxMessage {
			m.Alarms[i].Message = strings.ToValidUTF8(a.Message[:maxMessage], "") + "…"
		}
	}
	m.Traffic.Busiest = m.Traffic.Busiest[:min(len(m.Traffic.Busiest), maxBusiest)]
}

func (m *Member) lacksUpstream() bool {
	return slices.Contains(slices.Collect(maps.Values(m.Upstreams)), false)
}

func stopsOrders(a fleet.Alarm) bool {
	return slices.Contains([]string{"ledger_down", "other_ledger", "shop_failing", "orders_declined", "orders_failing"}, a.Kind)
}

// isSilent is false for an older version, whose note expires instead.
func (m *Member) isSilent(now time.Time) bool {
	return m.Address != "" && now.Sub(m.SeenAt) > lostAfter
}

// replaces reports whether m is a later run of the same gateway.
func (m *Member) replaces(other *Member) bool {
	return m.Host == other.Host && m.Address == other.Address && m.StartedAt.After(other.StartedAt)
}

func (m *Member) lostAlarm() fleet.Alarm {
	return fleet.Alarm{Kind: "gateway_lost", Gateway: m.ID, Message: fmt.Sprintf(
		"the gateway at %s has been silent since %s, so it has died or cannot reach the ledger; start it again, or run stockgate ctl gateways forget %s",
		m.Address, m.SeenAt.Format(time.RFC3339), m.ID)}
}

// AllAlarms returns the shared alarms among those given, and then each member's own with its id.
func AllAlarms(seenHere []fleet.Alarm, members []Member) []fleet.Alarm {
	all := slices.DeleteFunc(append([]fleet.Alarm{}, seenHere...), func(a fleet.Alarm) bool { return !a.Shared() })
	for _, m := range members {
		for _, a := range m.Alarms {
			a.Gateway = m.ID
			all = append(all, a)
		}
	}
	return all
}

// Total is the sum of the members' traffic.
type Total struct {
	Gateways int `json:"gateways"`
	Traffic
}

// Sum adds up the members' traffic.
func Sum(members []Member) Total {
	total := Total{Gateways: len(members)}
	var busiest []metrics.Client
	for _, m := range members {
		total.Add(m.Traffic.Report)
		busiest = append(busiest, m.Traffic.Busiest...)
	}
	total.Busiest = metrics.MergeClients(busiest)
	return total
}
