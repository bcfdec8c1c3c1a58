package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
)

func mentions(t *testing.T, where, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%s does not say %q: %s", where, want, text)
	}
}

func getText(target string) string {
	return "GET " + target + " HTTP/1.1\r\nHost: shop\r\nX-User: ana\r\n\r\n"
}

// refusesSaying checks what the client reads, and the cause in the log.
func (g *runningGateway) refusesSaying(target string, reason refusal.Reason, reply, cause string) {
	g.t.Helper()
	got := rawhttp.Dial(g.t, g.Addr()).Send(getText(target)).ExpectRefusal(reason)
	mentions(g.t, "the reply to "+target, got.Body, reply)
	mentions(g.t, "the log of "+target, fmt.Sprint(g.lineOf(got.Header.Get("X-Request-Id"))["cause"]), cause)
}

func explained(t *testing.T, path, target string) string {
	t.Helper()
	var report strings.Builder
	if err := Explain(t.Context(), path, []byte(getText(target)), &report, Connect(true)); err != nil {
		t.Fatal(err)
	}
	return report.String()
}

func TestATurnWhoseValueChangesSaysSo(t *testing.T) {
	var fresh, changing atomic.Int32
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/fresh" {
			fmt.Fprintf(w, `{"token": %d}`, fresh.Add(1))
		} else {
			fmt.Fprintf(w, `{"token": %d}`, min(2, changing.Add(1)))
		}
	}))
	defer shop.Close()
	path := saleFile(t, shopAt(shop.URL), `  - {match: {path: /always}, upstream: shop, filters: [one_at_a_time: {name: cart, by: "lookup:fresh.token"}]}
  - {match: {path: /once}, upstream: shop, filters: [one_at_a_time: {name: cart, by: "lookup:changing.token"}]}
  - {name: trial, shadow: true, match: {path: /shadow}, upstream: shop, buyer: "lookup:fresh.token", filters: [one_at_a_time: {name: cart, by: buyer}]}
lookups: {fresh: {upstream: shop, get: /fresh}, changing: {upstream: shop, get: /changing}}
`)
	g := runGateway(t, path)

	const cause = "lookup:fresh.token has a new value each time"
	g.refusesSaying("/always", refusal.Unavailable, "config is wrong", cause)
	mentions(t, "explain", explained(t, path, "/always"), cause)
	if g.logs.FilterMessage("a route refuses requests because of its config").Len() != 1 {
		t.Error("the operator was not warned")
	}
	g.refusesSaying("/once", refusal.InProgress, "has just changed", "lookup:changing.token changed while the request waited")

	rawhttp.Dial(t, g.Addr()).Get("/shadow").ReadReply()
	mentions(t, "the shadow's log", fmt.Sprint(g.logs.FilterMessageSnippet("would have refused").All()), "config is wrong")
}

func TestAMissingCartSaysWhichLookupFoundNothing(t *testing.T) {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/carts/empty":
			fmt.Fprint(w, `{"items": []}`)
		case "/carts/expired":
			fmt.Fprint(w, `{"status": 400}`)
		case "/carts/full":
			fmt.Fprint(w, `{"items": [{"sku": "1001"}]}`)
		default:
			http.NotFound(w, r)
		}
	}))
	defer shop.Close()
	path := saleFile(t, shopAt(shop.URL), `  - match: {path: /checkout}
    upstream: shop
    buyer: lookup:me.id
    order: {sale: launch, lines: "lookup:cart", sku: "line:sku", other_items: pass, outcome: http_status}
    filters: [stock]
lookups:
  cart: {upstream: shop, get: "/carts/{id}", params: {id: "query:cart"}, rows: items}
  me: {upstream: shop, get: /me}
`)
	g := runGateway(t, path)
	for _, c := range []struct {
		cart         string
		reason       refusal.Reason
		reply, cause string
	}{
		{"other", refusal.BadRequest, "cart was not found", "lookup cart got 404"},
		{"", refusal.BadRequest, "cart was not found", "lookup cart did not run, because its parameter id has no value in query:cart"},
		{"expired", refusal.BadRequest, "cart was not found", `no rows at "items"`},
		{"empty", refusal.BadRequest, "cart is empty", "lookup cart found no rows"},
		{"full", refusal.NoBuyer, "sign in", "lookup me got 404"},
	} {
		g.refusesSaying("/checkout?cart="+c.cart, c.reason, c.reply, c.cause)
		mentions(t, "explain", explained(t, path, "/checkout?cart="+c.cart), c.cause)
	}
}

func TestALookupThatWaitedBehindOtherTrafficSaysSo(t *testing.T) {
	for name, c := range map[string]struct {
		slots        string
		reason       refusal.Reason
		reply, cause string
	}{
		"in the gateway": {"1", refusal.Busy, "busy", "in line for upstream shop"},
		"in the shop":    {"9", refusal.Unavailable, "try again", "had other requests to answer (1)"},
	} {
		t.Run(name, func(t *testing.T) {
			var arrived atomic.Int32
			end := make(chan struct{})
			shop := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				arrived.Add(1)
				<-end
			}))
			defer shop.Close()
			defer close(end)
			path := saleFile(t, fmt.Sprintf("{servers: [%q], max_in_flight: %s}", shop.URL, c.slots), `  - {match: {path: /me}, upstream: shop, filters: [one_at_a_time: {name: me, by: "lookup:me.id"}]}
  - {upstream: shop}
lookups: {me: {upstream: shop, get: /session, timeout: 200ms}}
`)
			g := runGateway(t, path)
			rawhttp.Dial(t, g.Addr()).Get("/page")
			testenv.Eventually(t, "the page is at the shop", func() bool { return arrived.Load() == 1 })
			g.refusesSaying("/me", c.reason, c.reply, c.cause)
			mentions(t, "explain", explained(t, path, "/me"), `lookup me waits for upstream "shop" behind orders`)
		})
	}
}
