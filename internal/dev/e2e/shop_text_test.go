package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"
)

// These are 下单成功 and 库存不足 in GBK.
const placedInGBK, noStockInGBK = "\xcf\xc2\xb5\xa5\xb3\xc9\xb9\xa6", "\xbf\xe2\xb4\xe6\xb2\xbb\xd7\xe3"

func gzipped(text string) string { return string(fasthttp.AppendGzipBytes(nil, []byte(text))) }

func TestAReplyIsReadInItsCharset(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(50), judgedBy(`outcome: {succeeded: 'body contains "下单成功"', failed: '!(body contains "下单成功")'}`))
	for buyer, c := range map[string]struct{ charset, body, want string }{
		"header":        {"; charset=GBK", placedInGBK, "sold"},
		"no":            {"; charset=gb2312", noStockInGBK, "released"},
		"meta":          {"", `<meta http-equiv="Content-Type" content="text/html; charset=gb2312">` + placedInGBK, "sold"},
		"utf-16":        {"", "\xff\xfe\x0b\x4e\x55\x53\x10\x62\x9f\x52", "sold"},
		"late-utf-8":    {"", strings.Repeat(" ", 2000) + "下单成功", "sold"},
		"utf-8-as-gbk":  {"; charset=GBK", "下单成功", "sold"},
		"undeclared":    {"", placedInGBK, "unknown"},
		"gbk-as-utf-8":  {"; charset=UTF-8", placedInGBK, "unknown"},
		"gbk-as-latin1": {"; charset=ISO-8859-1", placedInGBK, "unknown"},
	} {
		shop.answers(says(200, c.body, "Content-Type", "text/html"+c.charset))
		r := g.send(buy(buyer)).hasStatus(200)
		r.expect(r.body == c.body, "the shop's own bytes")
		g.hasHold(buyer, c.want)
	}
}

func TestEveryContentEncodingLineIsForwardedAndRead(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(5), judgedBy(`outcome: {succeeded: json.ok, failed: not json.ok}`))
	body := string(fasthttp.AppendBrotliBytes(nil, []byte(gzipped(`{"ok":true}`))))
	shop.answers(func(w http.ResponseWriter, _ visit) {
		w.Header()["Content-Encoding"] = []string{"gzip", "br"}
		fmt.Fprint(w, body)
	})
	for _, c := range []call{get("/page"), buy("ana")} {
		r := g.send(c)
		r.expect(r.body == body && strings.Join(r.header.Values("Content-Encoding"), ", ") == "gzip, br", "both codings, in order")
	}
	g.hasHold("ana", "sold")
}

func TestAReplayFollowsAcceptEncoding(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(5), orderRoutes)
	const plain = `{"order_id":7}`
	shop.answers(says(201, gzipped(plain), "Content-Encoding", "gzip"))
	again := buy("ana").keyed("k")
	first := g.send(again.with("Accept-Encoding", "gzip")).wins()
	g.hasHold("ana", "sold")
	g.send(again.with("Accept-Encoding", "br, gzip")).replays(first)
	for _, c := range []call{again, again.with("Accept-Encoding", "br"), again.with("Accept-Encoding", "gzip;q=0")} {
		r := g.send(c).hasStatus(201)
		r.expect(r.outcome() == replayed && r.body == plain && r.header.Get("Content-Encoding") == "", "a replay that is not compressed")
	}

	shop.answers(says(201, "broken", "Content-Encoding", "gzip"))
	g.send(buy("bo").keyed("k")).wins()
	g.hasHold("bo", "sold")
	r := g.send(buy("bo").keyed("k")).hasStatus(200)
	r.expect(strings.Contains(r.body, `"state":"sold"`) && r.header.Get("Content-Encoding") == "", "a receipt")
}

func TestTheWholeBodyCanBeTheOrderID(t *testing.T) {
	t.Parallel()
	for source, replies := range map[string][]struct {
		status            int
		body, state, want string
	}{
		`body`: {
			{200, `"83"`, "sold", "83"},
			{200, "\ufeff84\n", "sold", "84"},
			{200, `"A\/85"`, "sold", "A/85"},
			{200, `null`, "sold", ""},
			{200, `{"id":86}`, "sold", ""},
			{200, `"Error 87"`, "sold", ""},
			{502, `502`, "unknown", ""},
		},
		`{from: body, pattern: '下单成功 (\d+)'}`: {{200, "<meta charset=gbk><p>" + placedInGBK + " 88</p>", "sold", "88"}},
	} {
		g, shop := openSale(t, launch(50), judgedBy(`outcome: http_status, order_id: `+source))
		for i, c := range replies {
			buyer := fmt.Sprint("buyer-", i)
			shop.answers(says(c.status, c.body, "Content-Type", "text/html"))
			g.send(buy(buyer)).hasStatus(c.status)
			g.hasHold(buyer, c.state)
			equal(t, "the order id in "+c.body, g.holds("buyer=" + buyer)[0].OrderID, c.want)
		}
	}
}
