package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const (
	wooSaleItem, wooOrdinaryItem = 1001, 7

	wooClassicURL = "/?wc-ajax=checkout"
	wooBlockURL   = "/wp-json/wc/store/v1/checkout?_locale=site"
	wooBatchURL   = "/wp-json/wc/store/v1/batch"
)

// wooBuyer is a browser or an app. Its credential is a header: a guest's session, a login or a cart's token.
type wooBuyer struct{ name, header, credential string }

func (s *wooShop) guest(name string, products ...int) wooBuyer {
	for _, product := range products {
		s.add("t_"+name, product)
	}
	return wooBuyer{name, "Cookie", "theme=dark; " + wooSessionCookie + "=t_" + name + "%7C1%7C1%7Cmac"}
}

func (b wooBuyer) byToken() wooBuyer { return wooBuyer{b.name, "Cart-Token", wooToken("t_" + b.name)} }

func (b wooBuyer) form(target, payment, more string) call {
	body := "billing_email=" + b.name + "%40Example.com&payment_method=" + payment + more
	return post(target, "application/x-www-form-urlencoded; charset=UTF-8", body).with(b.header, b.credential)
}

func (b wooBuyer) json(target, body string) call {
	return post(target, "application/json", body).with(b.header, b.credential)
}

func (b wooBuyer) details(payment string) string {
	return fmt.Sprintf(`{"billing_address":{"email":"%s@example.com"},"payment_method":%q}`, b.name, payment)
}

func (b wooBuyer) classic(payment string) call { return b.form(wooClassicURL, payment, "") }
func (b wooBuyer) pays(order string) call {
	target := "/checkout/order-pay/" + order + "/?pay_for_order=true&key=wc_order_" + order
	return post(target, "application/x-www-form-urlencoded", "woocommerce_pay=1").with(b.header, b.credential)
}
func (b wooBuyer) block(payment string) call { return b.json(wooBlockURL, b.details(payment)) }

// The steps share one shop and one sale, and each starts where the last ended.
func TestTheWooCommerceRecipe(t *testing.T) {
	t.Parallel()
	for name, hpos := range map[string]bool{"with HPOS": true, "without HPOS": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wooSale(t, startWooShop(t, hpos))
		})
	}
}

func wooSale(t *testing.T, s *wooShop) {
	g := serveRecipeWith(t, "woocommerce", `\$\{SHOP_URL.*?\}`, s.url, `\$\{SHOP_DB.*?\}`, s.dbURL,
		`wait: 30s`, "wait: 200ms", `restock: true`, "restock: true\n      grace: 0s")

	wooNewVisitorsCanFillACart(g)
	wooDeclinedOrderKeepsItsUnitUntilItCloses(g, s)
	wooOrdersAreFollowed(g, s)
	traveller := wooWinnerLeavesToPay(g, s)
	wooCrowdGetsTheRest(g, s)
	wooWinnerComesBack(g, s, traveller)
	wooNoOtherWayIn(g, s)
	wooOrdinaryOrdersPass(g, s)
	wooCartCannotChangeUnderItsOrder(g, s)
	equal(t, "orders for the sale item", s.sold(wooSaleItem), 5)

	s.mark(g.holds("buyer=42")[0].OrderID, "wc-cancelled")
	g.hasCounts("1001", counts{Total: 5, Available: 1, Sold: 4})
	last := s.guest("last", wooSaleItem).block("offsite")
	becomes(t, "the order for the freed unit", func() string { return g.send(last).outcome() }, "200")

	wooRoomHoldsOnlyTheSale(g, s)
	equal(t, "a winner who comes back without a pass", g.send(last).outcome(), "200")

	s.checkout(wooVisit{session: "t_bo"}, "bo@example.com", "cod") // in the back office, past the gateway
	becomes(t, "the sale's pause", func() bool { return adminGet[struct{ Paused bool }](g, "/api/v1/sales/launch").Paused }, true)
}

// The shop gives these visitors another Cart-Token at every lookup.
func wooNewVisitorsCanFillACart(g *gateway) {
	for _, cookie := range []string{"theme=dark", wooSessionCookie + "=expired"} {
		visitor := wooBuyer{"new", "Cookie", cookie}
		for _, c := range []call{
			get("/shop/?add-to-cart=7").with(visitor.header, visitor.credential),
			get("/checkout-link/?products=7:1").with(visitor.header, visitor.credential),
			visitor.json("/wp-json/wc/store/v1/cart/add-item", `{"id":7}`),
			visitor.json(wooBatchURL, `{"requests":[{"method":"POST","path":"/wc/store/v1/cart/add-item","body":{"id":7}}]}`),
		} {
			r := g.send(c)
			r.expect(r.outcome() == "200", "the shop's own reply")
		}
	}
}

