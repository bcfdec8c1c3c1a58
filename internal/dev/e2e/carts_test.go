package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// cartService is the part of a shop that lookups ask. A session named guest-… has no customer.
type cartService struct {
	mu    sync.Mutex
	carts map[string][]line
	asked map[string]int
	// afterLook is what a session's cart turns into once it has been looked up.
	afterLook map[string][]line
}

func (k *cartService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.asked[r.URL.Path]++
	sid := r.URL.Query().Get("sid")
	switch {
	case sid == "broken":
		w.WriteHeader(http.StatusInternalServerError)
	case r.URL.Path == "/me" && strings.HasPrefix(sid, "guest-"):
		fmt.Fprint(w, `{"id": 0}`)
	case r.URL.Path == "/me":
		fmt.Fprintf(w, `{"id": "customer-%s"}`, sid)
	default:
		w.Header().Set("Draft", "draft-"+sid)
		_ = json.NewEncoder(w).Encode(map[string][]line{"items": k.carts[sid]})
		if next, ok := k.afterLook[sid]; ok {
			k.carts[sid] = next
		}
	}
}

// lookups gives how often the cart and the customer were asked for since the last call.
func (k *cartService) lookups() [2]int {
	k.mu.Lock()
	defer k.mu.Unlock()
	defer clear(k.asked)
	return [2]int{k.asked["/cart"], k.asked["/me"]}
}

// file is the upstreams and lookups of a gateway before the shop and the cart service.
func (k *cartService) file(t *testing.T, s *shop) string {
	k.asked = map[string]int{}
	return fmt.Sprintf(`
upstreams: {shop: {servers: [%q], timeout: 1m}, carts: {servers: [%q]}}
lookups:
  cart: {upstream: carts, get: "/cart?sid={sid}", params: {sid: "cookie:sid"}, rows: items, timeout: 1m}
  me: {upstream: carts, get: "/me?sid={sid}", params: {sid: "cookie:sid"}, timeout: 1m}
buyer: [{from: "lookup:me.id", absent: ["0"]}, {from: "query:email", pattern: ".+@.+"}]`, s.url, serve(t, k.ServeHTTP))
}

const lookedUpOrder = `sale: launch, lines: "lookup:cart", sku: "line:sku", quantity: "line:quantity", other_items: pass`

func inSession(sid, target string) call { return get(target).with("Cookie", "sid="+sid) }

func TestAnOrdersLinesAndBuyerComeFromLookups(t *testing.T) {
	t.Parallel()
	one, socks := []line{{"1001", 1}}, []line{{"socks", 3}}
	shop, cartAPI := startShop(t), &cartService{carts: map[string][]line{
		"ana": {{"socks", 1}, {"1001", 2}}, "bo": one, "cy": one, "guest-1": one, "guest-2": socks, "odd": {{"1001", 0}},
	}}
	g := startGateway(t, cartAPI.file(t, shop), sqliteLedger, launch(4), `
routes:
  - {match: {path: /checkout}, upstream: shop, order: {`+lookedUpOrder+`, outcome: http_status}, filters: [stock_check, stock]}
  - match: {path: /confirm}
    upstream: shop
    order: {`+lookedUpOrder+`, outcome: http_status, idempotency_key: "lookup:cart.header.Draft", order_id: "lookup:cart.header.Draft"}
    filters: [stock]
  - {match: {path: /express}, upstream: shop, order: {`+lookedUpOrder+`}, filters: [stock_check, deny]}
  - {match: {path: /old}, upstream: shop, filters: [deny]}
  - {match: {path_prefix: /}, upstream: shop}`)

	g.send(inSession("empty", "/checkout")).isRefused("bad_request")
	g.send(get("/checkout")).isRefused("bad_request")
	g.send(inSession("odd", "/checkout")).isRefused("bad_request")
	g.send(inSession("guest-2; sid=ana", "/checkout")).isRefused("bad_request")
	g.send(inSession("broken", "/checkout")).isRefused("unavailable")
	g.send(inSession("guest-1", "/checkout")).isRefused("no_buyer")
	g.send(inSession("guest-1", "/checkout?email=customer-ana")).isRefused("bad_request")
	g.send(inSession("ana", "/express")).isRefused("denied")
	g.send(get("//OLD/")).isRefused("denied")
	shop.saw(0)

	cartAPI.lookups()
	g.send(inSession("guest-2", "/checkout")).passes()
	g.send(inSession("guest-2", "/express")).passes()
	equal(t, "lookups for two ordinary orders", cartAPI.lookups(), [2]int{2, 0})
	equal(t, "the hold of an ordinary order", shop.last().hold, "")

	g.send(inSession("ana", "/checkout")).wins()
	equal(t, "lookups for a winner", cartAPI.lookups(), [2]int{1, 1})
	g.send(inSession("guest-1", "/checkout?email=g@shop.example")).wins()
	first := g.send(inSession("bo", "/confirm")).wins()
	g.hasCounts("1001", counts{Total: 4, Sold: 4})
	g.hasHold("customer-ana", "sold")
	g.hasHold("g@shop.example", "sold")
	equal(t, "holds under the draft's id", len(g.holds("order_id=draft-bo")), 1)
	g.send(inSession("bo", "/confirm")).replays(first)

	cartAPI.lookups()
	g.send(inSession("cy", "/checkout")).isRefused("sold_out")
	equal(t, "lookups for a loser", cartAPI.lookups(), [2]int{1, 0})
	shop.saw(5)
}

