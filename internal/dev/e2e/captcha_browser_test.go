package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// storefront is a shop's page that knows nothing of captchas, but goes where a reply's redirect says.
const storefront = `<!doctype html><title>Shop</title>%s<button id="buy">Buy</button><p id="said">Welcome</p>
<script>
buy.onclick = async () => {
  const reply = await (await fetch("/api/orders", {method: "POST", headers: {"Content-Type": "application/json"}, body: '{"sku":"1001"}'})).json();
  if (reply.redirect) location = reply.redirect;
  else said.textContent = reply.order_id ? "Order " + reply.order_id + " placed" : reply.reason;
};
</script>`

const browserRoutes = `
buyer: ip
captchas:
  human: {difficulty: 2000, rate: 1000/s, burst: 1000}
  tabs: {difficulty: 2000, rate: 1000/s, burst: 1000}
  hard: {difficulty: 100000000}
  scarce: {difficulty: 1, rate: 1/h, burst: 1}
  fickle: {difficulty: 1, bind: "header:Accept"}
  turnstile: {provider: turnstile, site_key: key, secret: s, verify_url: %[1]q}
  hcaptcha: {provider: hcaptcha, site_key: key, secret: s, verify_url: %[1]q}
  recaptcha: {provider: recaptcha, site_key: key, secret: s, verify_url: %[1]q}
  scored: {provider: recaptcha, action: buy, site_key: key, secret: s, verify_url: "%[1]s/scored"}
  geetest: {provider: geetest, site_key: key, secret: s, verify_url: %[1]q}
routes:
  - match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", outcome: http_status}
    filters: [{captcha: human}, stock]
    replies: {captcha_required: {status: 200, json: {redirect: "{captcha_url}"}}}
  - match: {path: /buy}
    upstream: shop
    order: {sale: launch, sku: "query:sku", outcome: http_status}
    filters: [{captcha: human}, stock]
  - {match: {path: /tabs}, upstream: shop, filters: [{captcha: tabs}]}
  - {match: {path: /hard}, upstream: shop, filters: [{captcha: hard}]}
  - {match: {path: /scarce}, upstream: shop, filters: [{captcha: scarce}]}
  - {match: {path: /fickle}, upstream: shop, filters: [{captcha: fickle}]}
  - {match: {path_prefix: /}, upstream: shop}`

// browsing is a browser before a gateway, on a name that is not a secure context.
type browsing struct {
	*testenv.Browser
	origin string
	orders *atomic.Int64
}

func (b browsing) open(t *testing.T, path string, first ...chromedp.Action[chromedp.Void]) *testenv.Tab {
	t.Helper()
	tab := b.NewTab(t)
	tab.Do(first...)
	tab.Text(fmt.Sprintf("location = %q", b.origin+path)) // Navigate fails when the page moves on before it has loaded
	return tab
}

func TestABrowserBuysThroughTheCaptchaOnPlainHTTP(t *testing.T) {
	t.Parallel()
	b := browsing{Browser: testenv.StartBrowser(t), orders: new(atomic.Int64)}
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		switch r.URL.Path {
		case "/api/orders", "/buy":
			fmt.Fprintf(w, `{"order_id":%d}`, b.orders.Add(1))
		case "/tagged":
			fmt.Fprintf(w, storefront, `<script src="/_stockgate/assets/captcha.js" data-captcha="human" defer></script>`)
		default:
			fmt.Fprintf(w, storefront, "")
		}
	})
	g := startGateway(t, upstreamAt(url), sqliteLedger, launch(10, "per_buyer: 10"), fmt.Sprintf(browserRoutes, serve(t, judgeWidget)))
	b.origin = testenv.InsecureOrigin(g.addr)

	t.Run("a page load is challenged in place", b.inPlace)
	t.Run("an AJAX checkout is sent to the challenge and back", b.redirected)
	t.Run("the script tag has a token ready for each order", b.tagged)
	t.Run("several tabs solve at once", b.tabs)
	t.Run("the page shows progress in both languages", b.languages)
	t.Run("what stops the check is explained", b.obstacles)
	t.Run("a refused solution is followed by a new challenge", b.secondTry)
	t.Run("each provider's widget is loaded, and its answer is taken", b.widgets)
}

func (b browsing) inPlace(t *testing.T) {
	next := b.orders.Load() + 1
	tab := b.open(t, "/buy?sku=1001#top")
	tab.Shows(fmt.Sprintf(`{"order_id":%d}`, next))
	equal(t, "the address", tab.Text("location.href"), b.origin+"/buy?sku=1001#top")
	equal(t, "how the page came", tab.Text(`performance.getEntriesByType("navigation")[0].type`), "reload")
	equal(t, "the secure context and its crypto", tab.Text("[isSecureContext, typeof crypto.subtle]"), "false,undefined")
}

func (b browsing) redirected(t *testing.T) {
	before := b.orders.Load()
	tab := b.open(t, "/product?id=7&from=mail")
	tab.Shows("Welcome")
	tab.Text(`said.textContent = "Leaving"`)
	tab.Do(chromedp.Click("#buy"))
	tab.Shows("Welcome")
	equal(t, "the address", tab.Text("location.href"), b.origin+"/product?id=7&from=mail")
	equal(t, "orders so far", b.orders.Load(), before)
	tab.Do(chromedp.Click("#buy"))
	tab.Shows(fmt.Sprintf("Order %d placed", before+1))
}