func wooDeclinedOrderKeepsItsUnitUntilItCloses(g *gateway, s *wooShop) {
	ana := s.guest("ana", wooSaleItem)
	equal(g.t, "a declined classic order", g.send(ana.classic("declined")).outcome(), "200")
	g.hasHold("ana@example.com", "unpaid")
	equal(g.t, "a second try that fails", g.send(ana.block("failed")).outcome(), "400")
	equal(g.t, "saving the block's fields", g.send(ana.json(wooBlockURL, `{}`).with("X-HTTP-Method-Override", "PUT")).outcome(), "200")
	g.send(ana.json("/wp-json/wc/store/v1/checkout/1", ana.details("cod"))).isRefused("denied")
	equal(g.t, "holds", len(g.holds("sale=launch")), 1)
	g.hasCounts("1001", counts{Total: 5, Available: 4, Held: 1})

	s.exec(`UPDATE wp_wc_orders SET date_updated_gmt = UTC_TIMESTAMP() - INTERVAL 16 MINUTE;
		UPDATE wp_posts SET post_modified_gmt = UTC_TIMESTAMP() - INTERVAL 16 MINUTE`)
	g.hasCounts("1001", counts{Total: 5, Available: 5})
}

func wooWinnerLeavesToPay(g *gateway, s *wooShop) wooBuyer {
	b := s.guest("flo", wooSaleItem)
	equal(g.t, "an order that is paid elsewhere", g.send(b.classic("offsite")).outcome(), "200")
	g.hasHold("flo@example.com", "unpaid")
	return b
}

// The sale has sold out meanwhile.
func wooWinnerComesBack(g *gateway, s *wooShop, b wooBuyer) {
	for _, c := range []call{b.classic("offsite"), b.block("declined"), b.pays(g.holds("buyer=flo@example.com")[0].OrderID)} {
		r := g.send(c)
		r.expect(r.header.Get("Stockgate-Reason") == "", "the shop's own reply")
	}
	g.hasCounts("1001", counts{Total: 5, Sold: 5})

	s.change("t_flo", func(session *wooSession) { session.cart = []int{wooSaleItem} })
	r := g.send(b.classic("cod"))
	r.expect(r.header.Get("Stockgate-Reason") != "", "a refusal of the same cart, once its order is paid")
	g.send(s.guest("ana").pays("1")).isRefused("sold_out") // her failed order has lost its unit
}

func wooOrdersAreFollowed(g *gateway, s *wooShop) {
	s.add("42", wooSaleItem)
	equal(g.t, "a customer's free order", g.send(wooBuyer{"one", "Cookie", wooLoginCookie + "=user42%7Cmac"}.classic("free")).outcome(), "200")
	g.hasHold("42", "sold")
	s.add("42", wooSaleItem)
	g.send(wooBuyer{"other", "Cookie", wooLoginCookie + "=user42%7Cmac"}.block("cod")).isRefused("buyer_limit")

	equal(g.t, "an order whose reply is lost", g.send(s.guest("cy", wooSaleItem).classic("lost")).outcome(), "outcome_unknown")
	g.hasHold("cy@example.com", "sold")
}

func wooCrowdGetsTheRest(g *gateway, s *wooShop) {
	g.answers(crowd{32, 8, func(i int) call {
		b := s.guest(fmt.Sprint("b", i), wooSaleItem, wooOrdinaryItem)
		return []call{
			b.classic("cod"), b.block("cod"), b.byToken().block("cod"), b.form("/wp-admin/admin-ajax.php", "cod", "&action=woocommerce_checkout"),
		}[i%4]
	}}, tally{"200": 2, "sold_out": 30})
	g.hasCounts("1001", counts{Total: 5, Held: 1, Sold: 4})

	var shown struct {
		Result, Messages, Code, Message string
		Data                            struct{ Status int }
	}
	bo, before := s.guest("bo", wooSaleItem), s.requests.Load()
	classic := g.send(bo.classic("cod")).hasStatus(200)
	must(g.t, json.Unmarshal([]byte(classic.body), &shown))
	classic.expect(shown.Result == "failure" && strings.Contains(shown.Messages, "woocommerce-error") && strings.Contains(shown.Messages, "sold out"), "a notice")
	block := g.send(bo.block("cod")).isRefused("sold_out")
	must(g.t, json.Unmarshal([]byte(block.body), &shown))
	block.expect(shown.Code == "stockgate_sold_out" && strings.Contains(shown.Message, "sold out") && shown.Data.Status == 409, "a REST error")
	equal(g.t, "requests that two losers cost WordPress", s.requests.Load()-before, 0)
}

