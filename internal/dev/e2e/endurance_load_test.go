package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	enduranceUnits   = 1_000_000
	enduranceClients = 4
	// leastReloads is how many a round has, however short.
	leastReloads = 30
)

// enduranceFile is different at each reload. Whatever has # in its name or its settings is made anew, and the rest is kept.
// Every order ends released, and ten SKUs take turns: a gateway remembers live holders and past items on purpose.
const enduranceFile = `
ledger: {url: "sqlite:ledger.db"}
buyer: header:X-User-Id
upstreams:
  shop: {servers: ["SHOP"], timeout: 30.#s}
  pages-#: {servers: ["SHOP"], timeout: 30s}
brokers: {events: {url: "REDIS", stream: events, timeout: 30.#s}}
events: {broker: events}
limits:
  kept: {by: buyer, rate: 1#/s, max_keys: 1000}
  shared-#: {by: buyer, rate: 1000/s, shared: true}
  tight-#: {by: all, rate: 1/h}
lookups:
  user-#: {database: "sqlite:ledger.db", sql: "SELECT :id AS id", params: {id: "header:X-User-Id"}, timeout: 10s}
  status-#: {upstream: shop, get: "/status/{order_id}", timeout: 10s}
sales:
  launch:
    per_buyer: 1
    items: {"1001": {total: 1000000}, gone: {total: 0}, extra-DIGIT: {total: 1#}}
    orders: {status: "lookup:status-#.state", unpaid: [new], paid: [paid], closed: [closed], every: 100ms, follow_for: 1s}
routes:
  - name: order-#
    match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", outcome: http_status, order_id: "json:order_id"}
    filters: [limit: kept, stock_check, limit: shared-#, one_at_a_time: {name: turn-#, by: buyer}, stock]
  - name: queued
    match: {method: POST, path: /api/queued}
    upstream: shop
    order: {sale: launch, sku: "json:sku", outcome: http_status, order_id: "json:order_id", queue: {rate: 100#/s}}
    filters: [stock_check, stock]
  - {name: account-#, match: {path: /account}, upstream: pages-#, buyer: "lookup:user-#.id", filters: [limit: shared-#]}
  - {name: tight-#, match: {path: /tight}, upstream: pages-#, filters: [limit: tight-#]}
  - {name: closed-#, match: {path: /closed}, upstream: pages-#, filters: [deny]}
  - {name: rest-#, upstream: pages-#}`

// endurance is a gateway under a steady mixed load, whose file keeps changing.
type endurance struct {
	*gateway
	redis    *testenv.Redis
	shop     string
	reloads  int
	requests atomic.Int64
}

func startEndurance(t *testing.T) *endurance {
	e := &endurance{redis: testenv.StartRedis(t), shop: serve(t, forgetfulShop())}
	e.gateway = startGateway(t, e.file()...)
	e.reachesMode("redis")
	return e
}

func (e *endurance) String() string {
	return fmt.Sprintf("%d requests and %d reloads", e.requests.Load(), e.reloads)
}

func (e *endurance) file() []string {
	fill := strings.NewReplacer("#", fmt.Sprintf("%06d", e.reloads), "DIGIT", fmt.Sprint(e.reloads%10), "SHOP", e.shop, "REDIS", e.redis.URL())
	return []string{patientRedis(e.redis), fill.Replace(enduranceFile)}
}

// forgetfulShop declines some orders and closes the others. It records nothing, so that it can run for long.
func forgetfulShop() http.HandlerFunc {
	var orders atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch {
		case strings.HasPrefix(r.URL.Path, "/status/"):
			fmt.Fprint(w, `{"state":"closed"}`)
		case r.URL.Path == "/download":
			_, _ = w.Write(make([]byte, 200<<10))
		case r.Method == http.MethodGet:
			fmt.Fprint(w, "a page")
		case r.Header.Get("X-Decline") != "":
			no(w, visit{})
		default:
			yes(w, visit{number: int(orders.Add(1))})
		}
	}
}

// errand is a call with the outcomes that it may have.
type errand struct {
	call     call
	outcomes []string
}

// errands are those of one visitor, who is never seen again.
func errands(buyer string) []errand {
	return []errand{
		{get("/page"), []string{"200"}},
		{get("/account").by(buyer), []string{"200"}},
		{get("/download"), []string{"200"}},
		{get("/tight"), []string{"rate_limited", "200"}},
		{get("/closed"), []string{"denied"}},
		{orderJSON(buyer, "{"), []string{"bad_request"}},
		{order(buyer, "gone", 1), []string{"sold_out"}},
		{buy(buyer+"-a").with("X-Decline", "1"), []string{"402"}},
		{buy(buyer + "-b").keyed("once"), []string{won}},
		{buy(buyer + "-c").at("/api/queued"), []string{"202"}},
	}
}

// round runs the load and the reloads, and then waits until every order has been released.
func (e *endurance) round(length time.Duration) {
	var (
		clients sync.WaitGroup
		over    atomic.Bool
	)
	stop := func() { over.Store(true); clients.Wait() }
	defer stop()
	for range enduranceClients {
		clients.Go(func() {
			for !over.Load() && !e.t.Failed() {
				e.visit()
			}
		})
	}
	for began, first := time.Now(), e.reloads; time.Since(began) < length || e.reloads < first+leastReloads; {
		time.Sleep(min(length/leastReloads, 200*time.Millisecond))
		e.reloads++
		e.reloadWith(e.file()...)
		if e.t.Failed() {
			e.t.FailNow()
		}
	}
	stop()
	e.hasCounts("1001", counts{Total: enduranceUnits, Available: enduranceUnits})
}

// visit uses a new connection, and leaves it in the middle of a request.
func (e *endurance) visit() {
	conn, err := dial(e.t, e.addr)
	if err != nil {
		e.t.Error(err)
		return
	}
	defer conn.Close()
	all := errands(fmt.Sprint("visitor-", e.requests.Add(1)))
	for _, errand := range all {
		if r := conn.exchange(e.t, errand.call); !slices.Contains(errand.outcomes, r.outcome()) {
			e.t.Errorf("%q got %s, want %v: %.200s (error: %v)", errand.call, r.outcome(), errand.outcomes, r.body, r.err)
			return
		}
		e.requests.Add(1)
		time.Sleep(8 * time.Millisecond) // the load is modest: this is no benchmark
	}
	fmt.Fprint(conn, "POST /api/orders HTTP/1.1\r\nHost: shop.example\r\nContent-Length: 100\r\n\r\n{")
}
