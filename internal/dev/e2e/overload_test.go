package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const routesWithCallback = `
routes:
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", quantity: "json:quantity", outcome: http_status}
    filters: [stock]
  - {name: callback, match: {path: /paid}, upstream: shop, priority: true}
  - {name: rest, match: {path_prefix: /}, upstream: shop}`

func paymentCallback(name string) call { return post("/paid", "text/plain", "yes").by(name) }

// loadFigure reads one series of /metrics, named without its prefix.
func (g *gateway) loadFigure(series string) int {
	g.t.Helper()
	_, rest, _ := strings.Cut(g.admin(get("/metrics")).hasStatus(200).body, "\nstockgate_"+series+" ")
	var n int
	_, err := fmt.Sscan(rest, &n)
	must(g.t, err)
	return n
}

func (g *gateway) hasShed(cause string, want int) {
	g.t.Helper()
	becomes(g.t, "requests shed for "+cause, func() int { return g.loadFigure(`shed_total{cause="` + cause + `"}`) }, want)
}

func (g *gateway) waitingForSlots() int { return g.loadFigure(`upstream_waiting{upstream="shop"}`) }

// linesUp begins a call that finds every slot taken.
func (g *gateway) linesUp(c call) (wait func() reply) {
	g.t.Helper()
	before := g.waitingForSlots()
	wait = g.begin(c)
	becomes(g.t, "requests that wait for a slot", g.waitingForSlots, before+1)
	return wait
}

func allPass(waits []func() reply) {
	for _, wait := range waits {
		wait().passes()
	}
}

func visitors(s *shop) string {
	var names []string
	for _, v := range s.visits() {
		names = append(names, v.buyer)
	}
	return strings.Join(names, " ")
}

func TestAFullGatewayShedsPagesButNotOrdersCallbacksOrOperators(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	parts := []string{s.upstream("timeout: 1m"), sqliteLedger, buyerByHeader, launch(5), routesWithCallback}
	g := startGateway(t, append(parts, "server: {max_in_flight: 2}")...)
	resume := s.stallsFrom(1)
	waits := []func() reply{g.begin(get("/a")), g.begin(get("/b"))}
	s.awaits(2)

	spread := map[int]bool{}
	for range 40 {
		r := g.send(get("/c")).isRefused("busy")
		seconds, _ := strconv.Atoi(r.header.Get("Retry-After"))
		r.expect(seconds >= 1 && seconds <= 5, "Retry-After from 1 to 5")
		spread[seconds] = true
	}
	equal(t, "Retry-After varies", len(spread) > 1, true)

	waits = append(waits, g.begin(buy("ana")), g.begin(buy("bo")), g.begin(paymentCallback("one")), g.begin(paymentCallback("two")))
	s.awaits(6)
	g.send(buy("cy")).isRefused("busy")
	g.send(paymentCallback("three")).isRefused("busy")
	g.hasCounts("1001", counts{Total: 5, Available: 3, Held: 2})
	g.hasShed("gateway", 42)

	g.reloadWith(append(parts, "server: {max_in_flight: 3}")...)
	waits = append(waits, g.begin(get("/d")))
	s.awaits(7)
	g.send(get("/e")).isRefused("busy") // those from before the reload still count
	equal(t, "pages in flight", g.loadFigure(`in_flight{kind="ordinary"}`), 3)

	resume()
	allPass(waits)
	g.send(get("/f")).passes()
	equal(t, "pages in flight", g.loadFigure(`in_flight{kind="ordinary"}`), 0)
}

func TestOrdersAndCallbacksTakeTurnsAheadOfPages(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	g := startGateway(t, s.upstream("max_in_flight: 1", "timeout: 1m"), sqliteLedger, buyerByHeader, launch(5), routesWithCallback)
	resume := s.stallsFrom(1)
	waits := []func() reply{g.begin(get("/").by("first"))}
	s.awaits(1)
	for _, c := range []call{
		get("/").by("page1"), get("/").by("page2"), buy("ana"), buy("bo"), buy("cy"), paymentCallback("paid1"), paymentCallback("paid2"),
	} {
		waits = append(waits, g.linesUp(c))
	}
	resume()
	allPass(waits)
	equal(t, "the order at the shop", visitors(s), "first ana paid1 bo paid2 cy page1 page2")
}

