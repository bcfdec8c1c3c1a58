package chain

import (
	"context"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
	"github.com/stockgate/stockgate/internal/keyring"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/queue/broker"
	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/upstream"
)

// Spec is all that the gateway knows about one filter package, for one version of the config.
// Only Kinds and Build are required.
type Spec struct {
	// Kinds are the names under a route's filters that Build accepts.
	Kinds []config.FilterKind
	// Build makes the filter for one place in a route.
	Build func(f config.Filter, route *config.Route) Step

	// Link is called once every package has made its Spec, and before Build. It may use their filters in a Guard.
	Link func([]Spec)
	// Endpoints answer the paths /_stockgate/SECTION/NAME, by section.
	Endpoints map[string]Endpoint
	// Workers run in the background until their context ends, which happens at each reload. They close what they open.
	Workers []func(context.Context)
	// NeedsSecret means that the filter signs or encrypts with Parts.Ring, which the gateway must then fill.
	NeedsSecret bool
	// Tune applies the settings in force. It is called before the first request, and after each override.
	Tune func(*tuning.Settings)
	// Status adds the filter's figures to the gateway's status.
	Status func(*admin.Status)
	// Alarms returns what is wrong with the filter at the moment.
	Alarms func() []fleet.Alarm
}

// NewSpec makes a Spec at the start and at each reload. A reload can still fail afterwards, so it must not change
// anything that the running config uses. Spec.Tune may do that.
type NewSpec func(*Parts) (Spec, error)

// Endpoint answers a request to the gateway itself. Name is the path after the section.
type Endpoint func(r *request.Request, name string) refusal.Refusal

// Parts is what filters are built from.
type Parts struct {
	Config    *config.Config
	Settings  request.Settings
	Upstreams map[string]*upstream.Pool
	Brokers   map[string]broker.Publisher
	Lookups   *lookup.Set
	Pages     *page.Layout
	Ring      *keyring.Ring
	Counts    *metrics.Counts
	Kept      *Kept
	Log       *zap.Logger

	// Redis, Ledger and Stock are nil when the config does not ask for them.
	Redis  *redisconn.Conn
	Ledger *ledger.Ledger
	Stock  *stock.Service
	// Preview is set only for stockgate explain.
	Preview *stock.Preview

	// AwaitSecrets returns when Ring has every secret of the config, or when the context ends.
	AwaitSecrets func(context.Context)
	// HoldOpen keeps these parts open, after a reload and during a drain, until done is called.
	HoldOpen func() (done func())
}

// Kept carries state from one version of the config to the next, so that a reload refills no bucket and forgets no count.
// A value that a version does not ask for is dropped with the version before.
type Kept struct{ previous, current map[string]any }

// Next returns the store for the next version. A nil store has no values.
func (k *Kept) Next() *Kept {
	next := &Kept{current: map[string]any{}}
	if k != nil {
		next.previous = k.current
	}
	return next
}

// Seal ends the building of a version. It lets go of the version before, which would otherwise stay in memory.
func (k *Kept) Seal() { k.previous = nil }

// Keep returns the value that the version before had under key, or else a new one.
func Keep[T any](k *Kept, key string, create func() *T) *T {
	return Renew(k, key, func(previous *T) *T {
		if previous == nil {
			return create()
		}
		return previous
	})
}

// Renew returns a value that is made from the one that the version before had under key, which may be nil.
func Renew[T any](k *Kept, key string, renew func(previous *T) *T) *T {
	previous, _ := k.previous[key].(*T)
	value := renew(previous)
	k.current[key] = value
	return value
}
