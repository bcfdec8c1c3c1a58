package admin

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const token = "correct-horse"

// world is a fake of the gateway and its ledger.
type world struct {
	draining bool
	down     error
	holds    func(ledger.HoldQuery) (ledger.HoldPage, error)
}

func (w *world) Status() Status { return Status{Mode: fleet.DBLockMode, Version: "v1"} }
func (w *world) Draining() bool { return w.draining }

func (w *world) Report(_ context.Context, sale string) (stock.SaleReport, error) {
	if sale != "spring launch" {
		return stock.SaleReport{}, stock.ErrNoSale
	}
	return stock.SaleReport{Name: sale, Items: map[string]stock.ItemReport{"1001": {Total: 5, Available: 3, Sold: 2}}}, w.down
}

func (w *world) Reports(ctx context.Context) ([]stock.SaleReport, error) {
	report, err := w.Report(ctx, "spring launch")
	return []stock.SaleReport{report}, err
}

func (w *world) Override(context.Context, ...fleet.Override) error { return w.down }

func (w *world) Holds(_ context.Context, query ledger.HoldQuery) (ledger.HoldPage, error) {
	if w.holds == nil {
		return ledger.HoldPage{}, w.down
	}
	return w.holds(query)
}

// SearchHolds finds one hold, whose buyer is the text.
func (w *world) SearchHolds(_ context.Context, search ledger.HoldSearch) (ledger.FoundHolds, error) {
	return ledger.FoundHolds{HoldPage: ledger.HoldPage{Holds: []rules.Hold{soldHold("h1", search.Text, "1001")}}, Count: 1}, w.down
}

func (w *world) Hold(_ context.Context, id string) (rules.Hold, error) {
	if w.down == nil && id != "h1" {
		return rules.Hold{}, ledger.ErrNoHold
	}
	return soldHold(id, "ana", "1001"), w.down
}

type client struct {
	t      *testing.T
	server *httptest.Server
}

func (w *world) serve(t *testing.T) client {
	return serve(t, Parts{Gateway: w, Sales: w, Holds: w})
}

func serve(t *testing.T, parts Parts) client {
	parts.Log = zap.NewNop()
	if parts.Tokens == nil {
		parts.Tokens = func() []Token { return []Token{{Name: "admin", Role: RoleAdmin, Secret: token}} }
	}
	server := httptest.NewUnstartedServer(nil)
	server.Config = NewServer(parts)
	server.Start()
	t.Cleanup(server.Close)
	return client{t, server}
}

type reply struct {
	t      *testing.T
	target string
	status int
	header http.Header
	body   string
	broken error
}

func (c client) get(target string) reply { return c.call(http.MethodGet, target, "Bearer "+token) }

