package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// serveOpenCartRecipe runs the recipe as it is committed.
func serveOpenCartRecipe(t *testing.T, name string, s *openCart) *gateway {
	t.Helper()
	g := &gateway{t: t, addr: testenv.FreeAddr(t), adminAddr: testenv.FreeAddr(t), dir: t.TempDir()}
	recipe, err := os.ReadFile(filepath.Join(moduleRoot, "configs", name+".yaml"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(g.dir, "gateway.yaml"), recipe, 0o600))
	cmd := command(t, g.dir, "serve", "-c", "gateway.yaml")
	cmd.Env = append(cmd.Env, "LISTEN="+g.addr, "ADMIN_LISTEN="+g.adminAddr, "ADMIN_TOKEN="+adminToken,
		"SHOP_URL="+s.url, "SHOP_DB="+s.dsn, "POLL_EVERY=200ms")
	g.launch(cmd)
	g.awaitStart()
	g.hasCounts("40", counts{Total: 5, Available: 5})
	return g
}

// openCartSale is one sale, told in steps that build on each other.
type openCartSale struct {
	*gateway
	shop *openCart
}

func TestOpenCartRecipe(t *testing.T) {
	t.Parallel()
	shop := startOpenCart(t, false)
	s := openCartSale{serveOpenCartRecipe(t, "opencart", shop), shop}

	s.deniesOtherWaysToOrder()
	s.sellsFiveToFortyWhoDoubleClick()
	s.stopsEverySpelling()
	s.seesADraftThatASlowPageRestores()
	s.sellsAnOrdinaryProduct()
	s.resellsACancelledUnit()
	s.holdsOnlyTheSaleInItsRoom()
}

func TestOpenCart4Recipe(t *testing.T) {
	t.Parallel()
	shop := startOpenCart(t, true)
	s := openCartSale{serveOpenCartRecipe(t, "opencart4", shop), shop}
	const payment = "extension/opencart/payment/"

	loser := s.drafted("loser", 0, openCartSaleItem)
	for method, want := range map[string]string{"stripe.card": "denied", "cod.cod": "200"} {
		c := post("/index.php?route=checkout/payment_method.save", "application/x-www-form-urlencoded", "payment_method="+method)
		equal(t, "choosing "+method, s.send(c.with("Cookie", "OCSESSID="+string(loser))).outcome(), want)
	}

	shop.exec(`INSERT INTO oc_session VALUES ('staff', '{"user_id":1,"user_token":"secret"}')`)
	save := func(token, order string, quantity int) string {
		form := fmt.Sprintf("order_id=%s&email=a@example.com&product[0][product_id]=40&product[0][quantity]=%d", order, quantity)
		c := post("/admin/index.php?route=sale/order.call&call=confirm&user_token="+token, "application/x-www-form-urlencoded", form)
		return s.send(c.with("Cookie", "OCSESSID=staff; OCSESSID="+string(loser))).outcome()
	}
	equal(t, "a stranger's order in the back office", save("guess", "0", 1), "no_buyer")
	equal(t, "an order in the back office", save("secret", "0", 1), "200")
	s.hasHold("a@example.com", "unpaid")
	order := s.holds("buyer=a@example.com")[0].OrderID
	equal(t, "saving it again", save("secret", order, 1), "200")
	equal(t, "saving it with more units", save("secret", order, 2), "idempotency_mismatch")

	var visitors []openCartVisitor
	for i := range 12 {
		visitors = append(visitors, s.drafted(fmt.Sprint("guest", i), 0, openCartSaleItem))
	}
	s.answers(crowd{12, 12, func(i int) call { return visitors[i].asks(payment + "cod.confirm") }}, tally{"200": 4, "sold_out": 8})

	control := s.drafted("control", 0, openCartOrdinary)
	for _, spelling := range []string{"c.od.confirm", "cod..confirm", "c_od.confirm", "c|od|confirm", "c%257Cod.confirm"} {
		equal(t, spelling, s.send(loser.asks(payment+spelling)).hasStatus(200).body, `{"error":"This item is sold out."}`)
		s.send(control.asks(payment + spelling)).hasStatus(200)
		equal(t, "the ordinary product's totals after "+spelling, shop.totals(openCartOrdinary), "1 orders, stock 99")
		shop.setStatus(shop.draftOf(control), "0")
	}
	equal(t, "the shop's totals", shop.totals(openCartSaleItem), "5 orders, stock 0")
}

