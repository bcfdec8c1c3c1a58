package lookup

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func pages(w http.ResponseWriter, r *http.Request) {
	const cart = `{"data": {"items": [{"id": 9007199254740993, "p": {"n": 2.00}, "tags": [1, "a"]}, {"id": null, "p": {"n": 3}}]}}`
	switch page := r.URL.Path[1:]; page {
	case "cart":
		fmt.Fprint(w, cart)
	case "zipped", "bomb":
		w.Header().Set("Content-Encoding", "gzip")
		zip := gzip.NewWriter(w)
		defer zip.Close()
		if fmt.Fprint(zip, "\ufeff"+cart); page == "bomb" {
			fmt.Fprint(zip, strings.Repeat(" ", 9<<20))
		}
	case "huge":
		fmt.Fprint(w, cart+strings.Repeat(" ", 1<<20))
	case "html":
		w.Header().Set("X-User", "ana")
		fmt.Fprint(w, "<p>ana</p>\n")
	case "gbk", "undeclared":
		w.Header().Set("Content-Type", "application/json")
		if page == "gbk" {
			w.Header().Set("Content-Type", "application/json; charset=GBK")
		}
		fmt.Fprint(w, "{\"data\":{\"items\":[{\"id\":7,\"state\":\"\xb3\xc9\xb9\xa6\"}]}}")
	case "marked":
		fmt.Fprint(w, "\ufeffpaid\n")
	case "error":
		fmt.Fprint(w, `{"code": 500}`)
	case "null":
		fmt.Fprint(w, `{"data": null}`)
	case "moved":
		http.Redirect(w, r, "/cart", http.StatusFound)
	case "broken":
		w.WriteHeader(http.StatusInternalServerError)
	default:
		http.NotFound(w, r)
	}
}

func TestRepliesBecomeRows(t *testing.T) {
	g := newRig(t, pages, `q: {upstream: shop, get: "/{page}", rows: data.items, timeout: 1m, params: {page: "header:Page"}}`)
	page := func(name string) Params { return Params{"page": name} }
	g.gives("q.id", page("cart"), "9007199254740993")
	g.gives("q.p.n", page("zipped"), "2,3")
	g.gives("q.body", page("html"), "<p>ana</p>")
	g.gives("q.header.x-user", page("html"), "ana")
	g.gives("q.state", page("gbk"), "成功")
	g.gives("q.id", page("undeclared"), "7")
	g.fails("q.state", page("undeclared"), "charset")
	g.gives("q.body", page("marked"), "paid")
	g.gives("q.id", page("null"), "")
	g.gives("q.body", page("gone"), "")
	for name, want := range map[string]string{
		"html": "not json", "error": `no rows at "data.items"`, "moved": "status 302", "broken": "status 500", "huge": "1 mib", "bomb": "8 mib", "": "has no value",
	} {
		g.fails("q.id", page(name), want)
	}
	g.fails("q.price", page("cart"), "price is not in")
	g.reads(g.request("", "Page: cart"), "q.price", "")
	g.reads(g.request("", "Page: cart"), "q.tags", `[1,"a"]`)
	g.reads(g.request("", "Page: html"), "q.id", "unavailable")
	g.reads(g.request("", "Page: .."), "q.id", "bad_request")
}

func TestTheShopSeesTheBuyersHostAndOnlyTheNamedHeaders(t *testing.T) {
	g := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		h := r.Header
		fmt.Fprint(w, r.Host, h["Cookie"], h["Authorization"], h["X-Key"], h["X-Forwarded-For"], h["X-Forwarded-Proto"])
	},
		`mine: {upstream: shop, get: /, forward: [cookie, X-Key], headers: {x-key: ours}, timeout: 1m}`,
		`fixed: {upstream: shop, get: /, headers: {host: admin.example}, timeout: 1m}`)
	r := g.request("", "Cookie: a=1;b=2", "Authorization: x", "X-Key: theirs", "X-Forwarded-For: 203.0.113.9", "X-Forwarded-Proto: https")
	g.reads(r, "mine.body", "shop.example[a=1;b=2] [] [ours] [192.0.2.1] [http]")
	g.gives("fixed.body", nil, "admin.example[] [] [] [] []")
}

