package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const longName = "2027春季限定联名款男女同款轻量透气缓震跑步鞋 曜石黑"

// catalogue is the sale launch with the items 1001 to 1060, whose names differ only at the end.
func catalogue() string {
	var items []string
	for i := range 60 {
		items = append(items, fmt.Sprintf(`"%d": {name: "%s %d码", total: %d}`, 1001+i, longName, i+1, i+1))
	}
	ends := time.Now().Add(10 * time.Hour).UTC().Format(time.RFC3339)
	return fmt.Sprintf("sales: {launch: {ends: %s, items: {%s}}}", ends, strings.Join(items, ", "))
}

// flakyBalancer passes requests to an admin address, but fails those whose path has the text in broken.
type flakyBalancer struct {
	url    string
	broken atomic.Pointer[string]
}

func startFlakyBalancer(t *testing.T, adminAddr string) *flakyBalancer {
	b, proxy := new(flakyBalancer), httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: adminAddr})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if broken := b.broken.Load(); broken != nil && strings.Contains(r.URL.Path, *broken) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

func TestAWallScreenShowsACatalogueInChinese(t *testing.T) {
	t.Parallel()
	g, s := openSale(t, catalogue(), orderRoutes)
	g.send(buy("ana")).wins()
	g.send(buy("bo")).isRefused("sold_out")
	s.answers(no)
	g.send(order("cy", "1002", 1))

	balancer := startFlakyBalancer(t, g.adminAddr)
	d := dashboard{testenv.StartBrowser(t).NewTab(t), g}
	d.Speaks("zh-CN")
	d.Do(chromedp.EmulateViewport(1920, 1080), chromedp.Navigate(balancer.url+"/#token="+adminToken))
	d.panelShows("#stock", "售罄 1/60 种")
	becomes(t, "the orders from before the page opened", func() string {
		return d.Text(`[...document.querySelectorAll("#orders .key")].map((key) => key.textContent)`)
	}, "下单成功1,商城拒绝1,结果不明0,未发出0")
	d.panelShows("#gateways", "共 1 个，1 个正常")
	equal(t, "the items that are on the screen", d.Text(`[...document.querySelectorAll(".item")]
		.filter((item) => item.getBoundingClientRect().bottom <= innerHeight && item.scrollHeight <= item.clientHeight).length`), "60")

	d.goesByTheLedgersClock()
	for _, broken := range []string{"/api/", "panels/stock.js"} {
		d.survivesAnOutage(balancer, broken)
	}
	d.searchesAndSorts()

	d.goesTo("report")
	d.panelShows("#report", "商城拒绝了订单（1）")
	equal(t, "the item in most demand", d.Text(`[...document.querySelector(".demand tbody tr").cells].slice(0, 4).map((cell) => cell.textContent)`),
		longName+" 1码 1001,1,1,2")
	d.Fits("report")
	d.drawsALateRefund()
	d.fitsAThumb()
}

// drawsALateRefund adds a return to the timeline, a month after a sale whose steps are seconds.
func (d dashboard) drawsALateRefund() {
	d.Text(`((json) => (Response.prototype.json = async function () {
		const answer = await json.call(this), at = new Date(Date.now() + 30 * 864e5).toISOString();
		if (answer.timeline) answer.timeline.push({ at, attempts: 0, refused: 0, taken: 0, returned: 1, sold: -1 }), (answer.sale = "refunded");
		return answer;
	}))(Response.prototype.json), ""`)
	d.Click("#report .refresh")
	d.panelShows("#report", "refunded")
	d.panelShows("#report", "每格 1 秒")
}

func (d dashboard) goesByTheLedgersClock() {
	d.Text(`((now) => (Date.now = () => now() + 864e5))(Date.now)`)
	d.g.patches("sales/launch/items/1060", `{"total": 1000}`).hasStatus(200)
	d.panelShows("#stock", "1,000")
	d.panelShows("#stock .sale .badge", "进行中，还剩 9 小时")
}

func (d dashboard) survivesAnOutage(balancer *flakyBalancer, broken string) {
	balancer.broken.Store(&broken)
	d.Text("window.isOld = true, location.reload()")
	becomes(d.g.t, "whether the page has met the outage", func() string {
		return d.Text(`!window.isOld && document.readyState == "complete" && (!!window.token || !performance.getEntriesByType("resource")
			.filter((file) => file.name.endsWith("/stock.js")).every((file) => file.responseStatus == 200))`)
	}, "true")
	balancer.broken.Store(nil)
	d.panelShows("#stock", longName)
}

func (d dashboard) searchesAndSorts() {
	const skus = `[...document.querySelectorAll(".item .title small:first-of-type")].slice(0, 3).map((sku) => sku.textContent)`
	d.types("搜索商品", "9码 跑步鞋")
	d.panelShows("#stock", "6 / 60")
	equal(d.g.t, "the first items found", d.Text(skus), "1009,1019,1029")
	d.Text(`document.querySelector("#stock select").focus()`)
	d.Press(strings.Repeat(kb.ArrowDown, 3))
	becomes(d.g.t, "the items with the most left", func() string { return d.Text(skus) }, "1059,1049,1039")
}

func (d dashboard) fitsAThumb() {
	d.Do(chromedp.EmulateViewport(360, 740))
	for _, place := range [][2]string{{"live", longName}, {"holds", "ana"}} {
		d.goesTo(place[0])
		d.panelShows("main", place[1])
		equal(d.g.t, "targets under 44 px in "+place[0], d.Text(`[...document.querySelectorAll("a, button, input, select")]
			.filter((node) => node.checkVisibility() && Math.min(node.offsetWidth, node.offsetHeight) < 44).map((node) => node.outerHTML)`), "")
		equal(d.g.t, "whether "+place[0]+" fits a phone", d.Text("document.documentElement.scrollWidth <= innerWidth"), "true")
	}
}