func (b browsing) tagged(t *testing.T) {
	tab := b.open(t, "/tagged")
	for range 2 {
		next := b.orders.Load() + 1
		becomes(t, "the tag's state", func() string { return tab.Text("document.documentElement.dataset.stockgateCaptcha") }, "ready")
		tab.Do(chromedp.Click("#buy"))
		tab.Shows(fmt.Sprintf("Order %d placed", next))
	}
}

func (b browsing) tabs(t *testing.T) {
	tabs := []*testenv.Tab{b.NewTab(t), b.NewTab(t), b.NewTab(t)}
	for _, tab := range tabs {
		tab.Text(fmt.Sprintf("location = %q", b.origin+"/tabs"))
	}
	for _, tab := range tabs {
		tab.Shows("Welcome")
	}
}

func (b browsing) languages(t *testing.T) {
	for language, want := range map[string]string{"en": "Checking your browser", "zh-CN": "正在验证"} {
		t.Run(language, func(t *testing.T) {
			// The solver is replaced by one that stops part of the way, so that the page holds still.
			tab := b.open(t, "/hard", speaking(language), beforeEachPage(`Worker = class {
				postMessage({parameters, first}) { if (first === 0) this.onmessage({data: {tried: parameters.data.max * 0.4}}); } }`))
			tab.Shows(want)
			becomes(t, "the progress", func() string { return tab.Text("progress.value") }, "40")
			tab.Fits("working-" + strings.ToLower(language))
		})
	}
}

func (b browsing) obstacles(t *testing.T) {
	tab := b.open(t, "/tabs", emulate(emulation.SetDocumentCookieDisabled, emulation.SetDocumentCookieDisabledParams{Disabled: true}))
	tab.Shows("Allow cookies")
	tab.Fits("cookies-en")
	tab.Do(emulate(emulation.SetDocumentCookieDisabled, emulation.SetDocumentCookieDisabledParams{}), chromedp.KeyEvent("\r"))
	tab.Shows("Welcome") // the button had the focus

	tab.Text(`location = "/fickle"`) // a page load and the solver's call never agree on Accept
	tab.Shows("the shop keeps asking")

	tab.Text(`location = "/scarce"`)
	tab.Shows("It is busy")

	b.open(t, "/hard", emulate(emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})).Shows("needs JavaScript")
}

func (b browsing) secondTry(t *testing.T) {
	tab := b.open(t, "/_stockgate/captcha/human?return=/back", beforeEachPage(`{ const encode = btoa; btoa = (text) =>
		encode((sessionStorage.solved = +(sessionStorage.solved || 0) + 1) > 1 ? text : text.replace(/"expiresAt":\d+/, '"expiresAt":1')); }`))
	tab.Shows("Welcome")
	equal(t, "challenges solved", tab.Text("sessionStorage.solved"), "2")
}

// widgetStandIn is served in place of every provider's script, and passes whoever has the right site key.
const widgetStandIn = `{
  const url = new URL(document.currentScript.src), answer = (key) => key + Math.random().toString(36).slice(2);
  const render = (box, o) => box.isConnected && o.callback(answer(o.sitekey));
  Object.assign(window, {
    "challenges.cloudflare.com": {turnstile: {render}},
    "js.hcaptcha.com": {hcaptcha: {render}},
    "www.recaptcha.net": {grecaptcha: url.searchParams.get("render") === "key" ?
      {ready: setTimeout.bind(), execute: async (key, o) => o.action === "buy" && answer(key)} : {ready: setTimeout.bind(), render}},
    "static.geetest.com": {initGeetest4: (o, ready) => ready({appendTo() {}, onError() {}, onSuccess: setTimeout.bind(),
      getValidate: () => ({lot_number: answer(o.captchaId), captcha_output: "o", pass_token: "p", gen_time: "1"})})},
  }[url.host]);
  window[url.searchParams.get("onload")]?.();
}`

func judgeWidget(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.FormValue("response")+r.FormValue("lot_number"), "key") {
		fmt.Fprint(w, `{"success":false,"status":"success","result":"fail"}`)
		return
	}
	score := ""
	if strings.Contains(r.URL.Path, "scored") {
		score = `,"score":0.9,"action":"buy"`
	}
	fmt.Fprintf(w, `{"success":true,"status":"success","result":"success"%s}`, score)
}

func (b browsing) widgets(t *testing.T) {
	tab := b.NewTab(t)
	requests := chromedp.Events(tab.Context(), fetch.RequestPaused)
	go func() {
		for paused, err := range requests {
			if err != nil {
				return
			}
			script := fetch.FulfillRequestParams{RequestID: paused.RequestID, ResponseCode: 200, Body: []byte(widgetStandIn)}
			_, _ = chromedp.Call(tab.Context(), fetch.FulfillRequest, script) // a failure shows as a page that does not go on
		}
	}()
	tab.Do(emulate(fetch.Enable, fetch.EnableParams{Patterns: []*fetch.RequestPattern{{URLPattern: "https://*"}}}))
	for _, name := range []string{"turnstile", "hcaptcha", "recaptcha", "scored", "geetest"} {
		tab.Text(fmt.Sprintf("location = %q", b.origin+"/_stockgate/captcha/"+name+"?return=/after-"+name))
		becomes(t, "the page", func() string { return tab.Text("location.pathname") }, "/after-"+name)
	}
}

func emulate[P, R any](command cdp.Command[P, R], params P) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, command, params)
		return err
	})
}

func speaking(language string) chromedp.Action[chromedp.Void] {
	return emulate(emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: "Mozilla/5.0", AcceptLanguage: language})
}

func beforeEachPage(script string) chromedp.Action[chromedp.Void] {
	return emulate(page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
}
