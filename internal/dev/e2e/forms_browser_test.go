package e2e

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// formSite is a browser that reaches a formShop through two gateways, over a slow link.
type formSite struct {
	*formShop
	browser *testenv.Browser
	origin  string
}

func openFormSite(t *testing.T, filters, more string) formSite {
	t.Helper()
	s := startFormShop(t)
	a, b := s.fleet(t, filters, more)
	return formSite{s, testenv.StartBrowser(t), testenv.InsecureOrigin(testenv.Distant(t, 200*time.Millisecond, a.addr, b.addr))}
}

// shopper is a visitor with no cookies, and the number that the shop's next order will have.
type shopper struct {
	*testenv.Tab
	t     *testing.T
	site  formSite
	order int
}

func (s formSite) visit(t *testing.T, address string) shopper {
	t.Helper()
	tab := s.browser.NewTab(t)
	if strings.HasPrefix(address, "/") {
		address = s.origin + address
	}
	tab.Do(emulate(network.ClearBrowserCookies, struct{}{}), chromedp.Navigate(address))
	return shopper{tab, t, s, len(s.seen()) + 1}
}

// clicks finds the element once, because a page that is being left answers no questions.
func (s shopper) clicks(id string, pauses ...time.Duration) {
	s.t.Helper()
	at := func(axis string) float64 {
		value, err := strconv.ParseFloat(s.Text(fmt.Sprintf("document.getElementById(%q).getBoundingClientRect().%s + 5", id, axis)), 64)
		must(s.t, err)
		return value
	}
	click := chromedp.MouseClickXY(at("x"), at("y"))
	s.Do(click)
	for _, pause := range pauses {
		time.Sleep(pause)
		s.Do(click)
	}
}

func (s shopper) fillsIn() {
	s.t.Helper()
	s.Shows("Your details")
	s.clicks("street")
	s.Press("1 a&b")
}

func (s shopper) goesBack() {
	s.t.Helper()
	s.Text("history.back()")
	s.Shows("Your details")
}

// reaches waits for a page of the shop about this order, which must have come with the order's cookie.
func (s shopper) reaches(page string) {
	s.t.Helper()
	s.Shows(fmt.Sprintf("%s of order %d with order=%[2]d.", page, s.order))
}

// orderedOnce returns the order as the shop saw it.
func (s shopper) orderedOnce() visit {
	s.t.Helper()
	seen := s.site.seen()
	if len(seen) != s.order {
		s.t.Fatalf("the shop got %d orders, want 1", len(seen)-s.order+1)
	}
	return seen[s.order-1]
}

