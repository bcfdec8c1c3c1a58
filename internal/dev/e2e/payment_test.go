package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// orderBook is a shop's order statuses: new, unless set.
type orderBook struct {
	statuses sync.Map
	mu       sync.Mutex
	looks    map[string]int
}

func (b *orderBook) serve(t *testing.T) string {
	t.Helper()
	calls := http.NewServeMux()
	calls.HandleFunc("GET /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		b.looks[r.PathValue("id")]++
		b.mu.Unlock()
		status, _ := b.statuses.LoadOrStore(r.PathValue("id"), 0)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"state":%d}`, status)
	})
	calls.HandleFunc("POST /orders/{id}/cancel", func(_ http.ResponseWriter, r *http.Request) {
		b.statuses.CompareAndSwap(r.PathValue("id"), 0, -1)
	})
	return serve(t, calls.ServeHTTP)
}

func (b *orderBook) looksAt(id string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.looks[id]
}

func TestTwoGatewaysFollowOrdersAsOne(t *testing.T) {
	t.Parallel()
	const every = 200 * time.Millisecond
	shop, book := startShop(t), &orderBook{looks: map[string]int{}}
	parts := []string{
		fmt.Sprintf(`upstreams: {shop: {servers: [%q]}, office: {servers: [%q]}}`, shop.url, book.serve(t)),
		fmt.Sprintf(`ledger: {url: %q}`, testenv.StartPostgres(t).NewDatabase(t)), patientRedis(testenv.StartRedis(t)),
		`lookups: {status: {upstream: office, get: "/orders/{order_id}"}}`, buyerByHeader, orderRoutes,
		launch(1, `orders: {status: "lookup:status.state", unpaid: [0], paid: [1], closed: [-1], restock: true, every: `+every.String()+
			`, pay_within: 2s, on_expiry: cancel, cancel: {upstream: office, post: "/orders/{order_id}/cancel"}}`),
	}
	a, b := startGateway(t, parts...), startGateway(t, parts...)
	settle := func(g *gateway, target, body string) reply {
		return g.admin(post("/api/v1/"+target, "application/json", body))
	}

	// The first order is never paid. The second is paid from the start.
	book.statuses.Store("2", 1)
	began := time.Now()
	a.soonWins(buy("ana"))
	a.hasHold("ana", "released")
	looks, took := book.looksAt("1"), time.Since(began)
	if most := int(took/every) + 1; looks > most { // one more at the moment of expiry
		t.Errorf("two gateways asked about one order %d times in %v; one would ask %d times at most", looks, took, most)
	}
	b.soonWins(buy("bo"))
	a.hasHold("bo", "sold")

	book.statuses.Store("1", 1)
	settle(b, "sales/launch/orders/1/paid", "").hasStatus(200)
	settle(a, "sales/launch/orders/1/paid", "").hasStatus(200)
	settle(a, "sales/launch/orders/9/paid", "").hasStatus(404)
	settle(a, "sales/other/orders/1/closed", "").hasStatus(404)
	a.hasHold("ana", "oversold")
	book.statuses.Store("2", -1)
	settle(a, "sales/launch/orders/2/closed", "").hasStatus(200)
	b.hasHold("ana", "sold")
	settle(b, "holds/"+b.holds("buyer=ana")[0].ID+"/release", "").hasStatus(200)
	a.hasCounts("1001", counts{Total: 1, Available: 1})

	settlesByHand(t, a, shop)
}

func settlesByHand(t *testing.T, g *gateway, shop *shop) {
	t.Helper()
	settle := func(target, body string) reply {
		return g.admin(post("/api/v1/holds/"+target, "application/json", body))
	}
	inBulk := func(target, body string) string {
		var answer struct{ Results []struct{ Status int } }
		must(t, json.Unmarshal([]byte(settle(target, body).hasStatus(200).body), &answer))
		return fmt.Sprint(answer.Results)
	}
	answer := make(chan struct{})
	shop.answers(func(w http.ResponseWriter, v visit) {
		select {
		case <-answer:
		case <-t.Context().Done():
		}
		badGateway(w, v)
	})
	wait := inBackground(func() bool { // the unit was freed on another gateway a moment ago
		for t.Context().Err() == nil && g.send(buy("cy")).outcome() == "sold_out" {
			time.Sleep(20 * time.Millisecond)
		}
		return true
	})
	shop.awaits(3)
	id := shop.last().hold
	settle(id+"/release", "").hasStatus(409)
	equal(t, "the results", inBulk("sell", `{"ids": ["`+id+`", "none"]}`), "[{409} {404}]")
	close(answer)
	wait()
	g.hasHold("cy", "unknown")

	for _, body := range []string{``, `{"sale": "launch"}`, `{"ids": []}`, `{"sale": "launch", "state": "lost"}`, `{"sale": "launch", "state": "unknown", "buyer": "di"}`} {
		settle("release", body).hasStatus(400)
	}
	equal(t, "the results", inBulk("release", `{"sale": "launch", "state": "unknown"}`), "[{200}]")
	g.hasHold("cy", "released")
	settle(id+"/sell", `{"order_id": 90071992547409931}`).hasStatus(200)
	equal(t, "the order id", g.holds("buyer=cy")[0].OrderID, "90071992547409931")
	g.hasCounts("1001", counts{Total: 1, Sold: 1})
}
