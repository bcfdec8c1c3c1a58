// Package admin is the operators' HTTP API, served on a listener of its own. It shows a gateway's status and metrics,
// reads holds and the journal, settles holds, and changes overrides and totals. It also serves the dashboard.
//
// It reaches the gateway, the stock and the ledger only through the small interfaces in Parts.
// Start with calls.go, which lists every call and who may make it. Each resource has a file of its own.
package admin

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/admin/dashboard"
)

const (
	readTimeout  = 10 * time.Second
	writeTimeout = 30 * time.Second
	idleTimeout  = 75 * time.Second
	// ledgerTimeout bounds one read, so that a hung ledger gives a 503 and not silence.
	ledgerTimeout = 5 * time.Second
	maxHeaderSize = 32 << 10
)

// Parts are what the API reads and changes.
type Parts struct {
	// Tokens is asked for each call, so that a reload rotates them.
	Tokens   func() []Token
	Gateway  Gateway
	Figures  Figures
	Fleet    Fleet
	Reloader Reloader
	Tuning   Tuning
	Log      *zap.Logger
	// MaxConnections bounds the open connections, unless it is 0.
	MaxConnections int

	// The rest are nil when the gateway has no ledger.
	Sales   Sales
	Totals  Totals
	Holds   Holds
	Journal Journal
	Buyers  Buyers
	Rooms   Rooms
	Reports Reports
	Settler Settler
}

type api struct{ Parts }

// NewServer returns the admin server, ready to be given a listener.
func NewServer(parts Parts) *http.Server {
	a := &api{parts}
	calls := http.NewServeMux()
	for _, c := range a.calls() {
		calls.Handle(c.method+" "+c.pattern, a.guard(c))
	}
	calls.Handle("GET /{$}", a.answer(dashboardFile))
	calls.Handle("GET /dashboard/{file...}", a.answer(dashboardFile))
	errorLog, _ := zap.NewStdLogAt(parts.Log, zap.ErrorLevel) // fails only for an unknown level
	return &http.Server{
		Handler:        a.dispatch(calls),
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderSize,
		ConnState:      boundConnections(cmp.Or(parts.MaxConnections, math.MaxInt)),
		ErrorLog:       errorLog,
	}
}

// dispatch replaces the mux's plain-text 404 and 405 with problems.
func (a *api) dispatch(calls *http.ServeMux) http.Handler {
	return a.answer(func(w http.ResponseWriter, r *http.Request) error {
		if _, pattern := calls.Handler(r); pattern != "" {
			calls.ServeHTTP(w, r)
			return nil
		}
		if _, err := a.identify(w, r); err != nil {
			return err
		}
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete} {
			if _, pattern := calls.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
				allowed = append(allowed, method)
			}
		}
		if allowed == nil {
			return problemf(http.StatusNotFound, "there is no call %q; start with /api/v1/status, and see docs/reference/admin.md", r.URL.Path)
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		return problemf(http.StatusMethodNotAllowed, "%q does not take %s; use %s", r.URL.Path, r.Method, strings.Join(allowed, " or "))
	})
}

func ledgerContext(r *http.Request) (context.Context, context.CancelFunc) {
	return context.WithTimeout(r.Context(), ledgerTimeout)
}

func dashboardFile(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("file")
	if r.URL.Path == "/" {
		name = dashboard.Index
	}
	if !dashboard.WriteFile(w, name) {
		return problemf(http.StatusNotFound, "the dashboard has no file %.64q; its page is /", name)
	}
	return nil
}
