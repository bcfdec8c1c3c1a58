package gateway

import (
	"context"
	"net/netip"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
)

// overrideStore is fleet.Overrides, or fleet.MemoryOverrides on a gateway without a ledger.
type overrideStore interface {
	Set(ctx context.Context, changes ...fleet.Override) error
	Loaded() bool
	InForce() []fleet.Override
	History(ctx context.Context, after int64, limit int) ([]fleet.Override, error)
}

// tuner applies the overrides to the newest snapshot. Whoever takes its lock reads the overrides again,
// so when a reload and an override meet, the later of the two applies both.
type tuner struct {
	mu sync.Mutex
	// newest may be a moment ahead of the one that serves.
	newest   *snapshot
	logged   int64                 // the last override that has been logged
	banned   map[netip.Prefix]bool // the networks whose connections have been closed
	settings atomic.Pointer[tuning.Settings]
	memory   fleet.MemoryOverrides
}

func (g *Gateway) overrideStore() overrideStore {
	if g.stores.stock == nil {
		return &g.tuner.memory
	}
	return g.stores.stock.Overrides
}

// applyOverrides sets every tunable of p to the value in force, now and after each change. Buckets and pools
// are shared with the snapshot before, so call it only once nothing can stop p from being swapped in.
func (g *Gateway) applyOverrides(p *snapshot) {
	g.tuner.mu.Lock()
	defer g.tuner.mu.Unlock()
	if g.stores.stock != nil {
		g.stores.stock.Overrides.OnChange(g.retune)
	}
	g.tuner.newest, g.tuner.logged = p, 0
	g.tune()
}

func (g *Gateway) retune() {
	g.tuner.mu.Lock()
	defer g.tuner.mu.Unlock()
	g.tune()
}

// tune needs the tuner's lock.
func (g *Gateway) tune() {
	p := g.tuner.newest
	unread := !g.overrideStore().Loaded()
	s := tuning.Over(p.config, g.overrideStore().InForce())
	p.specs.tune(s)
	for name, u := range s.Upstreams {
		p.pools[name].SetMaxInFlight(u.MaxInFlight)
	}
	for i, r := range s.Routes {
		// An override that is still unread may have ended the file's shadow, and a sale item must not pass meanwhile.
		guardsSale := r.Order != nil || r.Has(config.DenyFilter)
		p.routes[i].chain.SetShadow(r.Shadow && (!unread || !guardsSale))
	}
	if g.stores.redis != nil {
		g.stores.redis.ForceDBLock(s.DBLock)
	}
	g.tuner.settings.Store(s)
	g.closeBanned(s)
	for _, o := range s.Overrides {
		if o.Seq > g.tuner.logged {
			g.tuner.logged = o.Seq
			logOverride(g.log, s, o)
		}
	}
}

// logOverride leaves clients out: a limit's key may be a session token.
func logOverride(log *zap.Logger, s *tuning.Settings, o fleet.Override) {
	key := o.Key
	if _, isBan := tuning.Banned(o.Setting); isBan {
		key = "deny"
	}
	fields := []zap.Field{zap.String("scope", o.Scope), zap.String("name", o.Name), zap.String("setting", key), zap.String("actor", o.Actor)}
	if s.Idle[o.Setting] {
		log.Warn("an override matches nothing in the file; clear it, or it will apply again when the name is back", fields...)
		return
	}
	if key != "deny" && key != "exempt" {
		fields = append(fields, zap.Reflect("value", o.Value), zap.Reflect("file", s.FileValue(o.Setting)))
	}
	log.Info("an override is in force", fields...)
}

// tuningView keeps what the admin API needs out of Gateway's public methods.
type tuningView struct{ g *Gateway }

func (v tuningView) Settings() *tuning.Settings { return v.g.tuner.settings.Load() }

func (v tuningView) Override(ctx context.Context, changes ...fleet.Override) error {
	err := v.g.overrideStore().Set(ctx, changes...)
	v.g.retune() // the sync may have read the change first, and not have applied it yet
	return err
}

func (v tuningView) History(ctx context.Context, after int64, limit int) ([]fleet.Override, error) {
	return v.g.overrideStore().History(ctx, after, limit)
}

func (v tuningView) KeptIn() admin.KeptIn {
	if v.g.stores.stock == nil {
		return admin.InMemory
	}
	return admin.InLedger
}