func TestAPageWhoseClientHasLeftIsNotSent(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	g := startGateway(t, s.upstream("max_in_flight: 1", "timeout: 1m"), sqliteLedger, buyerByHeader, launch(5), routesWithCallback)
	resume := s.stallsFrom(1)
	first := g.begin(get("/").by("first"))
	s.awaits(1)
	for i, c := range []call{get("/").by("gone"), buy("ana"), paymentCallback("paid")} {
		conn := g.connect()
		fmt.Fprint(conn, c)
		becomes(t, "requests that wait for a slot", g.waitingForSlots, i+1)
		must(t, conn.Close())
	}
	stayed := g.linesUp(get("/").by("stayed"))
	resume()
	allPass([]func() reply{first, stayed})
	equal(t, "the order at the shop", visitors(s), "first ana paid stayed")
	g.hasShed("client_left", 1)
	g.hasCounts("1001", counts{Total: 5, Available: 4, Sold: 1})
}

func TestWhoWouldWaitTooLongIsRefusedAtOnceAndTakesNoHold(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	parts := []string{sqliteLedger, buyerByHeader, routesWithCallback, `sales: {launch: {items: {"1001": {total: 100}, "1002": {total: 0}}}}`}
	g := startGateway(t, append(parts, s.upstream("timeout: 30s"))...)
	s.answers(func(w http.ResponseWriter, v visit) {
		time.Sleep(time.Second) // the shop's pace is the input
		yes(w, v)
	})
	earlier := g.begin(buy("early").keyed("k"))
	g.answers(buyers("pace", 7, 7), tally{won: 7})
	winners := earlier().wins()
	g.reloadWith(append(parts, s.upstream("timeout: 30s", "max_in_flight: 1"))...)

	resume := s.stallsFrom(1)
	waits := []func() reply{g.begin(get("/"))}
	s.awaits(9)
	var waiting int
	for ; ; waiting++ {
		var answered atomic.Bool
		wait := inBackground(func() reply {
			defer answered.Store(true)
			return g.send(buy(fmt.Sprint("late-", waiting)))
		})
		testenv.Eventually(t, "a place in line, or an answer", func() bool { return answered.Load() || g.waitingForSlots() > waiting })
		if answered.Load() {
			wait().isRefused("busy")
			break
		}
		if waits = append(waits, wait); waiting > 30 {
			t.Fatal("more orders wait than the shop could take within the timeout")
		}
	}
	waits = append(waits, g.linesUp(get("/"))) // pages keep their part of the shop
	g.hasShed("upstream", 1)
	equal(t, "holds ever taken", len(g.holds("sale=launch")), 8+waiting)
	g.send(order("loser", "1002", 1)).isRefused("sold_out")
	g.send(buy("early").keyed("k")).replays(winners)
	waits = append(waits, g.linesUp(paymentCallback("paid")))

	resume()
	allPass(waits)
	g.send(buy("after")).wins()
}

func TestStreamsSocketsAndUploadsLeaveTheAllowanceFree(t *testing.T) {
	t.Parallel()
	uploading := make(chan struct{})
	g := startGateway(t, passEverything, "server: {max_in_flight: 1, read_timeout: 1m}", upstreamAt(serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/events":
			w.Header().Set("Content-Type", "text/event-stream")
			_ = http.NewResponseController(w).Flush() // the client waits for it
			<-r.Context().Done()
		case "/live":
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				defer conn.Close()
				fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
				_, _ = io.Copy(io.Discard, conn)
			}
		case "/file":
			close(uploading)
			_, _ = io.Copy(io.Discard, r.Body)
		}
	})))
	for c, want := range map[call]int{get("/events"): 200, get("/live").with("Connection", "Upgrade").with("Upgrade", "websocket"): 101} {
		response, err := g.connect().open(c) //nolint:bodyclose // it stays open, and ends with its connection
		must(t, err)
		equal(t, "the status of "+c.target, response.StatusCode, want)
	}
	fmt.Fprint(g.connect(), "PUT /file HTTP/1.1\r\nHost: shop.example\r\nContent-Length: 1000000\r\n\r\n", strings.Repeat("x", 50_000))
	select {
	case <-uploading:
	case <-time.After(waitLimit):
		t.Fatal("the upload did not reach the shop")
	}
	g.send(get("/")).hasStatus(200)
	equal(t, "open streams", g.loadFigure(`upstream_streams{upstream="shop"}`), 2)
}

func TestAnOrdersLookupGoesAheadOfPages(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	g := startGateway(t, s.upstream("max_in_flight: 1", "timeout: 1m"), sqliteLedger, launch(5), routesWithCallback,
		`lookups: {me: {upstream: shop, get: /me, headers: {X-User-Id: lookup}, timeout: 1m}}`, `buyer: "lookup:me.body"`)
	resume := s.stallsFrom(1)
	waits := []func() reply{g.begin(get("/").by("first"))}
	s.awaits(1)
	for _, c := range []call{get("/").by("page1"), get("/").by("page2"), buy("ana")} {
		waits = append(waits, g.linesUp(c))
	}
	resume()
	allPass(waits)
	equal(t, "the first two at the shop", strings.Join(strings.Fields(visitors(s))[:2], " "), "first lookup")
}
