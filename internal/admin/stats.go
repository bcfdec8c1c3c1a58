package admin

import (
	"context"
	"net/http"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Figures are what a gateway has counted and seen. Only Gateways reads the ledger.
type Figures interface {
	Stats() Stats
	Counts() *metrics.Counts
	Items(limit int) map[rules.ItemID]stock.ItemReport
	Gateways(ctx context.Context) ([]fleet.Presence, error)
}

// Stats are one gateway's, since its start.
type Stats struct {
	Gateway   string    `json:"gateway"`
	Now       time.Time `json:"now"`
	StartedAt time.Time `json:"started_at"`
	metrics.Report
	// Busiest is recent, and an estimate.
	Busiest []metrics.Client `json:"busiest"`
}

func (a *api) stats(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, a.Figures.Stats())
}

func (a *api) gateways(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := ledgerContext(r)
	defer cancel()
	gateways, err := a.Figures.Gateways(ctx)
	if err != nil {
		return err
	}
	return writeJSON(w, map[string][]fleet.Presence{"gateways": gateways})
}