func TestACallEscapesEachParameterForItsPlace(t *testing.T) {
	seen := make(chan string, 1)
	g := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- strings.Join([]string{r.Method, r.RequestURI, r.Header.Get("Content-Type"), r.Header.Get("Cookie"), string(body)}, "|")
		if r.Method == http.MethodDelete {
			w.WriteHeader(http.StatusConflict)
		}
	}, "")
	p := Params{"id": `a/b?&"; c`, "n": "12", "up": "../admin", "line": "a\r\nX: y"}
	const escaped = "a%2Fb%3F%26%22%3B%20c"
	for want, c := range map[string]config.Call{
		"GET|/o/" + escaped + "?q=..%2Fadmin||s=" + escaped + "|":            {Get: "/o/{id}?q={up}", Headers: map[string]string{"cookie": "s={id}"}},
		"PUT|/|application/x-www-form-urlencoded||id=" + escaped:             {Put: "/", Body: "id={id}"},
		`POST|/|application/json||{"a":"\"a\r\nX: y","b":12,"c":"../admin"}`: {Post: "/", Body: `{"a":"\"{line}","b":{n},"c":{up}}`},
	} {
		c.Upstream = "shop"
		if err := g.Call(t.Context(), &c, p); err != nil {
			t.Fatal(err)
		}
		if got := <-seen; got != want {
			t.Errorf("the shop saw %s, want %s", got, want)
		}
	}
	for _, c := range []config.Call{{Post: "/o/{up}"}, {Post: "/o/{none}"}, {Post: "/", Headers: map[string]string{"X-Id": "{line}"}}} {
		c.Upstream = "shop"
		if err := g.Call(t.Context(), &c, p); err == nil {
			t.Errorf("the shop saw %s", <-seen)
		}
	}
	if err := g.Call(t.Context(), &config.Call{Upstream: "shop", Delete: "/"}, p); err == nil {
		t.Error("a 409 passed for success")
	}
}

func TestALookupRunsOnlyWhenNeededAndOnce(t *testing.T) {
	var asked atomic.Int32
	g := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		fmt.Fprintf(w, `{"id": "of-%s"}`, r.URL.Path[1:])
	},
		`user: {upstream: shop, get: "/{sid}", params: {sid: ["cookie:sid"]}, timeout: 1m}`,
		`cart: {upstream: shop, get: "/{user}", params: {user: "lookup:user.id"}, timeout: 1m}`)
	hasAsked := func(want int32) {
		t.Helper()
		if got := asked.Swap(0); got != want {
			t.Errorf("the shop was asked %d times, want %d", got, want)
		}
	}
	g.reads(g.request(""), "cart.id", "")
	r, buyer := g.request("", "Cookie: sid=s"), source(config.Origin{Kind: config.FromBuyer})
	r.SetBuyer(source(from("user.id")))
	if value, ok := buyer.Known(r); ok {
		t.Errorf("the buyer is known as %q before the lookup", value)
	}
	hasAsked(0)
	g.reads(r, "cart.id", "of-of-s")
	g.reads(r, "cart.id", "of-of-s")
	if value, _ := buyer.Known(r); string(value) != "of-s" {
		t.Errorf("the buyer is known as %q after the lookup", value)
	}
	hasAsked(2)
	r.ForgetLookups()
	g.reads(r, "user.id", "of-s")
	hasAsked(1)
	g.gives("cart.id", Params{"sid": "b"}, "of-of-b")
}

func TestFailuresAreRememberedAndNotAllLogged(t *testing.T) {
	g := newRig(t, pages, `q: {upstream: shop, get: "/broken?key=hunter2", timeout: 1m}`)
	g.lookups["q"].logging.Interval *= 1000
	for range 5 {
		r := g.request("")
		g.reads(r, "q.id", "unavailable")
		g.reads(r, "q.id", "unavailable")
	}
	if unlogged := g.lookups["q"].failures.Load(); g.logs.Len() != 1 || unlogged != 4 || strings.Contains(fmt.Sprint(g.logs.All()[0].ContextMap()), "hunter2") {
		t.Errorf("logged %v, and left %d out", g.logs.All(), unlogged)
	}
}

func TestLookupsAreBoundedInNumberAndTime(t *testing.T) {
	var asked atomic.Int32
	g := newRig(t, func(_ http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		<-r.Context().Done()
	}, `q: {upstream: shop, get: /, max_in_flight: 2, timeout: 5m}`, `hasty: {upstream: shop, get: /, timeout: 50ms}`)
	ctx, cancel := context.WithCancel(t.Context())
	const room = 2 * (1 + waitersPerSlot)
	var crowd sync.WaitGroup
	for range room {
		crowd.Go(func() {
			if _, err := g.Values(ctx, from("q.id"), nil); !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
		})
	}
	testenv.Eventually(t, "a full queue", func() bool { return g.lookups["q"].turns.urgent.pending.Load() == room && asked.Load() >= 2 })
	g.fails("q.id", nil, "too many are waiting")
	if got := asked.Load(); got != 2 {
		t.Errorf("%d ran at once, want 2", got)
	}
	cancel()
	crowd.Wait()
	g.fails("hasty.id", nil, "no answer within 50ms")
}
