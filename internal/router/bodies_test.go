package router

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

const (
	hasParts = "|Content-Type: multipart/form-data; boundary=B||"
	hasGBK   = "|Content-Type: application/x-www-form-urlencoded; charset=GBK||"
	hasGzip  = "|Content-Encoding: gzip"
	lastPart = "--B--\r\n"
	// placeOrder is the field by which WooCommerce takes an order on any path.
	placeOrder = "woocommerce_checkout_place_order"
)

// newWooCommerceRig has guards on fields that any path may have.
func newWooCommerceRig(t *testing.T) *routeRig {
	t.Helper()
	const text = `
version: 1
upstreams: {shop: {servers: ["http://127.0.0.1:8081"]}}
routes:
  - {name: order-pay, match: {method: POST, has: ["form:woocommerce_pay"]}, upstream: shop, filters: [deny]}
  - {name: plain-form, match: {method: POST, has: ["form:` + placeOrder + `"]}, upstream: shop, filters: [deny]}
  - name: cart
    match: [{has: ["query:add-to-cart"]}, {has: [{from: "form:action", pattern: ^woocommerce_add_to_cart$}]}]
    upstream: shop
    filters: [deny]
  - {name: payment-callback, match: {has: ["query:wc-api"]}, upstream: shop}
  - {name: rest, upstream: shop}`
	cfg, _, err := config.Parse("shop", []byte(text), func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}
	return &routeRig{routes: cfg.Routes, table: New(cfg.Routes), maxBody: 200_000}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func formPart(parameters, value string) string {
	return "--B\r\nContent-Disposition: form-data; " + parameters + "\r\n\r\n" + value + "\r\n"
}

// oddBodies are ways to send the field NAME=1 that the strict parser does not take.
func oddBodies(name string) map[string]string {
	field, part := name+"=1", formPart(`name="`+name+`"`, "1")
	return map[string]string{
		"GBK":                 hasGBK + "subject=%B2%E8&action=%B2%E8&" + field,
		"_charset_":           hasForm + "_charset_=gb2312&" + field,
		"1,001 fields":        hasForm + "action=editpost&" + strings.Repeat("a[]=1&", 1001) + field,
		"1,001 parts":         hasParts + strings.Repeat(formPart(`name="a[]"`, "1"), 1001) + part + lastPart,
		"broken escapes":      hasForm + "a=100%&b=%zz&" + field + "%",
		"gzip":                hasGzip + hasForm + gzipped(field),
		"said to be gzip":     hasGzip + hasForm + field,
		"a charset as coding": "|Content-Encoding: UTF-8" + hasForm + field,
		"two types":           "|Content_Type: text/xml" + hasForm + field,
		"a comma in the type": "|Content-Type: application/x-www-form-urlencoded, charset=utf-8||" + field,
		"a preamble":          hasParts + "hello\r\n" + formPart(`name="action"`, "upload") + part + lastPart,
		"an epilogue":         hasParts + formPart(`name="a"`, "1") + lastPart + part + lastPart,
		"no last boundary":    hasParts + part,
		"bare line feeds":     hasParts + strings.ReplaceAll(part+lastPart, "\r", ""),
		"single quotes":       hasParts + formPart("name='"+name+"'", "1") + lastPart,
		"two names":           hasParts + formPart("name=a; NAME=="+name, "1") + lastPart,
		"an open quote":       hasParts + formPart(`name="`+name, "1") + lastPart,
		"a name on two lines": hasParts + formPart("na\r\nme="+name[:3]+"\r\n"+name[3:]+"\r\nX-A: b", "1") + lastPart,
		"an odd boundary":     "|Content-Type: multipart/form-data; a=b; BOUNDARY=B||" + part + lastPart,
		"JSON in GBK":         "|Content-Type: application/json; charset=GBK||{\"a\":\"\xb2\xe8\",\"action\":\"pay\",\"" + name + `":1}`,
		"JSON with a tail":    hasJSON + `{"transaction":{},"\u0077` + name[1:] + `":1};`,
		"JSON with a BOM":     hasJSON + "\ufeff{'" + name + "':1}",
		"deep JSON":           hasJSON + `{"a":` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + `,"` + name + `":1}`,
	}
}

func TestAnOddBodyIsRefusedOnlyIfItCouldBeAnOrder(t *testing.T) {
	woo := newWooCommerceRig(t)
	orders := oddBodies(placeOrder)
	for name, body := range oddBodies("was_paid") {
		t.Run(name, func(t *testing.T) {
			woo.want(t, "payment-callback", "POST /?wc-api=pay"+body)
			woo.want(t, "rest", "POST /wp-admin/post.php"+body)
			woo.want(t, "bad_request", "POST /?wc-api=pay"+orders[name], "POST /wp-admin/post.php"+orders[name])
		})
	}
	const xml = "<xml><action>pay</action></xml>"
	woo.want(t, "payment-callback", "POST /?wc-api=pay|Content-Type: text/xml; charset=GBK||"+xml, "POST /?wc-api=pay"+hasJSON+xml,
		"POST /?wc-api=pay||"+strings.Repeat("&amp;", 1000), "POST /?wc-api=pay"+strings.Repeat("&a", 1001))
	woo.want(t, "plain-form", "POST /"+hasForm+placeOrder+"=1"+strings.Repeat("&a=1", 1001))

	g, _ := newHasRig(t, `order {has: "json:cart.pay"}`)
	g.want(t, "rest", "POST /|Content-Type: text/xml||"+xml, "POST /"+hasJSON+`{"a":1}x`)
	g.want(t, "bad_request", "POST /|Content-Type: text/xml||{cart:{pay:1}}", "POST /"+hasJSON+"{\x00\"\x00c\x00a\x00r\x00t\x00\"\x00:\x00")
}

func TestARefusedBodyIsToldTheCause(t *testing.T) {
	woo := newWooCommerceRig(t)
	for body, cause := range map[string]string{
		"|Content-Encoding: br" + hasForm + "x":                             "compressed",
		hasGzip + hasForm + gzipped(strings.Repeat("a", 300_000)):           "compressed",
		strings.Replace(hasGBK, "GBK", "ibm037", 1) + "x":                   "charset",
		strings.Replace(hasGBK, "GBK", "utf-16", 1) + "x":                   "charset",
		hasGBK + placeOrder + "=1":                                          "UTF-8",
		hasForm + strings.Repeat("a&", 60_000):                              "too many fields",
		hasForm + strings.Repeat("a", 300_000):                              "too large",
		hasParts + formPart("name*0=a; name*1=b", "1") + lastPart:           "multipart",
		hasParts + formPart("name=woo\x00\r\ncommerce_pay", "1") + lastPart: "multipart",
		// PHP cuts a header after 5,120 bytes, and reads woocommerce_pay here.
		hasParts + formPart(strings.Repeat(" ", 5067)+`name="woocommerce_payx:y"`, "1") + lastPart: "multipart",
	} {
		if _, refused := woo.table.Find(woo.request("POST /" + body)); !refused.IsSet() || !strings.Contains(refused.Message, cause) {
			t.Errorf("%.100q: got %v, want a message with %q", body, refused, cause)
		}
	}
}

func TestALargeUploadPassesUpToAGuardedField(t *testing.T) {
	woo := newWooCommerceRig(t)
	for _, chunked := range []bool{false, true} {
		send := func(body string) (sent string, r *request.Request, err error) {
			r, length := woo.request("POST /wp-admin/async-upload.php"+hasParts), len(body)
			if chunked {
				length = -1
			}
			r.HTTP.Request.SetBodyStream(iotest.HalfReader(strings.NewReader(body)), length)
			if index, refused := woo.table.Find(r); refused.IsSet() || woo.routes[index].Name != "rest" {
				t.Fatalf("got route %d and %v", index, refused)
			}
			forwarded, err := io.ReadAll(r.BodyStream())
			return string(forwarded), r, err
		}
		for size := 250_000; size < 290_000; size += 1999 {
			upload := formPart(`name="action"`, "upload-attachment") + formPart(`name="f"; filename="a.png"`, strings.Repeat("\x00", size))
			if sent, _, err := send(upload + lastPart); err != nil || sent != upload+lastPart {
				t.Fatalf("%d of %d bytes were forwarded: %v", len(sent), len(upload), err)
			}
			for _, order := range []string{formPart("name="+placeOrder, ""), formPart("name=action", "woocommerce_add_to_cart")} {
				sent, r, err := send(upload + order + upload + lastPart)
				if err == nil || len(sent) > len(upload)+len("--B\r\nContent") || r.RefuseUpload().Reason != refusal.TooLarge {
					t.Fatalf("%q: %d bytes were forwarded, and the field is at %d: %v", order, len(sent), len(upload), err)
				}
			}
		}
	}
}

func TestTheSearchForAnOverrideReadsOddBodies(t *testing.T) {
	g := newRouteRig("stock PUT /buy", "rest /*")
	g.want(t, "rest", "POST /buy"+hasGzip+hasForm+gzipped("a=1"), "POST /buy|Content-Encoding: none"+hasForm+"a=1",
		"POST /buy"+hasParts+formPart("name=f", strings.Repeat("x", 2000))+lastPart)
	g.want(t, "stock", "POST /buy"+hasGzip+hasForm+gzipped("_method=PUT"), "POST /buy"+hasGzip+hasJSON+gzipped(`{"_method":"PUT"}`),
		"POST /buy"+hasParts+formPart("name=_me\r\nthod", "PUT")+lastPart)

	r := g.request("POST /buy" + hasParts + formPart("name=f", strings.Repeat("x", 2000)) + formPart("name=_method", "PUT") + lastPart)
	body := bytes.Clone(r.HTTP.Request.Body())
	r.HTTP.Request.SetBodyStream(bytes.NewReader(body), len(body))
	_, _ = g.table.Find(r)
	if sent, err := io.ReadAll(r.BodyStream()); err == nil || bytes.Contains(sent, []byte("_method")) {
		t.Errorf("an override in a large upload was forwarded: %v", err)
	}
}

func TestARepeatedValueReachesItsGuardAndExcusesNone(t *testing.T) {
	newWooCommerceRig(t).want(t, "cart", "GET /?add-to-cart=5&add-to-cart=5")
	g, _ := newHasRig(t, `open {has: {from: "query:a", pattern: "^x$"}}`, `joined {has: {from: "query:b", pattern: "^x,x$"}}`, "order {path: /buy}")
	g.want(t, "order", "GET /buy?a=x&a=x")
	g.want(t, "bad_request", "GET /?b=x&b=x")
}
