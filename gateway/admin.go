package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/version"
	"github.com/stockgate/stockgate/upstream"
)

// adminGrace is what admin calls get to finish in, once the buyers' drain is over.
const adminGrace = time.Second

func (g *Gateway) serveAdmin(listener net.Listener) (stop func()) {
	parts := admin.Parts{Tokens: g.adminTokens, Gateway: adminView{g}, Figures: adminView{g}, Reloader: adminView{g}, Log: g.log}
	parts.Tuning = tuningView{g}
	if g.stores.keeper != nil {
		parts.Totals = g.stores.keeper
		parts.Sales, parts.Holds = g.stores.keeper, g.stores.ledger
		parts.Settler = orders.NewSettler(g.stores.keeper, g.stores.ledger, func() map[string]*config.Sale { return g.plan.Load().config.Sales })
		parts.Journal, parts.Buyers = g.stores.ledger, g.stores.ledger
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
	settings := g.plan.Load().config.Admin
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
	p, stores := v.g.plan.Load(), v.g.stores
	status := admin.Status{
		Mode:      stores.mode(),
		Alarms:    v.g.alarms(),
		Version:   version.String(),
		Upstreams: make(map[string]upstream.Status, len(p.pools)),
	}
	for name, pool := range p.pools {
		status.Upstreams[name] = pool.Status()
	}
	p.specs.addStatus(&status)
	if stores.keeper != nil {
		status.Ledger = new(stores.keeper.LedgerStatus())
	}
	status.Config, _ = v.g.configStatus()
	status.Shadow, _ = p.shadowStatus()
	return status
}
