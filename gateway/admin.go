package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/roster"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
	"github.com/stockgate/stockgate/internal/version"
	"github.com/stockgate/stockgate/upstream"
)

// adminGrace is how long admin calls may take to finish, after the buyers' drain is over.
const adminGrace = time.Second

func (g *Gateway) serveAdmin(listener net.Listener, maxConnections int) (stop func()) {
	parts := admin.Parts{Tokens: g.adminTokens, Gateway: adminView{g}, Figures: adminView{g}, Reloader: adminView{g}, Log: g.log}
	parts.Tuning, parts.Fleet, parts.MaxConnections = tuningView{g}, g.roster, maxConnections
	if g.stores.stock != nil {
		parts.Totals = g.stores.stock
		parts.Sales, parts.Holds = g.stores.stock, g.stores.ledger
		parts.Settler = orders.NewSettler(g.stores.stock, g.stores.ledger, func() map[string]*config.Sale { return g.current.Load().config.Sales })
		parts.Journal, parts.Buyers = g.stores.ledger, g.stores.ledger
		parts.Rooms, parts.Reports = g.stores.ledger, g.reports
	}
	server := admin.NewServer(parts)
	if settings := g.certificates.Operators.ServerConfig(); settings != nil {
		listener, server.ErrorLog = tls.NewListener(listener, settings), log.New(adminErrors{g.log}, "", 0)
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			g.log.Error("the admin listener failed; buyers are still served, and a restart brings it back", zap.Error(err))
		}
	}()
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), adminGrace)
		defer cancel()
		_ = server.Shutdown(ctx) // whatever is left is closed next
		_ = server.Close()
	}
}

// adminErrors takes net/http's log. A failed handshake is the client's fault, and every TCP probe makes one.
type adminErrors struct{ log *zap.Logger }

func (a adminErrors) Write(line []byte) (int, error) {
	if message := strings.TrimSpace(string(line)); strings.HasPrefix(message, "http: TLS handshake error") {
		a.log.Debug(message)
	} else {
		a.log.Error(message)
	}
	return len(line), nil
}

func (g *Gateway) adminTokens() []admin.Token {
	settings := g.current.Load().config.Admin
	if settings == nil {
		return nil
	}
	// An admin.token that was left out is empty, which no call can present.
	tokens := []admin.Token{{Name: config.AdminName, Role: admin.RoleAdmin, Secret: settings.Token}}
	for _, t := range settings.Tokens {
		tokens = append(tokens, admin.Token{Name: t.Name, Role: admin.Role(t.Role), Secret: t.Token})
	}
	return tokens
}

// adminView keeps what the admin API needs out of Gateway's public methods.
type adminView struct{ g *Gateway }

func (v adminView) Draining() bool { return v.g.stopping.Load() }

func (v adminView) Reload() (warnings []string, err error) {
	report, err := v.g.Reload()
	return report.Warnings, err
}

func (v adminView) Status() admin.Status {
	p, stores := v.g.current.Load(), v.g.stores
	status := admin.Status{
		Mode:      stores.mode(),
		Forced:    tuningView(v).Settings().DBLock,
		Alarms:    v.g.alarms(),
		Version:   version.String(),
		Upstreams: make(map[string]upstream.Status, len(p.pools)),
	}
	for name, pool := range p.pools {
		status.Upstreams[name] = pool.Status()
	}
	p.specs.addStatus(&status)
	if stores.stock != nil {
		status.Ledger = new(stores.stock.LedgerStatus())
	}
	status.Now, status.Gateways = stores.now().UTC(), v.g.roster.Members()
	status.FleetAlarms = roster.AllAlarms(status.Alarms, status.Gateways)
	status.Config, _ = v.g.configStatus()
	status.Shadow, _ = p.shadowStatus()
	return status
}

func (v adminView) Stats() admin.Stats {
	return admin.Stats{Gateway: v.g.self.ID, Now: time.Now().UTC(), StartedAt: v.g.self.Started.UTC(), Traffic: v.g.traffic(), Fleet: roster.Sum(v.g.roster.Members())}
}

func (v adminView) Counts() *metrics.Counts { return &v.g.stores.counts }

func (v adminView) Items(limit int) map[rules.ItemID]stock.ItemReport {
	if v.g.stores.stock == nil {
		return nil
	}
	return v.g.stores.stock.CachedItems(limit)
}

// shadowStatus has the routes that are or were in shadow, and an alarm for each that leaves stock unguarded.
func (p *snapshot) shadowStatus() (routes map[string]admin.ShadowStatus, alarms []fleet.Alarm) {
	routes = map[string]admin.ShadowStatus{}
	for i, r := range p.config.Routes {
		chain := p.routes[i].chain
		if status := chain.ShadowStatus(); chain.InShadow() || status.Requests > 0 {
			routes[r.Name] = status
		}
		if !chain.InShadow() || !r.TakesHolds() {
			continue
		}
		for _, sale := range r.Order.Sale {
			if !slices.ContainsFunc(alarms, func(a fleet.Alarm) bool { return a.Sale == sale }) {
				alarms = append(alarms, fleet.Alarm{Kind: "shadow", Sale: sale, Message: fmt.Sprintf(
					"route %q is in shadow: every order reaches the shop with no hold, so sale %q can oversell; remove shadow before the sale", r.Name, sale)})
			}
		}
	}
	return routes, alarms
}
