package admin

import (
	"net/http"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/roster"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/queue"
	"github.com/stockgate/stockgate/internal/room"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
	"github.com/stockgate/stockgate/upstream"
)

// Gateway is the running gateway. It answers from memory, so also while the ledger is down.
type Gateway interface {
	Status() Status
	Draining() bool
}

// Status is one gateway's view of itself, of what it depends on, and of the fleet.
type Status struct {
	Mode fleet.Mode `json:"mode"`
	// Forced means that an operator has chosen DB-lock mode.
	Forced  bool          `json:"db_lock_forced,omitzero"`
	Alarms  []fleet.Alarm `json:"alarms"`
	Version string        `json:"version"`
	Config  ConfigStatus  `json:"config"`
	// Ledger is nil when there is none.
	Ledger    *stock.LedgerStatus        `json:"ledger,omitempty"`
	Upstreams map[string]upstream.Status `json:"upstreams"`
	Limits    map[string]LimitStatus     `json:"limits"`
	// Queues has the routes that queue. Its figures are the fleet's.
	Queues map[string]queue.Status `json:"queues,omitempty"`
	// Rooms has the waiting rooms. Its figures are the fleet's.
	Rooms map[string]room.Status `json:"rooms,omitempty"`
	// Shadow has the routes that are or were in shadow.
	Shadow map[string]ShadowStatus `json:"shadow,omitempty"`

	// Now is on the ledger's clock.
	Now time.Time `json:"now"`
	// Gateways has the whole fleet, with the gateways that are lost.
	Gateways []roster.Member `json:"gateways"`
	// FleetAlarms has the shared alarms, and those of each gateway.
	FleetAlarms []fleet.Alarm `json:"fleet_alarms"`
}

func (a *api) status(w http.ResponseWriter, _ *http.Request) error {
	status := a.Gateway.Status()
	if status.Alarms == nil {
		status.Alarms = []fleet.Alarm{} // scripts loop over it, so never null
	}
	return writeJSON(w, status)
}

type health struct {
	Status string `json:"status"`
}

// Like readyz, healthz looks at neither Redis nor the ledger. Every gateway shares those, so failing for them
// would take the whole shop offline, and not just its sale.
func (a *api) healthz(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, health{"ok"})
}

func (a *api) readyz(w http.ResponseWriter, _ *http.Request) error {
	if a.Gateway.Draining() {
		return problemf(http.StatusServiceUnavailable, "this gateway is stopping; send buyers to another")
	}
	return writeJSON(w, health{"ready"})
}

// Figures are what a gateway has counted and seen. They come from memory.
type Figures interface {
	Stats() Stats
	Counts() *metrics.Counts
	Items(limit int) map[rules.ItemID]stock.ItemReport
}

// Stats are one gateway's counts since its start.
type Stats struct {
	Gateway   string    `json:"gateway"`
	Now       time.Time `json:"now"`
	StartedAt time.Time `json:"started_at"`
	roster.Traffic
	// Fleet is the sum for the gateways that the status lists.
	Fleet roster.Total `json:"fleet"`
}

func (a *api) stats(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, a.Figures.Stats())
}

// LimitStatus is what a limit has done since the gateway started.
type LimitStatus struct {
	// Keys is the number of buckets in memory.
	Keys    int    `json:"keys"`
	Refused uint64 `json:"refused"`
	// Shadowed counts the requests that shadow let through and the limit would have refused.
	Shadowed uint64 `json:"shadowed"`
}

// ShadowStatus is what a route has seen in shadow.
type ShadowStatus struct {
	Requests uint64 `json:"requests"`
	// WouldRefuse counts, by reason, the requests that only the shadow let through.
	WouldRefuse map[string]uint64 `json:"would_refuse"`
}