func wooNoOtherWayIn(g *gateway, s *wooShop) {
	bo, plain := s.guest("bo"), s.guest("plain", wooOrdinaryItem)
	batch := `{"requests":[{"method":"POST","path":"/wc/store/v1/cart/add-item","body":{"id":1001}},` +
		`{"method":"POST","path":"/wc/store/v1/checkout","body":` + plain.details("cod") + `}]}`
	for _, c := range []call{
		bo.classic("cod").at("/any/page/?wc-ajax=check%3Cb%3Eout+"),
		bo.classic("cod").at("/wp-admin/admin-ajax.php?action=woocommerce_checkout"),
		bo.classic("cod").with("Cart-Token", wooToken("t_plain")),
		bo.block("cod").with("Cart-Token", wooToken("t_plain")+"forged"),
		plain.block("cod").with("Cart-Token", wooToken("t_bo")),
		bo.form(wooBlockURL, "cod", "&woocommerce_checkout_place_order=1").with("X-HTTP-Method-Override", "PUT"),
		bo.form("/", "cod", "&woocommerce_checkout_place_order=1"),
		bo.form("/", "cod", "&woocommerce_checkout_place_order="),
		bo.form("/checkout/order-pay/1/?key=wc_order_1", "cod", "&woocommerce_pay="),
		bo.form("/wp-json/wc/store/v1/cart?wc-ajax=checkout&rest_route=", "cod", ""),
		bo.form("/?key=wc_order_1", "cod", "&woocommerce_pay[]="),
		bo.form("/wp-admin/admin-ajax.php?action=woocommerce_checkout&key=wc_order_1", "cod", "&woocommerce_pay=1"),
		bo.block("cod").at("/wp-json/wc/store/checkout"),
		bo.block("cod").at("/index.php/wp-json/WC/Store/v1/Checkout/"),
		bo.block("cod").at("/?rest_route=/wc/store/v1/checkout"),
		bo.block("cod").at("/wp-json/wc/store/v1/cart?rest_route=/wc/store/checkout"),
		bo.block("cod").at(wooBlockURL+"&_method=POST").with("X-HTTP-Method-Override", "PUT"),
		plain.classic("cod").at(wooClassicURL + "&add-to-cart=1001"),
		plain.form(wooClassicURL, "cod", "&add-to-cart=1001"),
		plain.block("cod").at(wooBlockURL + "&add-to-cart=1001"),
		plain.json(wooBatchURL, batch),
		plain.json("/wp-json/batch/v1", batch),
		plain.json("/?rest_route=/wc/store/batch", batch),
	} {
		r := g.send(c)
		r.expect(r.header.Get("Stockgate-Reason") != "" && s.sold(wooSaleItem) == 5, "a refusal, and no order")
	}
}

func wooOrdinaryOrdersPass(g *gateway, s *wooShop) {
	di, before := s.guest("di"), s.sold(wooOrdinaryItem)
	s.change("t_di", func(session *wooSession) { session.removed = []int{wooSaleItem} })
	add := di.json(wooBatchURL, `{"requests":[{"method":"POST","path":"/wc/store/v1/cart/add-item","body":{"id":7}},`+
		`{"method":"PUT","path":"/wc/store/v1/checkout"}]}`)
	for _, c := range []call{
		add, di.classic("cod"), add, di.block("cod"), add, di.form("/checkout/", "cod", "&woocommerce_checkout_place_order=1"),
		add, di.classic("declined"),
		get("/shop/?add-to-cart=7"), get("/?s=checkout"), post("/?wc-api=payments", "text/xml", "<paid/>"),
	} {
		r := g.send(c)
		r.expect(r.outcome() == "200", "the shop's own reply")
	}
	equal(g.t, "paying for an ordinary order", g.send(di.pays(s.newest())).outcome(), "200")
	equal(g.t, "ordinary orders", s.sold(wooOrdinaryItem)-before, 4)
}

func wooCartCannotChangeUnderItsOrder(g *gateway, s *wooShop) {
	ed := s.guest("ed", wooOrdinaryItem)
	setWait := func(wait func()) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.beforeOrder = wait
	}
	defer setWait(nil)
	setWait(func() {
		for _, c := range []call{
			get("/?add-to-cart=1001").with(ed.header, ed.credential),
			ed.byToken().json("/wp-json/wc/store/v1/cart/add-item", `{"id":1001}`),
			get("/checkout-link/?products=1001:1").with(ed.header, ed.credential),
			get("/?wc-ajax=plugin_adds").with(ed.header, ed.credential+"; "+wooLoginCookie+"=user42%7Cforged"),
		} {
			equal(g.t, "a change to a cart that is being ordered", g.send(c).outcome(), "in_progress")
		}
		equal(g.t, "the back office", g.send(get("/wp-admin/edit.php").with(ed.header, ed.credential)).outcome(), "200")
		equal(g.t, "a change to another cart", g.send(get("/?add-to-cart=7")).outcome(), "200")
	})
	equal(g.t, "the order", g.send(ed.classic("cod")).outcome(), "200")
}

func wooRoomHoldsOnlyTheSale(g *gateway, s *wooShop) {
	g.turnsOnTheRoom("1001")
	hasty := s.guest("hasty", wooSaleItem)
	for _, c := range []call{hasty.classic("cod"), hasty.block("cod"), get("/product/launch/")} {
		g.comesTo(c, "waiting")
	}
	notice := g.send(hasty.classic("cod")).hasStatus(200)
	notice.expect(strings.Contains(notice.body, "/_stockgate/rooms/drop"), "a link to the room")
	for _, c := range []call{
		s.guest("fay", wooOrdinaryItem).classic("cod"), s.guest("gus", wooOrdinaryItem).block("cod"),
		get("/product/launch-socks/"), post("/?wc-api=payments", "text/xml", "<paid/>"),
	} {
		equal(g.t, c.String(), g.send(c).outcome(), "200")
	}
}
