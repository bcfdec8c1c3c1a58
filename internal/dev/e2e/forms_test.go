package e2e

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const formRoutes = `
routes:
  - name: order
    match: {method: POST, path: /order}
    upstream: shop
    order: {sale: launch, sku: "form:sku", outcome: http_status}
    filters: [stock_check, stock]`

// submit is a browser's post of a form, with its cookies.
func submit(body, cookies string) call {
	return post("/order", "application/x-www-form-urlencoded", body).with("Accept", "text/html").with("Cookie", cookies)
}

// cookies is what a browser would send after the reply.
func (r reply) cookies() string {
	var pairs []string
	for _, line := range r.header.Values("Set-Cookie") {
		pair, _, _ := strings.Cut(line, ";")
		pairs = append(pairs, pair)
	}
	return strings.Join(pairs, "; ")
}

// follows checks for the reply to an earlier submit, and whether the shop's cookie came with it.
func (r reply) follows(first reply, withCookie bool) {
	r.t.Helper()
	r.expect(r.outcome() == replayed && r.status == first.status && r.body == first.body, "a replay of "+first.body)
	r.expect(strings.Contains(r.cookies(), "session=") == withCookie, fmt.Sprint("the shop's cookie: ", withCookie))
}

// hasInFlight waits until the gateway is handling n orders.
func (g *gateway) hasInFlight(n int) {
	g.t.Helper()
	testenv.Eventually(g.t, fmt.Sprint(n, " orders are in flight"), func() bool {
		return strings.Contains(g.scrape().body, fmt.Sprintf("stockgate_in_flight{kind=\"order\"} %d\n", n))
	})
}

func TestASecondSubmitOfAFormEndsWhereTheFirstEnds(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, redis string) {
		s := startShop(t)
		parts := []string{s.upstream(), sharedLedger(t), "buyer: cookie:sid", launch(3, "per_buyer: 2"), formRoutes, redis}
		a, b := startGateway(t, parts...), startGateway(t, parts...)

		resume := s.stallsFrom(1)
		first := a.begin(submit("sku=1001&buy.x=1&buy.y=2", "sid=ana; _ga_1=1"))
		s.awaits(1)
		second := b.begin(submit("sku=1001&buy.x=3&buy.y=4", "sid=ana; _ga_1=2"))
		b.hasInFlight(1)
		resume()
		placed := first().wins()
		second().follows(placed, true)
		b.send(submit("sku=1001&buy.x=5&buy.y=6", "sid=ana; "+placed.cookies())).follows(placed, false)
		b.send(submit("sku=1001&buy.x=5&buy.y=6", "sid=ana; device=other")).follows(placed, false)
		s.saw(1)

		t.Log("a no is shared too, and the next submit is a new try")
		refuse := make(chan struct{})
		s.answers(func(w http.ResponseWriter, v visit) { <-refuse; no(w, v) })
		first = a.begin(submit("sku=1001", "sid=bo"))
		s.awaits(2)
		testenv.Eventually(t, "the other gateway knows the hold", func() bool { return b.counts("1001").Held == 1 })
		second = b.begin(submit("sku=1001", "sid=bo"))
		b.hasInFlight(1)
		close(refuse)
		declined, repeated := first().hasStatus(402), second().hasStatus(402)
		equal(t, "the reason", repeated.body, declined.body)
		s.answers(yes)
		b.soonWins(submit("sku=1001", "sid=bo; "+placed.cookies())) // nor does another buyer's receipt count

		t.Log("another form is another order, and the last unit's repeat is no loser")
		last := a.send(submit("sku=1001&note=gift", "sid=ana")).wins()
		b.send(submit("sku=1001&note=gift", "sid=ana")).follows(last, true)
		a.send(submit("sku=1001&note=gift", "sid=cy")).isRefused("sold_out")
	})
}

