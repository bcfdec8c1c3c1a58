package router

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/request"
)

// routeRig is a table whose routes are written "NAME CONDITION...". A name that starts with
// "stock" or "limit" has that filter. A condition is a method, @host, /path, /prefix* or ~regex,
// and "or" starts an alternative.
type routeRig struct {
	routes []*config.Route
	table  *Table
	// maxBody is max_body_size, if it is not 1000.
	maxBody int
}

func newRouteRig(lines ...string) *routeRig {
	g := new(routeRig)
	for _, line := range lines {
		words := strings.Fields(line)
		route := &config.Route{Name: words[0], Match: []config.Match{{}}}
		if strings.HasPrefix(route.Name, "stock") {
			route.Filters = []config.Filter{{Kind: config.StockFilter}}
		} else if strings.HasPrefix(route.Name, "limit") {
			route.Filters = []config.Filter{{Kind: config.LimitFilter, Name: strings.TrimRight(route.Name, "'")}}
		}
		for _, word := range words[1:] {
			switch m := &route.Match[len(route.Match)-1]; {
			case word == "or":
				route.Match = append(route.Match, config.Match{})
			case word[0] == '@':
				m.Host = word[1:]
			case word[0] == '~':
				m.PathRegex = regexp.MustCompile(word[1:])
			case strings.HasSuffix(word, "*"):
				m.PathPrefix = strings.TrimSuffix(word, "*")
			case word[0] == '/':
				m.Path = word
			default:
				m.Method = append(m.Method, word)
			}
		}
		g.routes = append(g.routes, route)
	}
	g.table = New(g.routes)
	return g
}

// routeRequest reads "METHOD TARGET|HEADER|HEADER||BODY". It returns nil for what the server would not parse.
func routeRequest(text string) *request.Request {
	head, body, _ := strings.Cut(text, "||")
	lines := strings.Split(head, "|")
	lines[0] += " HTTP/1.1"
	if !strings.Contains(head, "|Host:") {
		lines = append(lines, "Host: shop.example")
	}
	lines = append(lines, fmt.Sprint("Content-Length: ", len(body)), "", "")
	ctx := new(fasthttp.RequestCtx)
	if ctx.Request.Header.Read(bufio.NewReaderSize(strings.NewReader(strings.Join(lines, "\r\n")), 32<<10)) != nil {
		return nil
	}
	ctx.Request.SetBodyString(body)
	r := new(request.Request)
	r.Reset(ctx, &request.Settings{MaxBodySize: 1000})
	return r
}

func (g *routeRig) request(text string) *request.Request {
	r := routeRequest(text)
	if r != nil && g.maxBody > 0 {
		r.Reset(r.HTTP, &request.Settings{MaxBodySize: g.maxBody})
	}
	return r
}

// find returns the route's name, with =VALUE if it has a {sku}, or the reason for refusing.
func (g *routeRig) find(text string) string {
	r := g.request(text)
	if r == nil {
		return "unreadable"
	}
	index, refused := g.table.Find(r)
	if refused.IsSet() {
		return string(refused.Reason)
	}
	if sku, ok, _ := request.NewSource(config.Sources{{From: config.Origin{Kind: config.FromPath, Name: "sku"}}}).Read(r); ok {
		return g.routes[index].Name + "=" + string(sku)
	}
	return g.routes[index].Name
}

func (g *routeRig) want(t *testing.T, want string, requests ...string) {
	t.Helper()
	for _, text := range requests {
		if got := g.find(text); got != want {
			t.Errorf("%.120q: got %s, want %s", text, got, want)
		}
	}
}

