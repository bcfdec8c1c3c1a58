package gateway

import (
	"context"
	"slices"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/alarm"
)

func (g *Gateway) roster() fleet.Roster {
	roster := fleet.Roster{Self: g.self, Mode: g.stores.mode, Log: g.log}
	if g.stores.stock != nil {
		roster.Board, roster.LedgerUp = g.stores.ledger, g.stores.stock.Up
	}
	return roster
}

// announce lists this gateway in the fleet until stop is called.
func (g *Gateway) announce() (stop func()) {
	return background(context.Background(), g.roster().Announce)
}

// Gateways implements admin.Figures.
func (v adminView) Gateways(ctx context.Context) ([]fleet.Presence, error) {
	return v.g.roster().List(ctx)
}

// watchAlarms needs the lock of the reloads.
func (g *Gateway) watchAlarms(ctx context.Context, p *snapshot) {
	parts := alarm.Parts{Alarms: g.alarms, Gateway: g.self.Host + "/" + g.addr, Config: p.config.Alarms, Log: g.log}
	if g.stores.stock != nil {
		parts.Board, parts.Ledger = g.stores.ledger, g.stores.stock
	}
	g.reloads.alarms.Configure(ctx, parts)
}

// alarms collects the active alarms of every part, from memory.
func (g *Gateway) alarms() []fleet.Alarm {
	var ofStock []fleet.Alarm
	if g.stores.stock != nil {
		ofStock = g.stores.stock.Status().Alarms
	}
	p := g.current.Load()
	_, ofConfig := g.configStatus()
	_, ofShadow := p.shadowStatus()
	return slices.Concat(ofStock, ofConfig, g.certificates.Alarms(), p.specs.alarms(), ofShadow, g.stores.redisAlarms())
}

func (s *stores) redisAlarms() (alarms []fleet.Alarm) {
	if s.redis == nil {
		return nil
	}
	if s.mode() == fleet.DBLockMode {
		alarms = append(alarms, fleet.Alarm{Kind: "db_lock", Message: "Every claim goes to the ledger; selling is still exact. " + s.redis.Problem()})
	}
	if failing := s.redis.FailingScripts(); failing != "" {
		alarms = append(alarms, fleet.Alarm{Kind: "redis_script_failing", Message: "Selling is still exact, but the gateway does this work without Redis: " + failing})
	}
	return alarms
}
