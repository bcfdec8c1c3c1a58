package e2e

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestTheShopGetsTheRequestAsItWasSent(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	g := startGateway(t, shop.upstream(), passEverything)
	for _, target := range []string{"/a%2Fb//c?x=%2B", "/a/../b/./c;d=1?", "//twice?a=1&a=2&b"} {
		g.send(get(target)).passes()
		equal(t, "the target", shop.last().target, target)
	}

	g.send(get("/").with("X-Forwarded-For", "203.0.113.1").with("X-Forwarded-Proto", "https").with("Stockgate-Hold", "forged").
		with("Connection", "X-Hop").with("X-Hop", "1").with("X-Kept", "1")).passes()
	v := shop.last()
	equal(t, "the host", v.host, "shop.example")
	for name, want := range map[string]string{
		"X-Forwarded-For": "127.0.0.1", "X-Forwarded-Proto": "http", "X-Kept": "1",
		"Stockgate-Hold": "", "X-Hop": "", "User-Agent": "", "Content-Type": "",
	} {
		equal(t, name, strings.Join(v.header.Values(name), ", "), want)
	}
}

func TestBigCookiesPassBothWays(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(1), orderRoutes)
	sent := `j={"a":1}; q="quoted"; big=` + strings.Repeat("c", 16<<10)
	set := []string{"a=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT", "big=" + strings.Repeat("s", 16<<10), "a=2; Path=/x"}
	shop.answers(func(w http.ResponseWriter, _ visit) {
		w.Header()["Set-Cookie"] = set
		w.WriteHeader(http.StatusCreated)
	})
	for _, c := range []call{get("/page"), buy("ana")} {
		r := g.send(c.with("Cookie", sent)).passes()
		r.expect(fmt.Sprint(r.header.Values("Set-Cookie")) == fmt.Sprint(set), "the shop's three cookies")
		r.expect(shop.last().header.Get("Cookie") == sent, "the cookies intact at the shop")
	}
}

func TestNoSpellingOfAGuardedPathGetsPastTheGuard(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(1), orderRoutes)
	g.send(buy("ana").at("//API/orders/")).wins()
	equal(t, "the target at the shop", shop.last().target, "//API/orders/")

	for _, target := range []string{
		"//API/orders/", "/api/%6frders", "/api/orders;jsessionid=1", "/x/../api/orders", "/api/./orders?x=1",
		"/api%2Forders", "/x/%2e%2e/api/orders", "http://shop.example/api/orders",
	} {
		g.send(buy("bo").at(target)).isRefused("sold_out")
	}
	overridden := buy("bo").with("X-HTTP-Method-Override", "POST")
	overridden.method = "PUT"
	g.send(overridden).isRefused("sold_out")
	shop.saw(1)
	g.send(buy("bo").at("/api/orders-archive")).passes()
}

func TestNoOrderFailsBecauseTheShopClosedAnIdleConnection(t *testing.T) {
	t.Parallel()
	var open atomic.Int64
	server := httptest.NewUnstartedServer(startShop(t))
	server.Config.IdleTimeout = time.Second
	server.Config.ReadHeaderTimeout = waitLimit
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	server.Start()
	t.Cleanup(server.Close)

	g := startGateway(t, upstreamAt(server.URL, "idle_timeout: 1m"), sqliteLedger, buyerByHeader, launch(30), orderRoutes)
	g.answers(buyers("first", 10, 10), tally{won: 10})
	becomes(t, "open connections at the shop", open.Load, 0)
	g.answers(buyers("second", 20, 10), tally{won: 20})
}

func TestADeadServerInThePoolCostsNoOrder(t *testing.T) {
	t.Parallel()
	a, b := startShop(t), startShop(t)
	g := startGateway(t, sqliteLedger, buyerByHeader, launch(40), orderRoutes,
		fmt.Sprintf(`upstreams: {shop: {servers: ["http://%s", %q, %q]}}`, testenv.FreeAddr(t), a.url, b.url))
	g.answers(buyers("buyer", 40, 4), tally{won: 40})
	if na, nb := len(a.visits()), len(b.visits()); na == 0 || nb == 0 || na+nb != 40 {
		t.Errorf("the live servers got %d and %d of 40 orders", na, nb)
	}
}

func TestAnHTTPSShopIsVerified(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	server := httptest.NewUnstartedServer(shop)
	server.Config.ErrorLog = log.New(t.Output(), "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	g := startGateway(t, upstreamAt(server.URL), passEverything)
	g.send(get("/")).isRefused("shop_unreachable")

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	must(t, os.WriteFile(filepath.Join(g.dir, "ca.pem"), authority, 0o600))
	g.restartWith(upstreamAt(server.URL, "tls: {ca_file: ca.pem}"), passEverything)
	g.send(get("/")).passes()
	shop.saw(1)
}

func TestARefusalIsProblemJSONOrAPageForABrowser(t *testing.T) {
	t.Parallel()
	g := startGateway(t, startShop(t).upstream(), `routes: [{match: {path_prefix: /api}, upstream: shop}]`)
	r := g.send(get("/apiary")).isRefused("no_route")
	equal(t, "the type", r.header.Get("Content-Type"), "application/problem+json")
	type problem struct {
		Status int
		Reason string
	}
	var got problem
	must(t, json.Unmarshal([]byte(r.body), &got))
	equal(t, "the problem", got, problem{404, "no_route"})

	r = g.send(get("/<script>").with("Accept", "text/html,*/*;q=0.8")).isRefused("no_route")
	r.expect(strings.HasPrefix(r.header.Get("Content-Type"), "text/html") && !strings.Contains(r.body, "<script>"), "a harmless page")
}