func TestRoutesMatchAsWritten(t *testing.T) {
	g := newRouteRig("a @a.example /x", "sub @*.b.example /x", "v6 @::1 /x", "get GET PUT /x or /y/{sku}/z", "dir /docs/",
		"static /static*", "below /files/*", "regex ~^/r/[0-9]+$", "css ~\\.css$", "late /static/late", "goods /商品", "root /")
	g.want(t, "a", "POST /x|Host: a.example", "GET /x|Host: A.Example:8080", "POST http://a.example/x")
	g.want(t, "sub", "POST /x|Host: m.b.example", "POST /x|Host: n.m.b.example")
	g.want(t, "v6", "POST /x|Host: [::1]:8080")
	g.want(t, "get", "GET /x", "PUT /x?a=/b")
	g.want(t, "get=A b", "POST /y/A%20b/z")
	g.want(t, "dir", "GET /docs/")
	g.want(t, "static", "GET /static", "GET /static/", "GET /static/late", "GET /static/a.css")
	g.want(t, "below", "GET /files/", "GET /files/a/b")
	g.want(t, "regex", "GET /r/12")
	g.want(t, "css", "GET /a/b.css?v=1")
	g.want(t, "goods", "GET /%E5%95%86%e5%93%81", "GET /商品")
	g.want(t, "root", "GET /", "GET http://shop.example", "GET /?a")
	g.want(t, "no_route", "POST /x", "HEAD /x", "get /x", "GET /X", "GET /x/", "GET //x", "GET /%78", "POST /x|Host: b.example",
		"GET /staticx", "GET /files", "GET /docs", "GET /y//z", "GET /r/12x", "GET /R/12")
}

func TestGuardsAreLenient(t *testing.T) {
	paths := strings.Fields(`/api/orders //API/orders/ /api/%6frders /api/%256Frders /api/%25256frders /api/%u006frders
		/api/order%C5%BF /api/orders;jsessionid=1 /api;v=1/orders /api/orders;a/b /x/../api/orders /../api/./orders/.
		/static/../api/orders /static/%2e%2E/api/orders /static/..;x/api/orders /static/..%2fapi/orders /static/..%5capi/orders
		/static/.%252e/api/orders /static/a%2Fb/../../api/orders /static/a%2Fb/%2e%2e/%2e%2e/api/orders /static//../api/orders /api/x//../../orders
		/api\orders /api%2Forders /api///orders// /api/orders%00 /api/orders%00.css /api/orders%20 /api/orders%09 /api/orders.
		/api/orders#.css /api/orders%3F.css /api/orders;.css /api/orders/x/.. //x/api/orders /api/orders?a=/../b
		http://shop.example/api/orders HTTPS://u@SHOP.example:1/api/orders?a`)
	for _, guard := range []string{"/api/orders", "/API/Orders/", "/api/orders*", "~^/api/orders$", "~^/(api|v1)/orders/$"} {
		for _, last := range []string{"rest /*", "limit /*"} {
			g := newRouteRig("static /static*", "css ~\\.css$", "stock POST "+guard, last)
			for _, path := range paths {
				g.want(t, "stock", "POST "+path, "post "+path)
			}
			g.want(t, strings.Fields(last)[0], "GET /a%2Fb//c?x=%2B", "POST /api/ordersx", "POST /api", "GET /api/orders", "OPTIONS *",
				"GET /100%", "GET /img/https%3A%2F%2Fcdn.example%2Fa%2520b.jpg%3Fw=1;q=2")
			g.want(t, "static", "POST /static/a%2Fb//c", "GET /static/a.js;v=1", "GET /static/x/../y")
		}
	}
}

func TestGuardsAreLenientAboutHostsAndMethods(t *testing.T) {
	g := newRouteRig("other @other.example /*", "stock @shop.example GET /buy", "rest /*")
	g.want(t, "stock", "HEAD /buy", "Get /buy", "GET /buy|Host: SHOP.example.:80", "GET http://shop.example/buy|Host: other.example",
		"GET http://other.example/buy")
	g.want(t, "other", "GET /buy|Host: other.example")
	g.want(t, "rest", "OPTIONS /buy", "GET /buy|Host: shop.example.org")
}

