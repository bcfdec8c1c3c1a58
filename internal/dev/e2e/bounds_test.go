package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/valyala/fasthttp"
)

// These tests take the binary past the limits in docs/reference/limits.md. Every wait is bounded by waitLimit.

// memoryCap is a generous cap, in MB, on a gateway that has refused everything here. The race detector multiplies memory.
func memoryCap() int {
	if raceFlag == "-race=true" {
		return 600
	}
	return 200
}

func (g *gateway) staysUnderTheMemoryCap() {
	g.t.Helper()
	peak := g.peakMegabytes()
	if g.t.Logf("the peak is %d MB", peak); peak > memoryCap() {
		g.t.Errorf("the cap is %d MB", memoryCap())
	}
}

func (r reply) mentions(words string) {
	r.t.Helper()
	r.expect(strings.Contains(r.body, words), "a reply that says "+words)
}

func xs(n int) string { return strings.Repeat("x", n) }

const boundedRoutes = `
captchas: {human: {}}
routes:
  - {match: {path: /api/orders}, upstream: shop, filters: [stock], order: {sale: launch, sku: "json:sku", quantity: "json:quantity", outcome: http_status, other_items: pass}}
  - {match: {path: /cart}, upstream: shop, filters: [stock], order: {sale: launch, lines: "json:lines", sku: "line:sku", outcome: http_status, other_items: pass}}
  - {match: {path: /form}, upstream: shop, filters: [stock], order: {sale: launch, sku: "form:sku", outcome: http_status}}
  - match: {path: /signed}
    upstream: shop
    buyer: {jwt: {from: "header:Authorization", algorithm: HS256, secret: ` + boundedSecret + `, claim: sub}}
    order: {sale: launch, sku: "json:sku", outcome: http_status}
    filters: [stock]
  - {match: {path: /human}, upstream: shop, filters: [{captcha: human}]}
  - {match: {path_prefix: /}, upstream: shop}`

const boundedSecret = "0123456789abcdef0123456789abcdef"

func TestARequestIsTakenAtEachLimitAndRefusedJustPastIt(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(2000), boundedRoutes)
	padded := func(pad string) call { return orderJSON("ana", `{"sku":"1001","quantity":1,"pad":`+pad+`}`) }
	const form = "application/x-www-form-urlencoded"
	for _, limit := range []struct {
		name         string
		most         int
		of           func(n int) call
		reason, says string
	}{
		{"headers", 32 << 10, func(n int) call { return get("/").with("A", xs(n-len(get("/").with("A", "").String()))) }, "too_large", "headers"},
		{"a target", 32 << 10, func(n int) call { return get("/" + xs(n-len(get("/").String()))) }, "too_large", "headers"},
		{"a body", 1 << 20, func(n int) call { return padded(`"` + xs(n-len(padded(`""`).body)) + `"`) }, "too_large", "large"},
		{"JSON depth", 64, func(n int) call { return padded(strings.Repeat("[", n-1) + strings.Repeat("]", n-1)) }, "bad_request", "nested too deeply"},
		{"JSON values", 50_000, func(n int) call { return padded("[" + strings.Repeat("0,", n-5) + "0]") }, "bad_request", "too many values"},
		{"form fields", 50_000, func(n int) call { return post("/form", form, "sku=1001"+strings.Repeat("&a", n-1)).by("ana") }, "bad_request", "too many fields"},
		{"a value's place in a query", 1000, func(n int) call {
			return post("/form?"+strings.Repeat("a&", n-1)+"sku=1001", form, "sku=1001").by("ana")
		}, "bad_request", "form:sku"},
		{"a value's place in a form", 1000, func(n int) call { return post("/form", form, strings.Repeat("a&", n-1)+"sku=1001").by("ana") }, "bad_request", "form:sku"},
		{"a value's place in a multipart form", 1000, func(n int) call {
			const part = "--B\r\nContent-Disposition: form-data; name=\"%s\"\r\n\r\n1001\r\n"
			return post("/form", "multipart/form-data; boundary=B", strings.Repeat(fmt.Sprintf(part, "a"), n-1)+fmt.Sprintf(part, "sku")+"--B--\r\n").by("ana")
		}, "bad_request", "form:sku"},
		{"lines", 1000, func(n int) call { return cart("ana", slices.Repeat([]line{{"1001", 1}}, n)...).at("/cart") }, "bad_request", "1,000 lines"},
		{"a SKU", 255, func(n int) call { return order("ana", strings.Repeat("0", n-1)+"7", 1) }, "bad_request", "255"},
		{"a buyer", 255, func(n int) call { return buy(xs(n)) }, "bad_request", "255"},
		{"an idempotency key", 255, func(n int) call { return buy("ana").keyed(xs(n)) }, "bad_request", "255"},
	} {
		t.Log(limit.name)
		before := len(shop.visits())
		g.send(limit.of(limit.most + 1)).isRefused(limit.reason).mentions(limit.says)
		shop.saw(before)
		g.send(limit.of(limit.most)).wins()
	}

	before := len(shop.visits())
	g.send(order("ana", "1001", 1e9+1)).isRefused("bad_request").mentions("1000000000")
	g.send(order("ana", "1001", 1e9)).isRefused("not_enough_stock")
	signed := func(pad int) call { return buy("").at("/signed").with("Authorization", paddedToken(t, pad)) }
	g.send(signed(6100)).isRefused("no_buyer") // a third longer in base64
	g.send(post("/_stockgate/captcha/human", "application/json", `{"response":"`+xs(32<<10)+`"}`)).isRefused("too_large")
	g.send(get(`/a%2525252541;b\c/..//%252e%252e/d%253bx%2523%2500/%25255c./e%25252f`)).isRefused("bad_request")
	g.send(padded(strings.Repeat("[", 1<<19))).isRefused("bad_request")
	bomb := fasthttp.AppendGzipBytes(nil, make([]byte, 1<<20))
	g.send(orderJSON("ana", strings.Repeat(string(bomb), 400)).with("Content-Encoding", "gzip")).isRefused("bad_request").mentions("Content-Encoding")
	g.floodsWithChunks("10000\r\n" + xs(0x10000) + "\r\n").isRefused("too_large")
	g.floodsWithChunks("1;" + xs(1000) + "\r\nx\r\n").isRefused("bad_request")
	shop.saw(before)
	g.send(signed(6000)).wins()

	patch := func(size int) call {
		return call{method: "PATCH", target: "/api/v1/sales/launch", body: `{"paused":false}` + strings.Repeat(" ", size-16)}
	}
	g.admin(patch(512<<10 + 1)).hasStatus(400).mentions("512KB")
	g.admin(patch(512 << 10)).hasStatus(200)
	g.admin(post("/api/v1/holds/"+g.holds("")[0].ID+"/release", "application/json", strings.Repeat(" ", 128<<10)+"{}")).hasStatus(400).mentions("too large")
	g.admin(get("/api/v1/status").with("A", xs(40<<10))).hasStatus(http.StatusRequestHeaderFieldsTooLarge)

	g.send(buy("bo")).wins()
	g.staysUnderTheMemoryCap()
}

