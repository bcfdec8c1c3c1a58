package gateway

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/gateway/internal/eventloop"
	"github.com/stockgate/stockgate/gateway/internal/server"
	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

const framingFile = `version: 1
listen: 127.0.0.1:0
ledger: {url: "sqlite:sale.db"}
upstreams: {shop: {servers: ["http://%s"], timeout: 1m}}
buyer: ip
sales: {launch: {items: {"1001": {total: 1000000000}}}}
routes:
  - {match: {path: /denied}, upstream: shop, filters: [deny]}
  - match: {path: /order}
    upstream: shop
    order: {sale: launch, sku: {from: "header:X-Sku", default: "1001"}, outcome: http_status}
    filters: [stock]
  - {match: {path_prefix: /}, upstream: shop}
`

// routed is a request that the gateway handled.
type routed struct {
	message
	refused refusal.Reason
	number  string // which of the shop's replies it got
}

// framingRig is a whole gateway before a strict shop, with a note of every request that it routes.
type framingRig struct {
	// The same gateway listens with the event loop, and as it does on systems that have none.
	loopAddr, portableAddr string
	shop                   *strictShop

	mu     sync.Mutex
	routed []routed
}

func newFramingRig(t testing.TB) *framingRig {
	t.Helper()
	rig := &framingRig{shop: startStrictShop(t)}
	path := filepath.Join(t.TempDir(), "sale.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, framingFile, rig.shop.Addr()), 0o600); err != nil {
		t.Fatal(err)
	}
	g, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	g.log = zap.NewNop()
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- g.Run(ctx) }()
	select {
	case <-g.Ready():
		t.Cleanup(func() {
			stop()
			if err := <-done; err != nil {
				t.Error(err)
			}
		})
		testenv.Eventually(t, "the ledger is ready", g.stores.stock.Up)
	case err := <-done:
		stop()
		t.Fatal(err)
	}
	rig.loopAddr = serve(t, rig.noting(g.handle))
	rig.portableAddr = serveThrough(t, func(port *net.TCPListener) (eventloop.Listener, error) { return eventloop.Portable(port), nil }, rig.noting(g.handle))
	return rig
}

func (rig *framingRig) noting(handle server.Handler) server.Handler {
	return func(ctx *fasthttp.RequestCtx, r *request.Request) refusal.Refusal {
		h := &ctx.Request.Header
		note := routed{message: message{method: string(h.Method()), target: string(h.RequestURI()), authorized: len(h.Peek("Authorization")) > 0}}
		refused := handle(ctx, r)
		if note.number = string(ctx.Response.Header.Peek("X-Number")); refused.IsSet() {
			note.refused = refused.Reason
		}
		rig.mu.Lock()
		defer rig.mu.Unlock()
		rig.routed = append(rig.routed, note)
		return refused
	}
}

// send sends wire to both listeners, and gives what the shop saw through the event loop.
func (rig *framingRig) send(t *testing.T, wire string) []message {
	t.Helper()
	seen, other := rig.sendTo(t, rig.loopAddr, wire), rig.sendTo(t, rig.portableAddr, wire)
	if summarize(seen) != summarize(other) {
		t.Fatalf("%q: the shop saw %+v through the event loop, and %+v without it", wire, seen, other)
	}
	return seen
}

// sendTo writes wire on one connection, checks that gateway and shop agree on what it holds, and gives what the shop saw.
func (rig *framingRig) sendTo(t *testing.T, addr, wire string) []message {
	t.Helper()
	c := rawhttp.Dial(t, addr)
	go func() {
		_, _ = io.WriteString(c, wire) // the gateway need not read it all
		_ = c.Conn.(*net.TCPConn).CloseWrite()
	}()
	if _, err := io.Copy(io.Discard, c.Conn); os.IsTimeout(err) {
		t.Fatalf("%q: the connection was left open", wire)
	}
	rig.mu.Lock()
	handled := rig.routed
	rig.routed = nil
	rig.mu.Unlock()
	seen, err := rig.shop.take()
	if err != nil {
		t.Fatalf("%q: %v", wire, err)
	}

	passed, balancer := 0, goReads(wire)
	for i, ours := range handled {
		if ours.refused == refusal.OutcomeUnknown {
			t.Fatalf("%q: the shop gave no reply to %+v", wire, ours)
		}
		if ours.number == "" || ours.refused != "" {
			continue
		}
		if passed++; passed > len(seen) || ours.number != fmt.Sprint(passed) {
			t.Fatalf("%q: the gateway routed %+v, and the shop saw %+v", wire, handled, seen)
		}
		theirs := seen[passed-1]
		if theirs.method != ours.method || ours.target[0] == '/' && theirs.target != ours.target || ours.authorized && !theirs.authorized {
			t.Fatalf("%q: the gateway routed %+v, and the shop saw %+v", wire, ours, theirs)
		}
		if i < len(balancer) && (balancer[i].method != theirs.method || balancer[i].body != theirs.body) {
			t.Fatalf("%q: net/http reads %+v, and the shop saw %+v", wire, balancer[i], theirs)
		}
		if theirs.body != "" && (theirs.method == "GET" || theirs.method == "HEAD") && !theirs.closes {
			t.Fatalf("%q: a shop that reads no body of a %s would take it for the next request", wire, theirs.method)
		}
	}
	if passed != len(seen) {
		t.Fatalf("%q: the gateway routed %+v, and the shop saw %+v", wire, handled, seen)
	}
	return seen
}

// goReads frames the wire as a balancer in front might, as far as net/http accepts it.
func goReads(wire string) (messages []message) {
	for in := bufio.NewReader(strings.NewReader(wire)); ; {
		r, err := http.ReadRequest(in)
		if err != nil {
			return messages
		}
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return messages
		}
		messages = append(messages, message{method: r.Method, body: string(body)})
	}
}
