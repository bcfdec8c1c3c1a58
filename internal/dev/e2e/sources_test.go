package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const (
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data; boundary=edge"
)

func multipartBody(namesAndValues ...string) string {
	var body strings.Builder
	for i := 0; i < len(namesAndValues); i += 2 {
		fmt.Fprintf(&body, "--edge\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n", namesAndValues[i], namesAndValues[i+1])
	}
	return body.String() + "--edge--\r\n"
}

// sourceRoute is one entry of routes, guarding a path with the given sources.
func sourceRoute(path, buyer, sku, quantity string) string {
	return fmt.Sprintf(`
  - match: {path: %q}
    upstream: shop
    buyer: %s
    order: {sale: launch, sku: %s, quantity: %s, outcome: http_status}
    filters: [stock]`, path, buyer, sku, quantity)
}

func TestAnOrderIsReadFromEveryKindOfSource(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(100), "routes:"+
		sourceRoute("/json", `"json:user.id"`, `"json:items.0.sku"`, `"json:items.0.n"`)+
		sourceRoute("/form", `"form:user"`, `"form:sku"`, `"form:n"`)+
		sourceRoute("/query", `"query:user"`, `"query:sku"`, `"query:n"`)+
		sourceRoute("/path/{user}/{sku}/{n}", `"path:user"`, `"path:sku"`, `"path:n"`)+
		sourceRoute("/header", `"header:X-Who"`, `"header:X-Sku"`, `"header:X-N"`)+
		sourceRoute("/cookie", `"cookie:user"`, `"cookie:sku"`, `"cookie:n"`)+
		sourceRoute("/ip", `ip`, `"query:sku"`, `"query:n"`)+
		sourceRoute("/long", `[{from: "query:user", absent: [guest]}, {from: "header:X-Who", strip: "^user ", lower: true}]`,
			`{from: "query:sku", pattern: "^p-([0-9]+)$"}`, `{from: "query:n", default: 2}`))

	for buyer, c := range map[string]call{
		"9007199254740993001": post("/json", "application/json", `{"user":{"id":9007199254740993001},"items":[{"sku":1001,"n":"2"}]}`),
		"form buyer":          post("/form", formType, "user=form+buyer&sku=%31001&n=2"),
		"multipart":           post("/form", multipartType, multipartBody("user", "multipart", "sku", "1001", "n", "2")),
		"查询":                  get("/query?user=%E6%9F%A5%E8%AF%A2&sku=1001&n=2"),
		"Path":                get("/path/Path/1001/2"),
		"header":              get("/header").with("x-who", "header").with("X-Sku", "1001").with("X-N", "2"),
		"cookie":              get("/cookie").with("Cookie", `j={"a":1}; user=cookie; sku=1001; n=2`),
		"127.0.0.1":           get("/ip?sku=1001&n=2"),
		"long":                get("/long?user=guest&sku=p-1001").with("X-Who", "user LONG"),
	} {
		g.send(c).wins()
		v := shop.last()
		equal(t, "the request at the shop", v.target+" "+v.body, c.target+" "+c.body)
		read := "no hold"
		for _, h := range g.holds("sale=launch") {
			if h.ID == v.hold {
				read = fmt.Sprint(h.Buyer, h.Lines)
			}
		}
		equal(t, "what was read from "+c.target, read, fmt.Sprint(buyer, []line{{"1001", 2}}))
	}
	g.send(get("/long?user=ana&sku=1001")).isRefused("bad_request") // there, but fails its pattern
}

func TestAnOrderThatTheShopCouldReadDifferentlyIsRefused(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(100), "server: {max_body_size: 4KB}", "routes:"+
		sourceRoute("/api/orders", `"header:X-User-Id"`, `"json:sku"`, `"json:quantity"`)+
		sourceRoute("/form", `"header:X-User-Id"`, `"form:sku"`, `"form:qty"`)+
		sourceRoute("/query", `"header:X-User-Id"`, `"query:sku"`, `"query:qty"`))

	for _, quantity := range []string{
		`0`, `-1`, `1.5`, `1e3`, `"9x"`, `99999999999999999999`, `null`, `[1]`,
		`1,"quantity":9`, `1,"qu\u0061ntity":9`, `1,"QUANTITY":9`, `1}{"quantity":9`, `1,`,
	} {
		g.send(orderJSON("ana", `{"sku":"1001","quantity":`+quantity+`}`)).isRefused("bad_request")
	}
	for _, c := range []call{
		orderJSON("ana", `{"sku":"1001"}`),
		buy("ana").by("bo"),
		buy(strings.Repeat("a", 256)),
		buy("ana").keyed(strings.Repeat("k", 256)),
		get("/query?sku=1001&qty=1&qty=9").by("ana"),
		get("/query?sku=1001&qty=1&+qty=9").by("ana"),
		get("/query?sku=1001&qty=1&qty[]=9").by("ana"),
		post("/form?qty=9", formType, "sku=1001&qty=1").by("ana"),
		post("/form", multipartType, multipartBody("sku", "1001", "qty", "1", "qty", "9")).by("ana"),
	} {
		g.send(c).isRefused("bad_request")
	}
	g.send(post("/api/orders", "application/json", `{"sku":"1001","quantity":1}`)).isRefused("no_buyer")
	g.send(orderJSON("ana", `{"sku":"1001","quantity":1,"note":"`+strings.Repeat("x", 5000)+`"}`)).isRefused("too_large")

	shop.saw(0)
	g.send(buy("ana")).wins()
	g.hasCounts("1001", counts{Total: 100, Available: 99, Sold: 1})
}