func TestMethodOverrides(t *testing.T) {
	const form, parts = "|Content-Type: application/x-www-form-urlencoded||", "|Content-Type: multipart/form-data; boundary=b||"
	part := func(name string) string {
		return parts + "--b\r\nContent-Disposition: form-data; name=" + name + "\r\n\r\nPUT\r\n--b--\r\n"
	}
	g := newRouteRig("open POST /buy", "stock PUT /buy", "limit PUT /upload", "rest /*")
	g.want(t, "stock", "PUT /buy|X-HTTP-Method-Override: GET", "POST /buy|X-HTTP-Method-Override: put", "GET /buy|x-http-method: PUT",
		"POST /buy|X_Method_Override: GET, PUT", "POST /buy|X-HTTP-Method: GET|X-HTTP-Method: PUT",
		"POST /buy?_method=PUT", "POST /buy?a=1;%5Fmethod=%70ut", "POST /buy?+.method=PUT", "POST /buy?_method=GET&_method[]=PUT",
		"POST /buy"+form+"a=1&_method=PUT", "POST /buy||_method=PUT", "POST /buy"+part(`"_method"`), "POST /buy"+part("_method"),
		`POST /buy|Content-Type: application/json||{"\u005fmethod":"PUT"}`)
	g.want(t, "open", "POST /buy", "POST /buy?payment_method=PUT", "POST /buy"+form+"_method=PATCH", "POST /buy"+part(`"pay_method"`),
		"POST /buy|Content-Type: text/plain||_method=PUT")
	g.want(t, "bad_request", "POST /buy|Content-Encoding: br"+form+"x")

	large := form + strings.Repeat("a", 2000)
	g.want(t, "too_large", "POST /buy"+large)
	g.want(t, "rest", "POST /elsewhere"+large, "POST /upload"+large)
	g.want(t, "limit", "POST /upload?_method=PUT"+large)
}

func TestEarlierUnguardedRoutesAreNoWayRound(t *testing.T) {
	g := newRouteRig("preview /orders/preview", "show GET /orders/{id}", "below /buy/*", "stock /orders* or /buy")
	g.want(t, "preview", "POST /orders/preview")
	g.want(t, "show", "GET /orders/7", "GET /orders/a%20b")
	g.want(t, "below", "POST /buy/help")
	g.want(t, "stock", "POST /orders/PREVIEW", "POST /orders/%70review", "POST /orders/preview/..", "GET /orders/7?_method=POST",
		"GET /orders/.", "GET /orders/;x", "GET /orders/%20", "POST /buy/", "POST /buy//", "POST /buy/help/..")
}

func TestTwoGuards(t *testing.T) {
	g := newRouteRig("limit-cart /cart*", "limit-list GET /orders", "limit-quote /orders/quote", "stock /orders or /orders/{id}",
		"stock-gift /gift", "limit-cart' /basket", "limit-login /login", "limit-site /*")
	g.want(t, "bad_request", "POST /cart/../orders", "GET /orders?_method=POST", "POST /orders/..%2Fgift",
		"POST /cart/../login")
	g.want(t, "limit-list", "GET /orders", "HEAD /orders")
	g.want(t, "stock", "POST /orders", "POST /orders?_method=GET", "POST /x/../orders", "POST /orders/QUOTE")
	g.want(t, "limit-cart", "POST /cart/../basket")
	g.want(t, "limit-login", "POST /LOGIN/", "POST /x/../login")
}

func TestPathValues(t *testing.T) {
	g := newRouteRig("stock /buy/{sku}/now or /b/{sku}", "rest /*")
	g.want(t, "stock=Ab-1", "POST /buy/Ab-1/now", "POST //BUY/%41b-1/%6eow/", "POST /buy/x/../Ab-1/now", "POST /buy/Ab-1/now;s=1", "POST /b/Ab-1")
	g.want(t, "stock=a/b", "POST /buy/a%2Fb/now")
	g.want(t, "stock=a+b 5%", "POST /b/a+b%205%25")
	g.want(t, "bad_request", "POST /b/%2531", "POST /b/1;x", "POST /b/1%00", "POST /b/1%20", "POST /b/1.", "POST /b/1#2",
		"POST /b/1%2F..%2F2", "POST /b/1%2Fnow%2F..%2F..%2F..%2Fbuy%2F2%2Fnow")
}

