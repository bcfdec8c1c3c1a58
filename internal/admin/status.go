package admin

import (
	"net/http"

	"github.com/stockgate/stockgate/internal/filters"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/queue"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/upstream"
)

// Gateway is the running gateway. It answers from memory, so also while the ledger is down.
type Gateway interface {
	Status() Status
	Draining() bool
}

// Status is one gateway's view of itself and of what it depends on.
type Status struct {
	Mode    fleet.Mode    `json:"mode"`
	Alarms  []fleet.Alarm `json:"alarms"`
	Version string        `json:"version"`
	Config  ConfigStatus  `json:"config"`
	// Ledger is nil when there is none.
	Ledger    *stock.LedgerStatus            `json:"ledger,omitempty"`
	Upstreams map[string]upstream.Status     `json:"upstreams"`
	Limits    map[string]filters.LimitStatus `json:"limits"`
	// Queues has the routes that queue. Its figures are the fleet's.
	Queues map[string]queue.Status `json:"queues,omitempty"`
	// Shadow has the routes that are or were in shadow.
	Shadow map[string]filters.ShadowStatus `json:"shadow,omitempty"`
}

func (a *api) status(w http.ResponseWriter, _ *http.Request) error {
	status := a.Gateway.Status()
	if status.Alarms == nil {
		status.Alarms = []fleet.Alarm{} // scripts loop over it, so never null
	}
	return writeJSON(w, status)
}