// drafted is a visitor before the last button, paying cash on delivery.
func (s openCartSale) drafted(name string, customer, product int) openCartVisitor {
	s.t.Helper()
	v := s.shop.visitor(name, customer, product, "cod")
	s.send(v.drafts()).hasStatus(200)
	return v
}

func (s openCartSale) deniesOtherWaysToOrder() {
	for product, want := range map[int]string{openCartSaleItem: "denied", openCartOrdinary: "200"} {
		v := s.shop.visitor(fmt.Sprint("card", product), 0, product, "worldpay")
		token := fmt.Sprint("token", product)
		s.shop.exec("INSERT INTO oc_cart VALUES (1, 0, ?, ?, 1)", token, product)
		emptied := s.drafted(fmt.Sprint("emptied", product), 0, product)
		s.shop.exec("DELETE FROM oc_cart WHERE session_id = ?", emptied)
		for _, c := range []call{
			v.drafts(),
			v.asks("extension/module/paypal_smart_button/completeOrder"),
			emptied.asks("extension/payment/worldpay/send"),
			get("/index.php?route=api/order/add&api_token=" + token),
			get("/index.php?route=api/order/edit&api_token=" + token),
		} {
			equal(s.t, c.String(), s.send(c).outcome(), want)
		}
	}
	s.send(get("/index.php?route=extension/payment/skrill/callback")).hasStatus(200)

	// The shop answers 200 and places nothing, as the session has chosen another method.
	s.send(s.drafted("mixed", 0, openCartSaleItem).asks("extension/payment/cheque/confirm")).hasStatus(200)
	s.hasCounts("40", counts{Total: 5, Available: 5})
}

func (s openCartSale) sellsFiveToFortyWhoDoubleClick() {
	first := s.drafted("customer", 7, openCartSaleItem)
	s.send(first.confirms()).hasStatus(200)
	s.send(s.drafted("elsewhere", 7, openCartSaleItem).confirms()).isShown("buyer_limit")

	visitors := []openCartVisitor{first}
	for i := range 39 {
		visitors = append(visitors, s.drafted(fmt.Sprint("guest", i), 0, openCartSaleItem))
	}
	clicks := crowd{80, 80, func(i int) call { return visitors[i/2].confirms() }}
	got := clicks.rush(s.gateway)
	got[replayed] += got["in_progress"] // a second click may overtake a slow settlement
	delete(got, "in_progress")
	equal(s.t, "the clicks", fmt.Sprint(got), fmt.Sprint(tally{"200": 4, replayed: 6, "sold_out": 70}))
	equal(s.t, "the shop's totals", s.shop.totals(openCartSaleItem), "5 orders, stock 0")
}

