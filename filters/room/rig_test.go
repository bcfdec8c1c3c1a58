package room_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stockgate/stockgate/gateway"
	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	roomURL    = "/_stockgate/rooms/drop"
	adminToken = "an-admin-token-for-the-tests-of-rooms"
	html       = "Accept: text/html"
)

// setup is what a test changes in the file. The texts are members of YAML mappings, and top is whole lines.
type setup struct{ sale, room, top, ledger string }

const configText = `
listen: 127.0.0.1:0
admin: {listen: "127.0.0.1:0", token: %q}
log: {level: error}
secret: a secret for the tests of rooms
ledger: {url: %q}
trusted_proxies: [127.0.0.1/32]
upstreams: {shop: {servers: [%q]}}
buyer: [header:X-User, cookie:user]
sales:
  launch: {items: {air: {total: 3}}, %s}
rooms:
  drop: {sale: launch, rate: 10000/s, claim_within: 1h, %s}
  lobby: {by: ip}
%s
routes:
  - {name: product, match: {path: /product}, upstream: shop, filters: [room: drop]}
  - {match: {path: /lobby}, upstream: shop, filters: [room: lobby]}
  - name: checkout
    match: {path: /checkout}
    upstream: shop
    order: {sale: launch, sku: form:sku, quantity: form:qty, outcome: http_status, other_items: pass, after_end: pass}
    filters: [room: drop, stock]
  - {upstream: shop}
`

// rig is a shop and a file, on which any number of gateways can run.
type rig struct {
	t    *testing.T
	path string
	// visits counts the requests at the shop, and lookups those that ask who a visitor is.
	visits, lookups, orders atomic.Int64
}

func newRig(t *testing.T, s setup) *rig {
	t.Helper()
	r, dir := &rig{t: t}, t.TempDir()
	shop := httptest.NewServer(http.HandlerFunc(r.serveShop))
	t.Cleanup(shop.Close)
	if s.ledger == "" {
		s.ledger = "sqlite:" + filepath.Join(dir, "ledger.db")
	}
	r.path = filepath.Join(dir, "stockgate.yaml")
	if err := os.WriteFile(r.path, fmt.Appendf(nil, configText, adminToken, s.ledger, shop.URL, s.sale, s.room, s.top), 0o600); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) serveShop(w http.ResponseWriter, req *http.Request) {
	r.visits.Add(1)
	w.Header().Set("Content-Type", "text/html")
	switch {
	case req.URL.Path == "/me":
		r.lookups.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id": %q}`, strings.ToLower(req.FormValue("session")))
	case req.URL.Path == "/checkout" && req.FormValue("card") == "bad":
		http.Error(w, "declined", http.StatusPaymentRequired)
	case req.URL.Path == "/checkout":
		r.orders.Add(1)
		fmt.Fprintf(w, "Thank you for order %s", req.FormValue("note"))
	default:
		http.SetCookie(w, &http.Cookie{Name: "user", Value: "ana"})
		fmt.Fprintf(w, `<h1>The shop's %s</h1><form method="post" action="/checkout"><input type="hidden" name="sku" value="air">`+
			`<input type="hidden" name="qty" value="1"><input id="note" name="note"><button id="buy">Buy</button></form>`, req.URL.Path[1:])
	}
}

// node is one running gateway.
type node struct {
	*gateway.Gateway
	t    *testing.T
	stop func()
}

func (r *rig) start() *node {
	r.t.Helper()
	g, err := gateway.Load(r.path)
	if err != nil {
		r.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- g.Run(ctx) }()
	select {
	case <-g.Ready():
	case err := <-done:
		cancel()
		r.t.Fatal(err)
	}
	n := &node{Gateway: g, t: r.t, stop: sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Errorf("the gateway stopped with an error: %v", err)
		}
	})}
	r.t.Cleanup(n.stop)
	return n
}

// open starts a gateway, and waits until it has read the room.
func (r *rig) open() *node {
	n := r.start()
	n.await("the room is read", func(room admin.RoomAnswer) bool { return room.Round > 0 })
	return n
}

// answer is a reply, with the members of either kind of JSON body.
type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string

	State, Token, Delay string
	Position, Ahead     int64
	WaitSeconds         *int64 `json:"wait_seconds"`
	Items               map[string]struct{ Available, Held int }
	Draw                map[string]any
	RoomURL             string `json:"room_url"`
}

func send(t *testing.T, method, url, body string, headers ...string) *answer {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		req.Header.Add(name, value)
	}
	req.Close = true
	response, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	a := &answer{t: t, status: response.StatusCode, header: response.Header, body: string(text)}
	if strings.Contains(a.header.Get("Content-Type"), "json") && strings.HasPrefix(req.URL.Path, "/_stockgate") || a.status == http.StatusTooManyRequests && json.Valid(text) {
		if err := json.Unmarshal(text, a); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
	}
	return a
}

func (n *node) get(path string, headers ...string) *answer {
	n.t.Helper()
	return send(n.t, "GET", "http://"+n.Addr()+path, "", headers...)
}

func (n *node) post(path string, headers ...string) *answer {
	n.t.Helper()
	return send(n.t, "POST", "http://"+n.Addr()+path, "", headers...)
}

func (n *node) join(headers ...string) *answer { return n.post(roomURL, headers...) }

func (n *node) poll(earlier *answer) *answer { return n.get(roomURL, earlier.shown()) }

// shown is the header that shows the answer's token.
func (a *answer) shown() string { return "Stockgate-Room: " + a.Token }

func (n *node) order(buyer, form string, headers ...string) *answer {
	n.t.Helper()
	return send(n.t, "POST", "http://"+n.Addr()+"/checkout", form, append(headers, "X-User: "+buyer, "Content-Type: application/x-www-form-urlencoded")...)
}

// reaches polls until the visitor is in the state.
func (n *node) reaches(earlier *answer, state string) (latest *answer) {
	n.t.Helper()
	testenv.Eventually(n.t, "the visitor is "+state, func() bool {
		latest = n.poll(earlier)
		return latest.State == state
	})
	return latest
}

func (n *node) admin(method, path, body string) *answer {
	n.t.Helper()
	return send(n.t, method, "http://"+n.AdminAddr()+path, body, "Authorization: Bearer "+adminToken)
}

func (n *node) set(what, patch string) {
	n.t.Helper()
	n.admin("PATCH", "/api/v1/"+what, patch).has(http.StatusOK, "")
}

func (n *node) await(what string, holds func(admin.RoomAnswer) bool) {
	n.t.Helper()
	testenv.Eventually(n.t, what, func() bool {
		var room admin.RoomAnswer
		return json.Unmarshal([]byte(n.admin("GET", "/api/v1/rooms/drop", "").body), &room) == nil && holds(room)
	})
}

func (a *answer) has(status int, text string) *answer {
	a.t.Helper()
	if a.status != status || !strings.Contains(a.body, text) {
		a.t.Fatalf("got %d %s, want %d with %q", a.status, a.body, status, text)
	}
	return a
}

func (a *answer) is(state string) *answer {
	a.t.Helper()
	return a.has(http.StatusOK, `"state":"`+state+`"`)
}

func (a *answer) isRefused(status int, reason string) *answer {
	a.t.Helper()
	if got := a.header.Get("Stockgate-Reason"); got != reason {
		a.t.Fatalf("got the reason %q in %s, want %s", got, a.body, reason)
	}
	return a.has(status, "")
}

func (a *answer) waits() *answer {
	a.t.Helper()
	return a.isRefused(http.StatusTooManyRequests, "waiting")
}
