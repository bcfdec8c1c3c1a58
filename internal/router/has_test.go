package router

import (
	"io"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/config"
)

// newHasRig takes routes as "NAME MATCH", with the match in YAML. All but "open…" and "rest" are guards.
func newHasRig(t *testing.T, lines ...string) (*routeRig, []config.Problem) {
	t.Helper()
	text := "upstreams: {shop: {servers: [http://127.0.0.1:8081]}}\nroutes:\n"
	for _, line := range append(lines, "rest {path_prefix: /}") {
		name, match, _ := strings.Cut(line, " ")
		text += "- name: " + name + "\n  upstream: shop\n  match: " + match + "\n"
		if name != "rest" && !strings.HasPrefix(name, "open") {
			text += "  filters: [deny]\n"
		}
	}
	cfg, warnings, err := config.Parse("has.yaml", []byte(text), func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}
	return &routeRig{routes: cfg.Routes, table: New(cfg.Routes)}, warnings
}

func openCartRoute(pattern string) string {
	return `{has: {from: "query:route", strip: "[^A-Za-z0-9_/]", pattern: "` + pattern + `"}}`
}

const (
	hasForm    = "|Content-Type: application/x-www-form-urlencoded||"
	hasJSON    = "|Content-Type: application/json||"
	hasConfirm = "extension/payment/cod/confirm"
)

func TestNoSpellingOfOpenCartsOrderGetsPast(t *testing.T) {
	g, warnings := newHasRig(t, "add "+openCartRoute("(?i)^checkout/cart/add$"),
		"order "+openCartRoute("(?i)^/*extension/+payment/+(?:cod|cheque|bank_transfer|free_checkout)/+confirm(?:/.*)?$"))
	if len(warnings) > 0 {
		t.Errorf("guards that differ in has do not overlap: %v", warnings)
	}
	for _, method := range []string{"GET", "POST", "HEAD", "PUT", "OPTIONS"} {
		for _, start := range []string{"/index.php?route=", "/?route=", "/iphone?route=", "//index.php?route=", "/index.php?%72oute="} {
			for _, route := range []string{
				hasConfirm, "extension/payment/cod/CONFIRM", hasConfirm + "/x/y", "extension/pay-ment/c.od/confirm",
				"extension//payment/cod/confirm", "extension%2Fpayment/cod/con%00firm", "extension/payment/cheque/confirm",
			} {
				g.want(t, "order", method+" "+start+route)
			}
		}
	}
	for _, query := range []string{
		"+route=X", "%20%20route=X", "route%00x=X", "route[]=X", "ROUTE=X", "route=common/home&route=X", "route=X&route=common/home",
		"route=common/home&+route=X", "a=b;route=X", "route=X;", "route=X%", "route=X#x", strings.Repeat("a&", 1000) + "route=X",
	} {
		g.want(t, "bad_request", "GET /index.php?"+strings.Replace(query, "X", hasConfirm, 1))
	}
	g.want(t, "bad_request", "POST /"+hasForm+"route="+hasConfirm, "POST /?route=common/home"+hasForm+"route="+hasConfirm,
		"POST /?route=common/home"+hasJSON+`{"route":"`+hasConfirm+`"}`, "GET /?route=checkout/cart/add&route="+hasConfirm)
	g.want(t, "add", "POST /index.php?route=checkout/cart/add"+hasForm+"product_id=40")
	g.want(t, "rest", "GET /", "GET /?route=", "GET /?route=common/home", "GET /?route=a&route=b&+route=c",
		"POST /?route=a"+hasForm+"route=b", "GET /?next="+hasConfirm, "GET /?route=extension/payment/cod")
}

