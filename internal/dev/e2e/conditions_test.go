package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/valyala/fasthttp"
)

// judgedBy is orderRoutes with other keys in place of its outcome and order id.
func judgedBy(keys string) string {
	return strings.Replace(orderRoutes, `outcome: http_status, order_id: "json:order_id"`, keys, 1)
}

// says is a shop's answer. Header has names and values in turn.
func says(status int, body string, header ...string) answer {
	return func(w http.ResponseWriter, _ visit) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestConditionsJudgeTheReply(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(50), judgedBy(`order_id: "json:id", outcome: {
      succeeded: 'header("Location") contains "thanks" || status == 200 && json.code == 200',
      failed: 'status == 400 || status == 200 && json.code != 200'}`))
	const longID = "123456789012345678901234"
	failure := []byte(`{"code":500,"message":"` + strings.Repeat("no ", 99) + `"}`)
	for buyer, c := range map[string]struct {
		status                    int
		body, header, value, want string
	}{
		"yes":      {200, `{"code":200,"id":` + longID + `}`, "X", "", "sold"},
		"redirect": {302, "", "Location", "/thanks", "sold"},
		"no":       {200, string(failure), "X", "", "released"},
		"bare-400": {400, "", "X", "", "released"},
		"gzip":     {200, string(fasthttp.AppendGzipBytes(nil, failure)), "Content-Encoding", "gzip", "released"},
		"deflate":  {200, string(fasthttp.AppendDeflateBytes(nil, failure)), "Content-Encoding", "deflate", "released"},
		"br":       {200, string(fasthttp.AppendBrotliBytes(nil, failure)), "Content-Encoding", "br", "released"},
		"zstd":     {200, string(fasthttp.AppendZstdBytes(nil, failure)), "Content-Encoding", "zstd", "released"},
		"garbled":  {200, string(failure), "Content-Encoding", "gzip", "unknown"},
		"no-code":  {200, `{}`, "X", "", "unknown"},
		"page":     {200, `<html>`, "X", "", "unknown"},
		"neither":  {302, "", "Location", "/login", "unknown"},
		"both":     {400, "", "Location", "/thanks", "unknown"},
		"huge":     {200, string(failure) + strings.Repeat(" ", 5<<20), "X", "", "unknown"},
	} {
		shop.answers(says(c.status, c.body, c.header, c.value))
		r := g.send(buy(buyer)).hasStatus(c.status)
		r.expect(r.body == c.body, "the shop's own bytes")
		g.hasHold(buyer, c.want)
	}
	equal(t, "the long order id", g.holds("buyer=yes")[0].OrderID, longID)
}

