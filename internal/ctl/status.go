package ctl

import (
	"context"
	"net/http"
	"time"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/queue"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/upstream"
)

type status struct {
	Mode, Version string
	Alarms        []fleet.Alarm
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

// Status shows one gateway's view of itself.
func (s *Session) Status(ctx context.Context) error { return show(ctx, s, get("status"), drawStatus) }

func drawStatus(out *screen, st status) {
	ledger := "none"
	if st.Ledger != nil {
		ledger = map[bool]string{true: "up", false: "DOWN"}[st.Ledger.Up]
	}
	out.table("MODE", "LEDGER", "ALARMS", "VERSION", "CONFIG", "LOADS", "LOADED")
	out.row(st.Mode, ledger, len(st.Alarms), st.Version, st.Config.Path, st.Config.Version, st.Config.LoadedAt)
	out.table("ALARM", "SALE", "ITEM", "MESSAGE")
	for _, a := range st.Alarms {
		out.row(a.Kind, a.Sale, a.SKU, a.Message)
	}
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

// Whoami shows the token's name and role.
func (s *Session) Whoami(ctx context.Context) error {
	return show(ctx, s, get("whoami"), func(out *screen, who struct{ Name, Role string }) {
		out.table("NAME", "ROLE")
		out.row(who.Name, who.Role)
	})
}

// Gateways shows the fleet.
func (s *Session) Gateways(ctx context.Context) error {
	type gateway struct {
		ID, Host, Version, Mode string
		StartedAt               time.Time `json:"started_at"`
		SeenAt                  time.Time `json:"seen_at"`
		This                    bool
	}
	return show(ctx, s, get("gateways"), func(out *screen, l struct{ Gateways []gateway }) {
		out.table("GATEWAY", "HOST", "MODE", "VERSION", "STARTED", "SEEN", "THIS")
		for _, g := range l.Gateways {
			out.row(g.ID, g.Host, g.Mode, g.Version, g.StartedAt, g.SeenAt, g.This)
		}
	})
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