func TestACartCannotChangeUnderItsOrder(t *testing.T) {
	t.Parallel()
	one := []line{{"1001", 1}}
	shop, cartAPI := startShop(t), &cartService{
		carts:     map[string][]line{"ana": one, "sly": {{"socks", 1}}, "greedy": one, "plain": {{"socks", 1}}},
		afterLook: map[string][]line{"sly": one, "greedy": {{"1001", 2}}},
	}
	redis := testenv.StartRedis(t)
	file := []string{cartAPI.file(t, shop), patientRedis(redis), `
routes:
  - {match: {path: /cart}, upstream: shop, filters: [one_at_a_time: {name: cart, by: cookie:sid, wait: 20ms}]}
  - {match: {path: /patient}, upstream: shop, filters: [one_at_a_time: {name: cart, by: cookie:sid, wait: 1m}]}`}
	b := startGateway(t, file...)
	a := startGateway(t, append(file, `  - match: {path: /checkout}
    upstream: shop
    order: {`+lookedUpOrder+`, outcome: http_status}
    filters: [stock_check, one_at_a_time: {name: cart, by: cookie:sid}, stock]`, sqliteLedger, launch(4))...)
	a.reachesMode("redis")
	b.reachesMode("redis")

	// An order with a sale item, an ordinary one, and a request with no session each keep their turn at the shop.
	resume := shop.stallsFrom(1)
	var inFlight []func() reply
	for i, pair := range [][2]call{
		{inSession("ana", "/checkout"), inSession("ana", "/cart")},
		{inSession("plain", "/checkout"), inSession("plain", "/cart")},
		{get("/cart"), get("/cart")},
	} {
		inFlight = append(inFlight, a.begin(pair[0]))
		shop.awaits(i + 1)
		a.send(pair[1]).isRefused("in_progress")
		b.send(pair[1]).isRefused("in_progress")
	}
	inFlight = append(inFlight, b.begin(inSession("ana", "/patient")))
	resume()
	for _, wait := range inFlight {
		wait().passes()
	}

	// What a cart gained before the turn was taken is held too.
	a.send(inSession("sly", "/checkout")).wins()
	a.send(inSession("greedy", "/checkout")).wins()
	a.hasCounts("1001", counts{Total: 4, Sold: 4})

	a.send(inSession("empty", "/checkout")).isRefused("bad_request")
	b.send(inSession("empty", "/cart")).passes()

	shop.answers(hangUp)
	a.send(post("/cart", "text/plain", "x").with("Cookie", "sid=lost")).isRefused("outcome_unknown")
	shop.answers(yes)
	b.send(inSession("lost", "/cart")).isRefused("in_progress")

	redis.Kill()
	a.send(inSession("lost", "/cart")).isRefused("in_progress")
	a.send(inSession("ana", "/cart")).passes()
}