func TestStrangersAtOneAddressDoNotSeeEachOthersOrders(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	g := startGateway(t, s.upstream(), sqliteLedger, "buyer: ip", launch(10, "per_buyer: 4"), formRoutes)
	ana := g.send(submit("sku=1001", "sid=ana")).wins()
	g.send(submit("sku=1001", "sid=bo")).wins()
	g.send(submit("sku=1001", "sid=ana; "+ana.cookies())).follows(ana, false)

	// Without a session, only the receipt tells two browsers apart, once it has had time to arrive.
	cy := g.send(submit("sku=1001", "lang=zh")).wins()
	g.soonWins(submit("sku=1001", "lang=zh"))
	g.send(submit("sku=1001", "lang=zh; "+cy.cookies())).follows(cy, false)
	s.saw(4)
}

func TestABuyerWhoMayHaveMoreOrdersAgainOnPurpose(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	g := startGateway(t, s.upstream(), sqliteLedger, "buyer: cookie:sid", launch(10, "per_buyer: 2"), formRoutes)
	g.send(submit("sku=1001&note=a", "sid=bo")).wins()
	atLimit := g.send(submit("sku=1001&note=b", "sid=bo")).wins()
	first := g.send(submit("sku=1001", "sid=ana")).wins()
	again, second := submit("sku=1001", "sid=ana; "+first.cookies()), reply{}
	testenv.Eventually(t, "the same form is a new order", func() bool {
		time.Sleep(250 * time.Millisecond) // the wait is long, and need not be busy
		second = g.send(again)
		return second.outcome() != replayed
	})
	g.send(again).follows(second.wins(), true)
	g.send(submit("sku=1001&note=b", "sid=bo; "+atLimit.cookies())).follows(atLimit, false)
	g.send(submit("sku=1001&note=c", "sid=bo")).isRefused("buyer_limit")
	s.saw(4)
}

func TestASecondSubmitIsRecognizedWithLookupsAndLosersCostNone(t *testing.T) {
	t.Parallel()
	s, carts := startShop(t), &cartService{carts: map[string][]line{"bo": {{"1001", 1}}}, afterLook: map[string][]line{"bo": nil}}
	g := startGateway(t, carts.file(t, s), sqliteLedger, launch(2), formRoutes+`
  - {match: {path: /checkout}, upstream: shop, order: {`+lookedUpOrder+`, outcome: http_status}, filters: [stock_check, stock]}`)
	bo := g.send(submit("pay=cash", "sid=bo").at("/checkout")).wins()
	g.send(submit("pay=cash", "sid=bo").at("/checkout")).follows(bo, true) // the cart is empty by now
	g.send(submit("pay=cash", "sid=cy").at("/checkout")).isRefused("bad_request")

	ana := g.send(submit("sku=1001", "sid=ana")).wins()
	g.send(submit("sku=1001", "sid=ana")).follows(ana, true)
	carts.lookups()
	g.send(submit("sku=1001", "sid=cy")).isRefused("sold_out")
	equal(t, "a loser's lookups", carts.lookups(), [2]int{})
	s.saw(2)
}

func TestAKeptFormOpensOnlyInItsOwnBrowserAndSite(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	g := startGateway(t, s.upstream(), sqliteLedger, "buyer: ip", launch(10), "captchas: {human: {difficulty: 1}}", "server: {max_body_size: 100KB}",
		strings.Replace(formRoutes, "stock_check", "{captcha: human}", 1))
	kept, long := regexp.MustCompile(`action="(.*?)".*name="stockgate_form" value="(.*?)"`), "sku=1001&note="+strings.Repeat("a", 95_000)
	for _, foreign := range [][2]string{{"Origin", "https://other.example"}, {"Sec-Fetch-Site", "same-site"}, {"Referer", "http://other.example/"}} {
		r := g.send(submit(long, "").with(foreign[0], foreign[1])).isRefused("captcha_required")
		r.expect(!kept.MatchString(r.body), "no kept form")
	}
	probe := g.send(submit(long, "").with("Origin", "null")).hasStatus(307)
	r := g.send(submit(long, "").with("Origin", "null").at(probe.header.Get("Location"))).isRefused("captcha_required")
	r.expect(!kept.MatchString(r.body), "no kept form without the cookie")

	challenge := g.send(submit(long, "").with("Origin", "http://shop.example")).isRefused("captcha_required")
	found := kept.FindStringSubmatch(challenge.body)
	challenge.expect(found != nil, "a kept form")
	resend := func(cookies string) call {
		return submit("stockgate_form="+found[2], cookies).at(html.UnescapeString(found[1])).with("Stockgate-Captcha", g.earns("anybody"))
	}
	g.send(resend("")).isRefused("bad_request")
	g.send(resend(probe.cookies())).isRefused("bad_request")
	g.send(resend(challenge.cookies()).with("Origin", "https://other.example")).isRefused("bad_request")
	g.send(resend(challenge.cookies()).at("/order?other&_stockgate=form")).isRefused("bad_request")
	s.saw(0)
	placed := g.send(resend(challenge.cookies())).wins()
	equal(t, "the shop got the form", s.last().body == long && s.last().target == "/order", true)
	g.send(resend(challenge.cookies()+"; "+placed.cookies())).follows(placed, false)
	s.saw(1)
}

