package router

import (
	"strings"
	"testing"
)

func TestAGuardTakesPHPsSpellingsOfItsPath(t *testing.T) {
	targets := strings.Fields(`/index.php/api/order/7 /INDEX.PHP/api/order/7 //index%2Ephp//api/order/7 /static/../index.php/api/order/7
		/?s=/api/order/7 /index.php?a=1&s=api/order/7 /static/a.css?s=%2Fapi%2Forder%2F%37 /?%73=/api/order/7 /?+s=/api/order/7
		/?s%00x=/api/order/7 /?s=shoes&s=/api/order/7 /?s=+/api/order/7+ /api/order%7C7 /?s=api%7corder%7C7 /index.php/api%7Corder/7
		/static/x&s=/api/order/7 /static/x%26s=/api/order/7
		/api.x/order/7 /api.a.b%7Cc/order%7C7 /index.php/api.x/order/7 /?s=api.x/order/7 /static/x&s=/api.php/order/7`)
	for _, last := range []string{"rest /*", "limit /*"} {
		for guard, want := range map[string]string{"/api/order/{sku}": "stock=7", "/api/order*": "stock", `~^/api/order/\d$`: "stock"} {
			g := newRouteRig("static /static*", "stock POST "+guard, last)
			for _, target := range targets {
				g.want(t, want, "POST "+target)
			}
		}
	}
	g := newRouteRig("stock POST /shop/confirm", "rest /*")
	g.want(t, "stock", "POST /shop/index.php/confirm", "POST /?s=/shop/confirm.html", "POST /?s=shop/confirm%3Fa=1", "POST /shop/confirm&a=1")
	g.want(t, "rest", "POST /admin.php/shop/confirm", "POST /?ss=/shop/confirm", "POST /?a=s=/shop/confirm", "GET /?s=/shop/confirm")

	g = newRouteRig("stock POST /buy/{sku}", "rest /*")
	g.want(t, "bad_request", "POST /buy/1?s=/buy/2", "POST /?s=/buy/1&s=/buy/2")
	g.want(t, "stock=R&D", "POST /buy/R%26D")
	g.want(t, "stock=%37", "POST /?s=/buy/%2537")
}

func TestASearchIsNoPath(t *testing.T) {
	g := newRouteRig("stock GET /saveOrder", "limit-sale /sale*", "search /", "limit-rest /*")
	g.want(t, "search", "GET /?s=sale", "GET /?s=", "GET /?s=red+shoes&post_type=product", "GET /?s=1/2+price",
		"GET /?s="+strings.Repeat(`50%25+%2525;a%23b%3F..%2F%2F%5C.`, 200))
	g.want(t, "stock", "GET /?s=saveOrder")
	g.want(t, "limit-sale", "GET /?s=/sale/today", "POST /?s=sale")
}

func TestRoutesThatNameTheFrontControllerStayAsWritten(t *testing.T) {
	g := newRouteRig("open /index.php/feed*", "stock POST /index.php/checkout/place", "stock-rest /*")
	g.want(t, "open", "GET /index.php/feed/new", "GET /index.php/feed?s=a/b")
	g.want(t, "stock", "POST /index.php/checkout/place")
}

func TestAGuardThatSpellsOutTheScriptKeepsItsRequests(t *testing.T) {
	g := newRouteRig("stock-script POST /index.php/api/order", "stock POST /api/order", "limit-script /index.php/api*", "limit /api*", "rest /*")
	g.want(t, "stock-script", "POST /index.php/api/order")
	g.want(t, "limit-script", "GET /index.php/api/products")
	g.want(t, "bad_request", "POST /index.php/api/order?s=/api/order/")

	g = newRouteRig("limit /index.php*", "stock POST /api/order", "rest /*")
	g.want(t, "bad_request", "POST /index.php/api/order")

	g, _ = newHasRig(t, "open {path_prefix: /index.php/api/notify}", `open-field {path: /index.php, has: {from: "query:s", pattern: "^/api/notify$"}}`,
		`order {path: /index.php, has: {from: "query:s", pattern: "^/api/order$"}}`, "closed {path_prefix: /api}")
	g.want(t, "open", "POST /index.php/api/notify")
	g.want(t, "open-field", "POST /index.php?s=/api/notify")
	g.want(t, "order", "POST /index.php?s=/api/order")
	g.want(t, "closed", "POST /index.php?s=/api/v0", "POST /index.php/api/notify/../v0", "POST /index.php/api/notify?s=/api/v0",
		"POST /index.php/api/notify/x&s=/api/v0", "POST /index.php?s=/api/notify&s=/api/v0", "POST /index.php/api/v0?s=/api/notify")
}
