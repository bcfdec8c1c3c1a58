package ctl

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/roster"
	"github.com/stockgate/stockgate/internal/queue"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/upstream"
)

type status struct {
	Mode, Version string
	Alarms        []fleet.Alarm
	Gateways      []roster.Member
	FleetAlarms   []fleet.Alarm `json:"fleet_alarms"`
	Ledger        *stock.LedgerStatus
	Upstreams     map[string]upstream.Status
	Limits        map[string]admin.LimitStatus
	Queues        map[string]queue.Status
	Shadow        map[string]admin.ShadowStatus
	Config        struct {
		Path     string
		LoadedAt time.Time `json:"loaded_at"`
		Version  int
		Problems []string
	}
}

// Status shows every gateway's health and alarms, and the rest of what the one that answers knows.
func (s *Session) Status(ctx context.Context) error { return show(ctx, s, get("status"), drawStatus) }

func drawStatus(out *screen, st status) {
	ledger := "none"
	if st.Ledger != nil {
		ledger = map[bool]string{true: "up", false: "DOWN"}[st.Ledger.Up]
	}
	out.table("MODE", "LEDGER", "ALARMS", "VERSION", "CONFIG", "LOADS", "LOADED")
	out.row(st.Mode, ledger, len(st.allAlarms()), st.Version, st.Config.Path, st.Config.Version, st.Config.LoadedAt)
	drawFleet(out, st)
	out.table("THE FILE WAS NOT RELOADED")
	for _, problem := range st.Config.Problems {
		out.row(problem)
	}
	out.table("UPSTREAM", "IN_FLIGHT", "MAX", "ADAPTIVE", "WAITING", "SERVER", "HEALTHY", "PROBLEM")
	for name, u := range byName(st.Upstreams) {
		for _, server := range u.Servers {
			out.row(name, u.InFlight, u.MaxInFlight, u.Adaptive, u.Waiting, server.URL, server.Healthy, server.Problem)
		}
	}
	out.table("QUEUE", "DEPTH", "MAX", "OLDEST", "RATE", "BROKER")
	for name, q := range byName(st.Queues) {
		oldest := time.Duration(q.OldestAge) * time.Second
		out.row(name, q.Depth, q.MaxDepth, oldest.String(), q.Rate, q.Broker)
	}
	out.table("LIMIT", "CLIENTS", "REFUSED", "SHADOWED")
	for name, l := range byName(st.Limits) {
		out.row(name, l.Keys, l.Refused, l.Shadowed)
	}
	out.table("SHADOW_ROUTE", "REQUESTS", "WOULD_REFUSE", "AS")
	for name, route := range byName(st.Shadow) {
		if len(route.WouldRefuse) == 0 {
			out.row(name, route.Requests, 0, "")
		}
		for reason, n := range byName(route.WouldRefuse) {
			out.row(name, route.Requests, n, reason)
		}
	}
}

func (st status) allAlarms() []fleet.Alarm {
	if st.Gateways == nil { // an older version speaks only for itself
		return st.Alarms
	}
	return st.FleetAlarms
}

func drawFleet(out *screen, st status) {
	addresses := map[string]string{}
	out.table("GATEWAY", "ADDRESS", "HEALTH", "ALARMS", "MODE", "REQUESTS", "PLACED", "DECLINED", "UNKNOWN", "FAILED", "THIS")
	for _, g := range st.Gateways {
		addresses[g.ID] = cmp.Or(g.Address, g.Host)
		var requests uint64
		for _, n := range g.Traffic.Requests {
			requests += n
		}
		o := g.Traffic.Orders
		out.row(g.ID, addresses[g.ID], g.Health, len(g.Alarms), g.Mode, requests, o.Placed, o.Declined, o.Unknown, o.Failed, g.This)
	}
	out.table("ALARM", "SALE", "ITEM", "MESSAGE")
	for _, a := range st.allAlarms() {
		if len(st.Gateways) > 1 && a.Gateway != "" && !a.Shared() {
			a.Message = "on " + addresses[a.Gateway] + ": " + a.Message
		}
		out.row(a.Kind, a.Sale, a.SKU, a.Message)
	}
}

// Whoami shows the token's name and role.
func (s *Session) Whoami(ctx context.Context) error {
	return show(ctx, s, get("whoami"), func(out *screen, who struct{ Name, Role string }) {
		out.table("NAME", "ROLE")
		out.row(who.Name, who.Role)
	})
}

// Gateways shows the gateways that are running.
func (s *Session) Gateways(ctx context.Context) error {
	return show(ctx, s, get("gateways"), drawGateways)
}

// Forget ends the alarm about a lost gateway.
func (s *Session) Forget(ctx context.Context, id string) error {
	return show(ctx, s, send(http.MethodDelete, nil, "gateways", id), drawGateways)
}

func drawGateways(out *screen, l struct{ Gateways []roster.Member }) {
	out.table("GATEWAY", "HOST", "MODE", "VERSION", "STARTED", "SEEN", "THIS", "ADDRESS", "ADMIN", "HEALTH")
	for _, g := range l.Gateways {
		out.row(g.ID, g.Host, g.Mode, g.Version, g.StartedAt, g.SeenAt, g.This, g.Address, g.AdminAddress, g.Health)
	}
}

// PatchMode forces DB-lock mode on the fleet, or stops forcing it.
func (s *Session) PatchMode(ctx context.Context, patch Patch) error {
	type mode struct {
		Mode   string
		Forced bool `json:"db_lock"`
	}
	return show(ctx, s, send(http.MethodPatch, patch, "mode"), func(out *screen, m mode) {
		out.table("MODE", "FORCED")
		out.row(m.Mode, m.Forced)
	})
}

// Reload has one gateway read its file again.
func (s *Session) Reload(ctx context.Context) error {
	return show(ctx, s, send(http.MethodPost, nil, "reload"), func(out *screen, answer struct{ Warnings []string }) {
		for _, warning := range answer.Warnings {
			out.sayf("%s", warning)
		}
		out.sayf("Reloaded.")
	})
}