func TestAtOneAddressOnlyASessionGetsTheShopsCookiesAgain(t *testing.T) {
	t.Parallel()
	for _, buyer := range []string{"ip", "header:X-Real-IP"} {
		s := startShop(t)
		g := startGateway(t, s.upstream(), sqliteLedger, "buyer: "+buyer, launch(10), formRoutes)
		sent := 0
		for cookies, isSession := range map[string]bool{
			"": false,
			"wordpress_test_cookie=WP%20Cookie%20check; route=5f0c2a9be1d34c77a0b1": false,
			"lang=zh; PHPSESSID=9b1deb4d3b7d4bad9bdd2b0d7b":                         true,
		} {
			order := submit("sku=1001", cookies).with("X-Real-IP", "192.0.2.7")
			sent++
			resume := s.stallsFrom(sent)
			first := g.begin(order)
			s.awaits(sent)
			second := g.begin(order)
			g.hasInFlight(2)
			resume()
			placed := first().wins()
			second().follows(placed, isSession)
		}
	}
}

func TestJavasDefaultHeadersDoNotMakeARequestAForm(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	g := startGateway(t, s.upstream(), sqliteLedger, "buyer: cookie:sid", launch(10), formRoutes)
	for range 2 {
		g.send(submit("sku=1001", "sid=ana").with("User-Agent", "Java/1.8.0_402")).wins()
	}
	s.saw(2)
}

func TestOneCaptchaTokenBuysOnePlaceInARoom(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, redis string) {
		s := startShop(t)
		g := startGateway(t, s.upstream(), sqliteLedger, redis, "buyer: cookie:sid", launch(10), "captchas: {human: {difficulty: 1}}",
			"rooms: {drop: {sale: launch, captcha: human}}", strings.Replace(formRoutes, "stock_check", "{captcha: human}, {room: drop}", 1))
		order := submit("sku=1001", "sid=ana").with("Origin", "http://shop.example")
		token := g.earns("anybody")
		first := g.send(order.showing(token)).hasStatus(429)
		g.send(order.showing(token)).isRefused("captcha_required")
		g.send(submit("sku=1001", "sid=ana; "+first.cookies()).showing(token)).wins()
	})
}

func TestASecondSubmitPassesARoomAfterTheCartWasEmptied(t *testing.T) {
	t.Parallel()
	s, carts := startShop(t), &cartService{carts: map[string][]line{"bo": {{"1001", 1}}}, afterLook: map[string][]line{"bo": nil}}
	g := startGateway(t, carts.file(t, s), sqliteLedger, launch(2), "rooms: {drop: {sale: launch}}", `
routes:
  - {match: {path: /checkout}, upstream: shop, order: {`+lookedUpOrder+`, outcome: http_status}, filters: [{room: drop}, stock]}`)
	pass := g.send(post("/_stockgate/rooms/drop", "text/plain", "")).hasStatus(200)
	order := submit("pay=cash", "sid=bo; "+pass.cookies()).at("/checkout")
	placed := g.send(order).wins()
	g.send(order).follows(placed, true)
	s.saw(1)
}