func TestOrderStatusOverrulesTheReply(t *testing.T) {
	t.Parallel()
	var carts atomic.Int64
	var placed, statuses sync.Map
	backOffice := serve(t, func(w http.ResponseWriter, r *http.Request) {
		buyer := r.Header.Get("X-User-Id")
		if r.URL.Path == "/cart" {
			carts.Add(1)
			if _, gone := placed.Load(buyer); !gone {
				fmt.Fprintf(w, `{"id":"cart-%s"}`, buyer)
				return
			}
		} else if status, ok := statuses.Load(r.URL.Path); ok {
			fmt.Fprintf(w, `{"state":%q}`, status)
			return
		}
		http.NotFound(w, r)
	})
	shop := startShop(t)
	g := startGateway(t, sqliteLedger, buyerByHeader,
		fmt.Sprintf(`upstreams: {shop: {servers: [%q]}, office: {servers: [%q]}}`, shop.url, backOffice),
		`lookups: {cart: {upstream: office, get: /cart, forward: [X-User-Id], timeout: 30s}, status: {upstream: office, get: "/{order_id}", timeout: 30s}}`,
		launch(6, `orders: {status: "lookup:status.state", unpaid: [new], paid: [paid], closed: [void], not_placed: [draft], every: 1h}`),
		strings.Replace(judgedBy(`outcome: order_status, order_id: "lookup:cart.id"`), "stock_check, ", "", 1))

	placed.Store("no-cart", true)
	g.send(buy("no-cart")).isRefused("bad_request")
	first := map[string]reply{}
	for _, c := range []struct {
		buyer, status, want string
		answer              answer
	}{
		{"declined", "draft", "released", yes},
		{"closed", "void", "released", no},
		{"unpaid", "new", "unpaid", no},
		{"paid", "paid", "sold", yes},
		{"slow", "draft", "unknown", badGateway},
		{"unlisted", "odd", "unknown", yes},
		{"cut-off", "paid", "sold", hangUp},
		{"cut-off-early", "draft", "unknown", hangUp},
	} {
		statuses.Store("/cart-"+c.buyer, c.status)
		shop.answers(func(w http.ResponseWriter, v visit) {
			placed.Store(v.buyer, true)
			c.answer(w, v)
		})
		first[c.buyer] = g.send(buy(c.buyer).keyed("k"))
		g.hasHold(c.buyer, c.want)
		equal(t, "the order id", g.holds("buyer=" + c.buyer)[0].OrderID, "cart-"+c.buyer)
	}
	first["cut-off"].isRefused("outcome_unknown")
	g.send(buy("paid").keyed("k")).replays(first["paid"]) // though its cart is gone

	before := carts.Load()
	g.send(buy("late")).isRefused("sold_out")
	equal(t, "lookups for a loser", carts.Load(), before)

	g.admin(post("/api/v1/holds/"+g.holds("buyer=unlisted")[0].ID+"/sell", "application/json", "{}")).hasStatus(200)
	g.send(buy("unlisted").keyed("k")).replays(first["unlisted"])
}

func TestNothingIsSentPastMaxUnknown(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	g := startGateway(t, shop.upstream(), sqliteLedger, buyerByHeader, launch(9, "max_unknown: 2"), orderRoutes)
	shop.answers(says(302, ""))
	g.send(buy("ana")).hasStatus(302)
	g.send(buy("bo")).hasStatus(302)
	g.send(buy("cy")).isRefused("busy")
	g.hasCounts("1001", counts{Total: 9, Available: 7, Held: 2})
	shop.saw(2)

	shop.answers(yes)
	g.admin(post("/api/v1/holds/"+g.holds("buyer=ana")[0].ID+"/release", "application/json", "{}")).hasStatus(200)
	g.soonWins(buy("cy"))
}

func TestAnOrderIDThatIsLookedUpAnywayIsOnTheHoldBeforeTheReply(t *testing.T) {
	t.Parallel()
	office, shop := startShop(t), startShop(t)
	office.answers(says(200, `{"id":77,"sku":"1001"}`))
	g := startGateway(t, sqliteLedger, buyerByHeader, launch(5),
		fmt.Sprintf(`upstreams: {shop: {servers: [%q]}, office: {servers: [%q]}}`, shop.url, office.url),
		`lookups: {cart: {upstream: office, get: /cart, timeout: 30s}}`, `
routes:
  - {match: {path: /api/orders}, upstream: shop, filters: [stock], order: {sale: launch, sku: "lookup:cart.sku", outcome: http_status, order_id: "lookup:cart.id"}}
  - {match: {path: /later}, upstream: shop, filters: [stock], order: {sale: launch, sku: "json:sku", outcome: http_status, order_id: "lookup:cart.id"}}`)
	resume := shop.stallsFrom(1)
	early, late := g.begin(buy("ana")), g.begin(buy("bo").at("/later"))
	shop.awaits(2)
	equal(t, "the id that was at hand", g.holds("buyer=ana")[0].OrderID, "77")
	office.saw(1)

	office.answers(says(200, `{"id":78}`))
	resume()
	early().wins()
	late().wins()
	g.hasHold("bo", "sold")
	equal(t, "the id read after the reply", g.holds("buyer=bo")[0].OrderID, "78")
}
