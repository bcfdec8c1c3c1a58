// Package filters holds the checks that stand between a route and the shop.
//
// It knows neither how routes are matched nor how the shop is reached. Start with Filter,
// then Chain; each filter has a file of its own.
package filters

import (
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/captcha"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/lease"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/queue"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/upstream"
)

// Filter is one check of a route. It is built once, and called for many requests at a time.
type Filter interface {
	// Check returns nil to let the request go on. It must not keep r, which is reused.
	Check(r *request.Request) refusal.Refusal
}

// Parts is what a route's filters are built from.
type Parts struct {
	Config *config.Config
	// Stock is nil when the config has no sales.
	Stock *stock.Service
	// Upstream is the route's own.
	Upstream *upstream.Pool
	Limits   *Limits
	Leases   *lease.Table
	Lookups  *lookup.Set
	Captchas map[string]*captcha.Captcha
	Customs  Customs
	// Queue is the route's own, or nil.
	Queue   *queue.Queue
	Tickets *queue.Tickets
	// Counts is nil when nobody is counting.
	Counts *metrics.Counts
	Log    *zap.Logger
}