func TestAPathWithTooManyReadingsIsRefused(t *testing.T) {
	path := "GET /%" + strings.Repeat("25", 400) + "41"
	newRouteRig("stock /buy", "rest /*").want(t, "bad_request", path)
	newRouteRig("rest /*").want(t, "rest", path)
}

func manyRoutes(n int) *routeRig {
	var lines []string
	for i := range n {
		lines = append(lines, fmt.Sprintf([]string{"limit POST /api/r%d/{sku}", "open /api/r%d*", "limit ~^/api/r%d/[0-9]+$", "open @h%d.example /*"}[i%4], i))
	}
	return newRouteRig(append(lines, "stock POST /api/orders/{sku}", "rest /*")...)
}

// The race detector makes sync.Pool drop a quarter of what it is given, so one clean run is the proof.
func TestOrdinaryRequestsAllocateNothing(t *testing.T) {
	g, settings := manyRoutes(10), &request.Settings{MaxBodySize: 1000}
	for _, text := range []string{"POST /api/orders/1001", "GET /api/orders/1001?a=b", "GET /Shop/%E5%95%86.html", "GET /", "GET /?s=red+shoes"} {
		r, least := routeRequest(text), 1.0
		for range 50 {
			least = min(least, testing.AllocsPerRun(1, func() {
				r.Reset(r.HTTP, settings)
				g.table.Find(r)
			}))
		}
		if least != 0 {
			t.Errorf("%s allocates", text)
		}
	}
}

func BenchmarkFindRoute(b *testing.B) {
	for _, n := range []int{10, 1500} {
		for name, text := range map[string]string{
			"order": "POST /api/orders/1001", "page": "GET /products/shoes/red.html", "escaped": "GET /products/%E5%95%86.html",
			"query": "GET /products?sort=price&page=2", "confusing": "GET /" + strings.Repeat(`a%252f..;\/%00/`, 30),
		} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				g, r, settings := manyRoutes(n), routeRequest(text), new(request.Settings)
				b.ReportAllocs()
				for b.Loop() {
					r.Reset(r.HTTP, settings)
					g.table.Find(r)
				}
			})
		}
	}
}

func TestAWeakerGuardHidesNoStrongerOne(t *testing.T) {
	for _, weaker := range []string{"~^/api/orders/[0-9]*$", "/api/orders/*"} {
		g := newRouteRig("limit "+weaker, "stock POST /api/orders", "rest /*")
		g.want(t, "stock", "POST /api/orders")
		g.want(t, "limit", "POST /api/orders/7", "GET /API/orders")
		g.want(t, "bad_request", "POST /API/orders", "POST /api/orders/")
	}
	g := newRouteRig("limit /orders/quote", "stock /orders*")
	g.want(t, "limit", "POST /orders/quote")
	g.want(t, "bad_request", "POST /x/../orders/quote", "POST /ORDERS/quote")
	newRouteRig("limit-a /login/*", "limit-b /login").want(t, "bad_request", "POST /LOGIN")
	newRouteRig("stock POST /buy", "limit /buy").want(t, "stock", "POST /BUY", "POST /x/../buy")
}

func TestAFormatSuffixIsGuarded(t *testing.T) {
	for _, guard := range []string{"/api/orders", "/api/orders*", "~^/api/orders/?$"} {
		g := newRouteRig("script /api/orders.js", "css ~\\.css$", "stock "+guard, "limit /*")
		g.want(t, "stock", "POST /api/orders.json", "POST /API/orders.xml/", "POST /api/orders%2Ejson", "POST /api/orders.a.b",
			"POST /api/orders.json;v=1", "POST /api/orders.css")
		g.want(t, "script", "GET /api/orders.js")
		g.want(t, "limit", "POST /api/ordersx.json", "POST /apix.json/orders", "POST /api/.orders")
	}
	g := newRouteRig("stock /buy/{sku}/now or /b/{sku} or /v1.buy", "rest /*")
	g.want(t, "stock=1.5", "POST /buy/1.5/now.json", "POST /b/1.5")
	g.want(t, "stock", "POST /v1.buy.json")
}