func (c client) call(method, target, authorization string) reply {
	c.t.Helper()
	request, err := http.NewRequest(method, c.server.URL+target, nil)
	if err != nil {
		c.t.Fatal(err)
	}
	request.Header.Set("Authorization", authorization)
	response, err := c.server.Client().Do(request)
	if err != nil {
		return reply{t: c.t, target: target, broken: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{c.t, target, response.StatusCode, response.Header, string(body), err}
}

// has compares with the spaces and newlines of indented JSON taken out.
func (r reply) has(fragment string) {
	r.t.Helper()
	if r.status != http.StatusOK || !strings.Contains(strings.Join(strings.Fields(r.body), ""), fragment) {
		r.t.Errorf("%s: got %d %s (%v), want 200 with %s", r.target, r.status, r.body, r.broken, fragment)
	}
}

func (r reply) isProblem(status int, detail string) {
	r.t.Helper()
	var p problem
	err := json.Unmarshal([]byte(r.body), &p)
	if err != nil || r.status != status || p.Status != status || !strings.Contains(p.Detail, detail) ||
		r.header.Get("Content-Type") != "application/problem+json" {
		r.t.Errorf("%s: got %d %s, want a problem %d saying %q", r.target, r.status, r.body, status, detail)
	}
}

func TestEveryCallNeedsTheToken(t *testing.T) {
	c := (&world{}).serve(t)
	for _, target := range []string{"/api/v1/status", "/api/v1/sales/x", "/api/v1/holds", "/api/v1/holds/1", "/api/v1/none", "/healthz/../api/v1/status"} {
		for _, wrong := range []string{"", "Bearer", token, "Basic " + token, "Bearer " + token[1:], "Bearer " + token + "x", "Bearer " + strings.ToUpper(token)} {
			c.call(http.MethodGet, target, wrong).isProblem(http.StatusUnauthorized, "Authorization: Bearer")
		}
	}
	c.call(http.MethodGet, "/api/v1/status", "bearer "+token).has(`"mode":"db_lock","alarms":[],"version":"v1"`)
}

func TestAnEmptyTokenOpensNothing(t *testing.T) {
	empty := func() []Token { return []Token{{Name: "admin", Role: RoleAdmin}} }
	serve(t, Parts{Tokens: empty, Gateway: &world{}}).call(http.MethodGet, "/api/v1/status", "Bearer ").isProblem(http.StatusUnauthorized, "token")
}

func TestWhileTheLedgerIsDown(t *testing.T) {
	c := (&world{down: errors.New("disk on fire")}).serve(t)
	c.call(http.MethodGet, "/healthz", "").has(`"ok"`)
	c.call(http.MethodGet, "/readyz", "").has(`"ready"`)
	c.get("/api/v1/status").has(`"mode"`)
	for _, target := range []string{"/api/v1/sales/spring%20launch", "/api/v1/holds", "/api/v1/holds?format=csv", "/api/v1/holds/1"} {
		c.get(target).isProblem(http.StatusServiceUnavailable, "(disk on fire); check the database")
	}
}

// lateCommit is a ledger that does not confirm a change in time.
type lateCommit struct{ Settler }

func (lateCommit) Settle(context.Context, string, orders.Verdict) (rules.Hold, error) {
	return rules.Hold{}, context.DeadlineExceeded
}

func TestAChangeThatTimedOutMayHaveBeenMade(t *testing.T) {
	got := serve(t, Parts{Settler: lateCommit{}}).call(http.MethodPost, "/api/v1/holds/h1/sell", "Bearer "+token)
	got.isProblem(http.StatusServiceUnavailable, "may or may not have been made")
}

func TestADrainingGatewayIsAliveButNotReady(t *testing.T) {
	c := (&world{draining: true}).serve(t)
	c.call(http.MethodGet, "/healthz", "").has(`"ok"`)
	c.call(http.MethodGet, "/readyz", "").isProblem(http.StatusServiceUnavailable, "stopping")
}

func TestSale(t *testing.T) {
	c := (&world{}).serve(t)
	c.get("/api/v1/sales/spring%20launch").has(`"1001":{"total":5,"available":3,"held":0,"sold":2,"set_aside":0,"upcoming":0}`)
	c.get("/api/v1/sales/autumn").isProblem(http.StatusNotFound, `no sale "autumn"`)
}

func TestWithoutALedgerThereAreNoSalesAndNoHolds(t *testing.T) {
	c := serve(t, Parts{Gateway: &world{}})
	c.get("/api/v1/sales/launch").isProblem(http.StatusNotFound, "no sale")
	c.get("/api/v1/holds").has(`{"holds":[],"next":""}`)
	c.get("/api/v1/holds/search?text=ana").has(`{"holds":[],"next":"","count":0}`)
	c.get("/api/v1/holds/1").isProblem(http.StatusNotFound, "no hold")
}

func TestUnknownCallsAreProblems(t *testing.T) {
	c := (&world{}).serve(t)
	c.get("/api/v2/status").isProblem(http.StatusNotFound, "/api/v1/status")
	got := c.call(http.MethodDelete, "/api/v1/holds/1", "Bearer "+token)
	got.isProblem(http.StatusMethodNotAllowed, "use GET")
	if allow := got.header.Get("Allow"); allow != "GET" {
		t.Errorf("Allow is %q", allow)
	}
}