func TestAFormGoesOnAfterTheCaptcha(t *testing.T) {
	t.Parallel()
	site := openFormSite(t, "[stock_check, {captcha: human}, stock]", "")

	t.Run("a form is sent once as it was, and Back leads to the same order", func(t *testing.T) {
		ana := site.visit(t, "/shop/form?as=ana&gbk")
		ana.fillsIn()
		ana.Press("\r")
		ana.reaches("GET thanks")
		order := ana.orderedOnce()
		equal(t, "the body", order.body, "sku=1001&name=%D5%C5%C8%FD&street=1+a%26b")
		equal(t, "the target", order.target, "/shop/order?then=")
		equal(t, "the Referer", order.header.Get("Referer"), site.origin+"/shop/form?as=ana&gbk")
		ana.goesBack()
		ana.clicks("buy")
		ana.reaches("GET thanks")
		ana.orderedOnce()
	})
	t.Run("a multipart form on a checkout that was reached by POST and hides its origin", func(t *testing.T) {
		bo := site.visit(t, "/shop/cart?as=bo&gbk&multipart&policy=no-referrer&then=provider")
		bo.clicks("next")
		bo.fillsIn()
		bo.clicks("buy")
		bo.Shows(fmt.Sprintf("Pay for order %d.", bo.order))
		order := bo.orderedOnce()
		_, boundary, _ := strings.Cut(order.header.Get("Content-Type"), "boundary=")
		part := "--" + boundary + "\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n"
		equal(t, "the body", order.body, fmt.Sprintf(part+part+part+"--%s--\r\n", "sku", "1001", "name", gbkName, "street", "1 a&b", boundary))
		equal(t, "the Origin", order.header.Get("Origin"), "null")
	})
	t.Run("the page says that the form is kept", func(t *testing.T) {
		cy := site.visit(t, "/shop/form?as=cy")
		cy.Do(beforeEachPage(`Worker = class { postMessage() {} }`)) // a solver that never ends
		cy.clicks("buy")
		cy.Shows("What you submitted is kept")
		cy.Fits("captcha-form")
	})
	t.Run("a form of another site is not sent on", func(t *testing.T) {
		for _, policy := range []string{"origin", "no-referrer"} {
			di := site.visit(t, "/shop/form?as=di")
			di.Do(chromedp.Navigate(site.provider + "?policy=" + policy + "&to=" + url.QueryEscape(site.origin+"/shop/order")))
			di.clicks("buy")
			becomes(t, "the host", func() string { return di.Text("location.origin + document.readyState") }, site.origin+"complete")
			equal(t, "a kept form", di.Text(`document.getElementById("kept")`), "null")
			equal(t, "orders", len(site.seen()), di.order-1)
		}
	})
	t.Run("a double click with one token ends at the order", func(t *testing.T) {
		ed := site.visit(t, "/_stockgate/captcha/human?return="+url.QueryEscape("/shop/form?as=ed&multipart&then=slowly"))
		ed.fillsIn()
		ed.clicks("buy", 300*time.Millisecond)
		ed.reaches("GET thanks")
		equal(t, "the name is in UTF-8", strings.Contains(ed.orderedOnce().body, "张三"), true)
	})
}

func TestAQueuedWinnerGetsTheShopsOwnReply(t *testing.T) {
	t.Parallel()
	site := openFormSite(t, "[stock_check, stock]", ", queue: {rate: 100/s}")

	t.Run("a double click, a relative redirect, and Back", func(t *testing.T) {
		ana := site.visit(t, "/shop/form?as=ana&then=slowly")
		ana.fillsIn()
		ana.clicks("buy", 120*time.Millisecond)
		ana.reaches("GET thanks")
		equal(t, "the address", ana.Text("location.href"), fmt.Sprint(site.origin, "/shop/thanks?id=", ana.order))
		ana.goesBack()
		ana.clicks("buy")
		ana.reaches("GET thanks")
		ana.orderedOnce()
	})
	t.Run("a redirect to another host", func(t *testing.T) {
		bo := site.visit(t, "/shop/form?as=bo&then=provider")
		bo.clicks("buy")
		bo.Shows(fmt.Sprintf("Pay for order %d.", bo.order))
	})
	t.Run("a long page in GBK, whose links and forms work", func(t *testing.T) {
		cy := site.visit(t, "/shop/form?as=cy&then=page")
		cy.clicks("buy")
		cy.Shows("下单成功")
		cy.Fits("queued-reply")
		address := cy.Text("location.href")
		cy.clicks("help")
		cy.reaches("GET help")
		cy.Do(chromedp.Navigate(address))
		equal(t, "what the page's script did", cy.Text("document.title"), "Scripted")
		cy.clicks("pay")
		cy.reaches("POST pay")

		stranger := site.visit(t, address)
		stranger.Shows("下单成功")
		equal(t, "what the script did for a stranger", stranger.Text("document.title"), "")
		stranger.clicks("pay")
		stranger.Shows(fmt.Sprintf("POST pay of order %d with .", cy.order))
	})
	t.Run("the reason for a no", func(t *testing.T) {
		di := site.visit(t, "/shop/form?as=di&then=no")
		di.clicks("buy")
		di.Shows("We do not deliver there.")
	})
}
