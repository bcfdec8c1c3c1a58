package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const brandedRoutes = `
buyer: ip
pages: {title: Acme Shoes, logo: /logo.svg, stylesheet: /brand.css, home: /home}
limits:
  brief: {by: ip, rate: 20/m, burst: 1}
captchas:
  human: {difficulty: 1}
sales:
  open: {per_buyer: 1, items: {shoe: {total: 5}}}
  later: {starts: "2200-01-01T02:00:00Z", items: {early: {total: 1}}}
  waves: {items: {wave: {total: 1, waves: [{at: "2200-01-01T02:00:00Z", units: 1}]}}}
routes:
  - match: {method: POST, path: /order}
    upstream: shop
    order: {sale: [open, later, waves], sku: "form:sku", quantity: "form:qty", outcome: http_status}
    filters: [stock]
  - {match: {path: /limited}, upstream: shop, filters: [limit: brief]}
  - {match: {path: /denied}, upstream: shop, filters: [deny]}
  - {match: {path: /checked}, upstream: shop, filters: [captcha: human]}
  - upstream: shop`

// brandedShop is a shop of plain forms, with a logo and a stylesheet for the gateway's pages.
func brandedShop(w http.ResponseWriter, r *http.Request) {
	kind, body := "text/html", ""
	switch r.URL.Path {
	case "/logo.svg":
		kind, body = "image/svg+xml", `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle cx="20" cy="20" r="18" fill="#c8102e"/></svg>`
	case "/brand.css":
		kind, body = "text/css", ":root { --accent: #c8102e; --tint: #fdecee } @media (prefers-color-scheme: dark) { :root { --accent: #ff8a9b; --tint: #40202a } }"
	case "/order":
		body = "Thank you"
	case "/form":
		// Each form differs, or a second order would be taken for a double click.
		body = `<form method="post" action="/order"><input type="hidden" name="form" value="` + rand.Text() + `">` +
			`<input id="sku" name="sku"><input id="qty" name="qty"><button id="buy">Buy</button></form>`
	default:
		body = "The shop at " + r.URL.Path
	}
	w.Header().Set("Content-Type", kind)
	fmt.Fprint(w, body)
}