func paddedToken(t *testing.T, pad int) string {
	t.Helper()
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": "ana", "pad": xs(pad)}).SignedString([]byte(boundedSecret))
	must(t, err)
	return token
}

// floodsWithChunks sends an order that never ends.
func (g *gateway) floodsWithChunks(chunk string) reply {
	g.t.Helper()
	c := g.connect()
	defer c.Close()
	go func() {
		_, err := fmt.Fprint(c, "POST /api/orders HTTP/1.1\r\nHost: shop\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n")
		for err == nil {
			_, err = fmt.Fprint(c, chunk)
		}
	}()
	return c.readReply(g.t)
}

// readReply reads the reply to what the test has written itself.
func (c *connection) readReply(t *testing.T) reply {
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return reply{t: t, err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{t, call{}, response.StatusCode, response.Header, string(body), response.Close, err}
}

func TestWhatTheShopSaysIsBoundedToo(t *testing.T) {
	t.Parallel()
	s, carts := startShop(t), startShop(t)
	g := startGateway(t, sqliteLedger, buyerByHeader, launch(10), fmt.Sprintf(`
upstreams: {shop: {servers: [%q]}, carts: {servers: [%q]}}
lookups: {cart: {upstream: carts, get: /cart, rows: items, timeout: 1m}}
routes:
  - match: {path: /cart}
    upstream: shop
    order: {sale: launch, lines: "lookup:cart", sku: "line:sku", other_items: pass, outcome: http_status}
    filters: [stock]
  - match: {path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", outcome: {succeeded: "json.ok == true", failed: "json.ok == false"}}
    filters: [stock]`, s.url, carts.url))
	padded := func(json string, size int) string { return json + strings.Repeat(" ", size-len(json)) }
	rows := func(n int) string {
		return `{"items":[{"sku":"socks"}` + strings.Repeat(`,{"sku":"socks"}`, n-1) + `]}`
	}
	// Members of a gzip stream follow one another, so 400 MB are quick to make.
	megabyte := string(fasthttp.AppendGzipBytes(nil, []byte(padded("", 1<<20))))
	zipped := func(json string, megabytes int) answer {
		return says(200, string(fasthttp.AppendGzipBytes(nil, []byte(json)))+strings.Repeat(megabyte, megabytes), "Content-Encoding", "gzip")
	}

	checkout := buy("ana").at("/cart")
	for _, tooMuch := range []answer{says(200, rows(1001)), says(200, padded(rows(1), 1<<20+1)), zipped(rows(1), 8), zipped(rows(1), 400)} {
		carts.answers(tooMuch)
		g.send(checkout).isRefused("unavailable")
	}
	s.saw(0)
	for _, most := range []answer{says(200, rows(1000)), says(200, padded(rows(1), 1<<20)), zipped(rows(1), 1)} {
		carts.answers(most)
		g.send(checkout).passes()
	}

	const ok = `{"ok":true}`
	for buyer, c := range map[string]struct {
		answer         answer
		outcome, state string
	}{
		"large":   {says(200, padded(ok, 4<<20+64<<10)), "200", "unknown"},
		"bomb":    {zipped(ok, 400), "200", "unknown"},
		"headers": {says(200, ok, "A", xs(32<<10)), "outcome_unknown", "unknown"},
		"zipped":  {zipped(ok, 1), "200", "sold"},
	} {
		s.answers(c.answer)
		equal(t, "the reply to "+buyer, g.send(buy(buyer)).outcome(), c.outcome)
		g.hasHold(buyer, c.state)
	}
	g.staysUnderTheMemoryCap()
}