func TestGuardsOnOnePathDifferByHas(t *testing.T) {
	region := func(from, value string) string {
		return `{path: /orders, has: {from: "` + from + `", pattern: "^` + value + `$"}}`
	}
	g, warnings := newHasRig(t, "open "+region("header:X-Region", "test"), "eu "+region("header:X-Region", "eu"),
		"us "+region("header:X-Region", "us"), "cn "+region("cookie:region", "cn"), "jp "+region("json:to.region", "jp"))
	if len(warnings) > 0 {
		t.Errorf("guards that differ in has do not overlap: %v", warnings)
	}
	g.want(t, "eu", "POST /orders|X-Region: eu", "POST //Orders/|x-region: eu")
	g.want(t, "us", "POST /orders|X-Region: us")
	g.want(t, "cn", "POST /orders|Cookie: a=b; region=%63n")
	g.want(t, "jp", "POST /orders"+hasJSON+`{"to":{"region":"jp"}}`)
	g.want(t, "open", "POST /orders|X-Region: test")
	g.want(t, "rest", "POST /orders", "POST /orders|X-Region: test|X-Region: test", "POST /orders|X_Region: test", "POST /x|X-Region: eu",
		"POST /orders|Cookie: region=a; region=b", "POST /orders"+hasJSON+`{"to":{"region":"a","region":"b"}}`)
	g.want(t, "bad_request", "POST /orders|X-Region: test|X-Region: eu", "POST /orders|X_Region: us",
		"POST /orders|Cookie: region=a; region=cn", "POST /orders|Cookie: a=b, region=cn",
		"POST /orders"+hasJSON+`{"to":{"region":"a"},"TO":{"region":["jp"]}}`, "POST /orders"+hasJSON+`{"to":{"region":"jp"}}x`)

	g, _ = newHasRig(t, `both {path: /orders, has: ["header:A", "query:b"]}`, "any {path: /orders}")
	g.want(t, "both", "POST /orders?b=1|A: 1")
	g.want(t, "any", "POST /orders?b=1", "POST /orders|A: 1", "POST /orders?b=1&b=2")
	if _, warnings = newHasRig(t, `open {has: "query:b"}`, `late {has: ["header:A", "query:b"]}`); len(warnings) != 1 {
		t.Errorf("a guard behind a route that asks for less must be warned of: %v", warnings)
	}
}

func TestABodyThatHasCannotRead(t *testing.T) {
	large := strings.Repeat("x", 2000)
	g, _ := newHasRig(t, "open {path: /shop/upload}", `order {path_prefix: /shop, has: "form:place_order"}`,
		`index {path: /index.php, has: {from: "query:route", pattern: "^confirm$"}}`)
	g.want(t, "order", "POST /shop"+hasForm+"place_order=1")
	g.want(t, "bad_request", "POST /shop"+hasForm+"place.order=1", "POST /shop|Content-Encoding: br"+hasForm+"x")
	g.want(t, "too_large", "POST /shop"+hasForm+large+"&place_order=1", "POST /index.php"+hasForm+large+"&route=confirm")
	g.want(t, "index", "POST /index.php?route=confirm"+hasForm+large)
	g.want(t, "open", "POST /shop/upload"+hasForm+large)
	g.want(t, "rest", "POST /other"+hasForm+large, "POST /index.php?route=upload"+hasForm+large, "POST /shop|Content-Type: image/png||"+large)

	r := routeRequest("POST /index.php?route=upload" + hasForm)
	r.HTTP.Request.SetBodyStream(strings.NewReader(large), -1)
	_, refused := g.table.Find(r)
	if sent, err := io.ReadAll(r.BodyStream()); refused.IsSet() || err != nil || string(sent) != large {
		t.Errorf("a chunked body that was read in part must be forwarded whole: %v, %v", refused, err)
	}
}

func TestARouteWithoutHasAllocatesNothing(t *testing.T) {
	g, _ := newHasRig(t, `order {path: /index.php, has: "query:route"}`, "plain {path: /orders}")
	s, r := new(search), routeRequest("POST /orders?a=b")
	g.table.searches.New = func() any { return s } // under -race a pool drops entries at random
	if n := testing.AllocsPerRun(100, func() { _, _ = g.table.Find(r) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