func TestAShopperIsToldWhatHappenedAndWhatToDoNext(t *testing.T) {
	t.Parallel()
	browser := testenv.StartBrowser(t)
	shop := upstreamAt(serve(t, brandedShop))
	g := startGateway(t, shop, sqliteLedger, brandedRoutes)
	origin := testenv.InsecureOrigin(testenv.Distant(t, 200*time.Millisecond, g.addr))
	open := func(t *testing.T, language string) *testenv.Tab {
		tab := browser.NewTab(t)
		tab.Do(speaking(language), emulate(emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Shanghai"}))
		return tab
	}
	submit := func(tab *testenv.Tab, sku, quantity string) {
		tab.Do(chromedp.Navigate(origin+"/form"), chromedp.Click("#sku"))
		tab.Press(sku)
		tab.Do(chromedp.Click("#qty"))
		tab.Press(quantity)
		tab.Do(chromedp.Click("#buy"))
	}
	// follow presses Tab until the element has the focus, and then Enter.
	follow := func(t *testing.T, tab *testenv.Tab, id string) {
		becomes(t, "the focus", func() string { tab.Do(chromedp.KeyEvent("\t")); return tab.Text("document.activeElement.id") }, id)
		tab.Press("\r")
	}

	t.Run("a wrong quantity leads back to the form, and a second order to the shop", func(t *testing.T) {
		tab := open(t, "en")
		submit(tab, "shoe", "x")
		tab.Shows("Please choose a quantity")
		equal(t, "the page names the source", strings.Contains(tab.Text("document.documentElement.outerHTML"), "form:qty"), false)
		equal(t, "the title", tab.Text("document.title"), "Please choose a quantity · Acme Shoes")
		becomes(t, "the logo's width", func() string { return tab.Text("document.images[0].naturalWidth") }, "40")
		becomes(t, "the brand's colour", func() string { return tab.Text(`getComputedStyle(document.links[0]).color`) }, "rgb(200, 16, 46)")
		tab.Fits("quantity")
		follow(t, tab, "back")
		becomes(t, "the form's item", func() string { return tab.Text("sku.value") }, "shoe")

		submit(tab, "shoe", "2")
		tab.Shows("more than one buyer may have")
		submit(tab, "shoe", "1")
		tab.Shows("Thank you")
		submit(tab, "shoe", "1")
		tab.Shows("You already have one")
		tab.Fits("limit")
		follow(t, tab, "home")
		tab.Shows("The shop at /home")
	})

	t.Run("the start and the next wave are in the shopper's time", func(t *testing.T) {
		for language, want := range map[string][3]string{
			"en-US": {"has not started", "Sold out for now", "January 1, 2200 at 10:00"}, "zh-CN": {"尚未开始", "本轮已抢完", "10:00"},
		} {
			tab := open(t, language)
			for i, sku := range []string{"early", "wave"} {
				submit(tab, sku, "1")
				tab.Shows(want[i])
				tab.Shows(want[2])
				first := tab.Text("left.textContent")
				testenv.Eventually(t, "the countdown moves", func() bool { return tab.Text("left.textContent") != first })
				tab.Fits(sku + "-" + language)
			}
		}
	})

	t.Run("a wait is counted down, and then the page can be asked for again", func(t *testing.T) {
		tab := open(t, "en")
		// The page's clock stands still until the test moves it.
		tab.Do(beforeEachPage(`{ const start = Date.now(); window.passed = 0; Date.now = () => start + passed; }`))
		testenv.Eventually(t, "the limit refuses", func() bool {
			tab.Do(chromedp.Navigate(origin + "/limited"))
			return strings.Contains(tab.Text("document.body.innerText"), "You can try again in")
		})
		equal(t, "the button is hidden", tab.Text("again.hidden"), "true")
		tab.Fits("limited")
		tab.Text("passed += 3000")
		tab.Shows("You can try again now")
		tab.Fits("limited-over")
		testenv.Eventually(t, "the limit lets the page through", func() bool {
			tab.Text("passed += 3000")
			if tab.Text("!again.hidden && !window.clicked && (clicked = true)") == "true" { // a second click would cancel the first
				tab.Do(chromedp.Click("#again"))
			}
			return strings.Contains(tab.Text("document.body.innerText"), "The shop at /limited")
		})
	})

	t.Run("the gateway's own routes follow the language and the brand", func(t *testing.T) {
		tab := open(t, "zh-CN")
		tab.Do(chromedp.Navigate(origin + "/_stockgate/captcha/absent"))
		tab.Shows("页面不存在")
		tab.Shows("Acme Shoes")
	})

	t.Run("a template of the shop's own holds a refusal and the captcha", func(t *testing.T) {
		const template = "\ufeff<!doctype html>\r\n<html lang={language}><head>{head}</head>\r\n" +
			`<body style="font-family: sans-serif"><nav><p>Acme's own header</nav>{content}<script>document.title = "Own script"</script>`
		must(t, os.WriteFile(filepath.Join(g.dir, "page.html"), []byte(template), 0o600))
		g.configure(shop, sqliteLedger, strings.Replace(brandedRoutes, "pages: {", "pages: {template: page.html, ", 1))
		tab := open(t, "en")
		testenv.Eventually(t, "the template is in use", func() bool {
			tab.Do(chromedp.Navigate(origin + "/denied"))
			return tab.Text("document.title") == "Own script"
		})
		tab.Shows("This request is not allowed")
		equal(t, "the browser's mode", tab.Text("document.compatMode"), "CSS1Compat")
		tab.Fits("template")
		tab.Text(`location = "/checked"`)
		tab.Shows("The shop at /checked")
	})
}
