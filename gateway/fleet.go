package gateway

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/alarm"
	"github.com/stockgate/stockgate/internal/fleet/roster"
	"github.com/stockgate/stockgate/internal/report"
	"github.com/stockgate/stockgate/internal/version"
)

func (g *Gateway) newRoster() *roster.Roster {
	parts := roster.Parts{Describe: g.describe, Now: g.stores.now, Log: g.log}
	if g.stores.stock != nil {
		parts.Board, parts.LedgerUp = g.stores.ledger, g.stores.stock.Up
	}
	return roster.New(parts)
}

// describe answers from memory.
func (g *Gateway) describe() roster.Member {
	m := roster.Member{
		ID: g.self.ID, Host: g.self.Host, Version: version.String(), Mode: g.stores.mode(), StartedAt: g.self.Started.UTC(),
		Address: onHost(g.addr, g.self.Host), AdminAddress: onHost(g.adminAddr, g.self.Host),
		Alarms: g.alarms(), Upstreams: map[string]bool{}, Traffic: g.traffic(),
	}
	for name, pool := range g.current.Load().pools {
		m.Upstreams[name] = pool.Healthy()
	}
	return m
}

func (g *Gateway) traffic() roster.Traffic {
	counts, limits := &g.stores.counts, g.current.Load().config.Limits
	return roster.Traffic{Report: counts.Report(), Busiest: counts.Busiest(func(name string) bool { return limits[name] != nil }, time.Now())}
}

// onHost puts the host's name in place of an address that means "all of them".
func onHost(listening, host string) string {
	if address, err := netip.ParseAddrPort(listening); err == nil && address.Addr().IsUnspecified() && host != "" {
		return net.JoinHostPort(host, strconv.Itoa(int(address.Port())))
	}
	return listening
}

// keepReports saves the counts for the sales' reports until stop is called.
func (g *Gateway) keepReports() (stop func()) {
	if g.stores.stock == nil {
		return func() {}
	}
	g.reports = report.NewKeeper(g.self.ID, g.stores.stock.Demand, g.stores.stock, g.stores.ledger, g.log)
	return background(context.Background(), g.reports.Run)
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
	return slices.Concat(ofStock, ofConfig, g.certificates.Alarms(), p.specs.alarms(), ofShadow, g.stores.redisAlarms(), g.roster.Alarms())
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