func (s openCartSale) stopsEverySpelling() {
	const route = "route=extension/payment/cod/confirm"
	spellings := []string{
		"HEAD /index.php?" + route, "PUT /index.php?" + route, "OPTIONS /index.php?" + route,
		"GET /?" + route, "GET /iphone?" + route, "GET //index.php?" + route, "GET /image/none.png?" + route,
		"GET /index.php?%72" + route[1:], "GET /index.php?+" + route, "GET /index.php?" + route + "/x/y",
		"GET /index.php?route=common/home&" + route,
		"GET /index.php?route%00x=extension/payment/cod/confirm",
		"GET /index.php?route=/extension//payment/cod/CONFIRM",
		"GET /index.php?route=extension/pay-ment/c.od/confirm",
	}
	v, control := s.drafted("speller", 0, openCartSaleItem), s.drafted("control", 0, openCartOrdinary)
	for _, spelling := range spellings {
		c := v.confirms()
		c.method, c.target, _ = strings.Cut(spelling, " ")
		r := s.send(c)
		r.expect(r.outcome() == "sold_out" || r.outcome() == "bad_request", "a refusal")

		c.headers = control.confirms().headers
		exchange(s.t, strings.TrimPrefix(s.shop.url, "http://"), c).hasStatus(200)
		equal(s.t, "the totals after "+spelling+" straight to the shop", s.shop.totals(openCartOrdinary), "1 orders, stock 99")
		s.shop.setStatus(s.shop.draftOf(control), "0")
	}
	// The page would put the status before an error's text, and takes any 200 for the success of a free order.
	r := s.send(v.confirms()).hasStatus(200)
	equal(s.t, "the alert", r.body, "{\"redirect\":\"javascript:alert(`This item is sold out.`)\"}")
	s.send(v.asks("extension/payment/free_checkout/confirm")).hasStatus(409)
}

// The session names an ordinary draft when the order comes, and one with the sale item a moment later.
func (s openCartSale) seesADraftThatASlowPageRestores() {
	v := s.drafted("swapper", 0, openCartSaleItem)
	other := s.drafted("other", 0, openCartOrdinary)
	page := s.begin(openCartVisitor(strings.ToUpper(string(v))).asks("common/slow"))
	testenv.Eventually(s.t, "the slow page has its session", func() bool { return len(s.shop.loaded) > 0 })
	s.shop.exec("UPDATE oc_session SET data = JSON_SET(data, '$.order_id', ?) WHERE session_id = ?", s.shop.draftOf(other), v)

	confirm := s.begin(v.confirms())
	for range 5 { // others are served meanwhile, which gives an order that does not wait the time to get through
		s.send(other.asks("common/home")).hasStatus(200)
	}
	s.send(v.confirms().at("/catalog/view/javascript/jquery-3.7.1.min.js")).hasStatus(200)
	close(s.shop.finish)
	page().hasStatus(200)
	confirm().isShown("sold_out")
}

func (s openCartSale) sellsAnOrdinaryProduct() {
	r := s.send(s.drafted("ordinary", 7, openCartOrdinary).confirms())
	r.expect(strings.Contains(r.body, "checkout/success"), "the shop's redirect")
	equal(s.t, "the ordinary product's totals", s.shop.totals(openCartOrdinary), "1 orders, stock 99")
}

func (s openCartSale) resellsACancelledUnit() {
	s.send(get("/index.php?route=api/order/history&api_token=t&order_status_id=7&order_id=" + s.holds("buyer=7&state=unpaid")[0].OrderID)).hasStatus(200)
	s.hasCounts("40", counts{Total: 5, Available: 1, Held: 4})
	late := s.drafted("late", 0, openCartSaleItem)
	becomes(s.t, "the late order", func() string { return s.send(late.confirms()).outcome() }, "200")

	// At the shop this would revive the cancelled order.
	s.send(openCartSessionID("customer").confirms()).isShown("sold_out")
	equal(s.t, "the shop's totals", s.shop.totals(openCartSaleItem), "5 orders, stock 0")
}

func (s openCartSale) holdsOnlyTheSaleInItsRoom() {
	s.turnsOnTheRoom("40")
	s.comesTo(s.drafted("hasty", 0, openCartSaleItem).confirms(), "waiting")
	s.comesTo(get("/index.php?route=product/product&product_id=40"), "waiting")
	for _, c := range []call{
		s.drafted("beside", 0, openCartOrdinary).confirms(),
		get("/index.php?route=product/product&product_id=400"),
		get("/index.php?route=extension/payment/skrill/callback"),
	} {
		equal(s.t, c.String(), s.send(c).outcome(), "200")
	}
}

// isShown is a refusal with status 200, which is the only kind that the shop's page shows as it is.
func (r reply) isShown(reason string) {
	r.t.Helper()
	r.hasStatus(200).expect(r.outcome() == reason, "the refusal "+reason)
}
