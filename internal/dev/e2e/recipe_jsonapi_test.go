package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	apiShopSecret = "a-secret-of-at-least-thirty-two-bytes"
	apiShopKey    = "the-back-office-key"
)

// serveRecipeWith serves a committed recipe with five units, quick polling and the harness's own addresses.
// Each pair of changes is a pattern, which must be in the recipe, and what replaces it.
func serveRecipeWith(t *testing.T, name string, changes ...string) *gateway {
	t.Helper()
	file, err := os.ReadFile(moduleRoot + "/configs/" + name + ".yaml")
	must(t, err)
	text := string(file)
	changes = append(changes, `(?m)^(version|listen|admin):.*\n(  .*\n)*`, "", `total: 100`, "total: 5", `every: 5s`, "every: 100ms",
		`by: ip, rate: \d+/s, burst: \d+`, "by: ip, rate: 10000/s")
	for i := 0; i < len(changes); i += 2 {
		pattern := regexp.MustCompile(changes[i])
		if !pattern.MatchString(text) {
			t.Fatalf("the recipe %s has no %s", name, pattern)
		}
		text = pattern.ReplaceAllLiteralString(text, changes[i+1])
	}
	return startGateway(t, text)
}

// turnsOnTheRoom uncomments the recipe's waiting room, and gives the item enough units for a line.
func (g *gateway) turnsOnTheRoom(sku string) {
	g.t.Helper()
	g.writeFile("gateway.yaml", strings.ReplaceAll(g.fileText(), "#+ ", ""))
	g.askToReload().hasStatus(200)
	g.patches("sales/launch/items/"+sku, `{"total": 100}`).hasStatus(200)
}

// apiShop is the API that json-api.yaml describes. It keeps no stock, and says no with status 200.
type apiShop struct {
	mu       sync.Mutex
	statuses []string // by order id, less one
	units    map[string]int
}

func (s *apiShop) handler() http.HandlerFunc {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/orders", s.order)
	mux.HandleFunc("/api/orders/{id}/", s.order)
	mux.HandleFunc("PUT /api/orders/{id}", s.order)
	mux.HandleFunc("GET /api/orders/{id}", s.backOffice)
	mux.HandleFunc("POST /api/orders/{id}/cancel", s.backOffice)
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		mux.ServeHTTP(w, r)
	}
}

func (s *apiShop) order(w http.ResponseWriter, r *http.Request) {
	var o struct {
		Items  []line
		Coupon string
	}
	if json.NewDecoder(r.Body).Decode(&o) != nil || o.Coupon != "" {
		fmt.Fprint(w, `{"ok":false,"error":{"code":"bad_coupon","message":"No such coupon."}}`)
		return
	}
	for _, l := range o.Items {
		s.units[l.SKU] += l.Quantity
	}
	s.statuses = append(s.statuses, "new")
	fmt.Fprintf(w, `{"ok":true,"order":{"id":%d}}`, len(s.statuses))
}

func (s *apiShop) backOffice(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("id"))
	if r.Header.Get("X-Api-Key") != apiShopKey || id < 1 || id > len(s.statuses) {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	if r.Method == http.MethodPost && s.statuses[id-1] == "new" {
		s.statuses[id-1] = "cancelled"
	}
	fmt.Fprintf(w, `{"status":%q}`, s.statuses[id-1])
}

func (s *apiShop) set(id int, status string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statuses[id-1] = status
}

func (s *apiShop) ordered(sku string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.units[sku]
}

func apiShopOrder(secret, buyer, body string) call {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, buyer, time.Now().Add(time.Hour).Unix()))
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(signed))
	return post("/api/orders", "application/json", body).with("Authorization", "Bearer "+signed+"."+encode(mac.Sum(nil)))
}

func openAPIShop(t *testing.T, changes ...string) (*gateway, *apiShop) {
	t.Helper()
	s := &apiShop{units: map[string]int{}}
	changes = append(changes, `\$\{SHOP_URL.*?\}`, serve(t, s.handler()), `\$\{JWT_SECRET.*?\}`, apiShopSecret, `\$\{SHOP_KEY.*?\}`, apiShopKey)
	return serveRecipeWith(t, "json-api", changes...), s
}

const apiShopMixedCart = `{"items":[{"sku":"SOCKS","quantity":2},{"sku":"1001","quantity":1}]}`

func TestTheJSONAPIRecipeSellsExactlyItsStock(t *testing.T) {
	t.Parallel()
	g, s := openAPIShop(t)
	by := func(buyer string) call { return apiShopOrder(apiShopSecret, buyer, apiShopMixedCart) }

	equal(t, "a forged token", g.send(apiShopOrder("a guess", "ana", apiShopMixedCart)).outcome(), "no_buyer")
	g.send(apiShopOrder(apiShopSecret, "ana", `{"items":[{"sku":"1001","quantity":1}],"coupon":"X"}`)).hasStatus(200)
	g.hasHold("ana", "released")
	equal(t, "ana's order", g.send(by("ana")).outcome(), "200")
	equal(t, "her second", g.send(by("ana")).outcome(), "buyer_limit")

	g.answers(crowd{40, 8, func(i int) call { return by(fmt.Sprint("buyer-", i)) }}, tally{"200": 4, "sold_out": 36})
	equal(t, "a winner's order after the last unit", g.send(by("ana")).outcome(), "buyer_limit")
	equal(t, "a forged token after it", g.send(apiShopOrder("a guess", "ana", apiShopMixedCart)).outcome(), "no_buyer")
	equal(t, "no token after it", g.send(post("/api/orders", "application/json", apiShopMixedCart)).outcome(), "no_buyer")
	lost := g.send(by("bo")).isRefused("sold_out")
	lost.expect(strings.HasPrefix(lost.body, `{"ok":false,"error":{"code":"sold_out","message":"`), "the shop's own error")
	equal(t, "an ordinary order", g.send(apiShopOrder(apiShopSecret, "bo", `{"items":[{"sku":"SOCKS","quantity":9}]}`)).outcome(), "200")

	change := by("bo").at("/api/orders/6")
	change.method = "PUT"
	g.send(change).isRefused("denied")
	g.send(by("ana").at("/api/orders/1/reorder")).isRefused("denied")
	equal(t, "sale units at the shop", s.ordered("1001"), 5)
	equal(t, "ordinary units at the shop", s.ordered("SOCKS"), 19)

	s.set(1, "cancelled")
	s.set(2, "paid")
	g.hasCounts("1001", counts{Total: 5, Available: 1, Held: 3, Sold: 1})
	becomes(t, "bo's order", func() string { return g.send(by("bo")).outcome() }, "200")

	g.turnsOnTheRoom("1001")
	g.comesTo(by("cy"), "waiting")
	equal(t, "an ordinary order beside the room", g.send(apiShopOrder(apiShopSecret, "cy", `{"items":[{"sku":"SOCKS","quantity":1}]}`)).outcome(), "200")
	var place standing
	becomes(t, "cy's state", func() string {
		must(t, json.Unmarshal([]byte(g.send(by("cy").at("/_stockgate/rooms/drop")).body), &place))
		return place.State
	}, "admitted")
	equal(t, "an order with a pass", g.send(by("cy").with("Stockgate-Room", place.Token)).outcome(), "200")
}

func TestTheJSONAPIRecipeCancelsAnUnpaidOrder(t *testing.T) {
	t.Parallel()
	g, _ := openAPIShop(t, `pay_within: 15m`, "pay_within: 200ms")
	equal(t, "ana's order", g.send(apiShopOrder(apiShopSecret, "ana", apiShopMixedCart)).outcome(), "200")
	g.hasHold("ana", "released")
}
