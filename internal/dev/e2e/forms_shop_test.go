package e2e

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// These are 张三 and 下单成功 in GBK.
const (
	gbkName   = "\xd5\xc5\xc8\xfd"
	gbkThanks = "\xcf\xc2\xb5\xa5\xb3\xc9\xb9\xa6"
)

// formShop is an old shop: its pages post forms, and it has no script. The query of a form's page says what the form
// is like, and the parameter "then" says how the shop answers the order.
type formShop struct {
	url string
	// provider is a payment provider's site, which also has a page that posts an order to the shop.
	provider string

	mu     sync.Mutex
	orders []visit
}

func startFormShop(t *testing.T) *formShop {
	t.Helper()
	s, pages := new(formShop), http.NewServeMux()
	pages.HandleFunc("GET /shop/form", s.form)
	pages.HandleFunc("POST /shop/checkout", s.form)
	pages.HandleFunc("POST /shop/order", s.order)
	pages.HandleFunc("GET /shop/cart", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="checkout?%s"><button id="next">Check out</button></form>`, html.EscapeString(r.URL.RawQuery))
	})
	pages.HandleFunc("/shop/{page}", func(w http.ResponseWriter, r *http.Request) {
		cookie, _ := r.Cookie("order") // nil prints as nothing
		fmt.Fprintf(w, "<!doctype html>%s %s of order %s with %s.", r.Method, r.PathValue("page"), r.FormValue("id"), cookie)
	})
	s.url = serve(t, pages.ServeHTTP)
	s.provider = serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Referrer-Policy", r.FormValue("policy"))
		fmt.Fprintf(w, `<!doctype html>Pay for order %s.<form method="post" action="%s"><input name="sku" value="1001"><button id="buy">Win</button></form>`,
			r.FormValue("id"), r.FormValue("to"))
	})
	return s
}

func (s *formShop) form(w http.ResponseWriter, r *http.Request) {
	query, charset, extra := r.URL.Query(), "utf-8", "张三"
	if query.Has("gbk") {
		charset, extra = "gbk", gbkName
	}
	encoding := "application/x-www-form-urlencoded"
	if query.Has("multipart") {
		encoding = "multipart/form-data"
	}
	w.Header().Set("Content-Type", "text/html; charset="+charset)
	w.Header().Set("Referrer-Policy", query.Get("policy"))
	w.Header().Set("Set-Cookie", "sid="+query.Get("as")+"; Path=/")
	fmt.Fprintf(w, `<!doctype html><h1>Your details</h1><form method="post" action="order?then=%s" enctype="%s">
<input type="hidden" name="sku" value="1001"><input type="hidden" name="name" value="%s"><input id="street" name="street">
<button id="buy">Buy</button></form>`, query.Get("then"), encoding, extra)
}

func (s *formShop) order(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a body that is cut short fails the test's comparison
	s.mu.Lock()
	s.orders = append(s.orders, visit{target: r.RequestURI, header: r.Header, body: string(body)})
	id := len(s.orders)
	s.mu.Unlock()
	w.Header().Set("Set-Cookie", fmt.Sprint("order=", id)) // with no Path, it is for /shop
	switch then := r.URL.Query().Get("then"); then {
	case "provider":
		http.Redirect(w, r, fmt.Sprint(s.provider, "/pay?id=", id), http.StatusFound)
	case "no":
		http.Error(w, "We do not deliver there.", http.StatusUnprocessableEntity)
	case "page":
		w.Header().Set("Content-Type", "text/html; charset=gbk")
		fmt.Fprintf(w, `<!doctype html><h1>%s</h1><a id="help" href="help?id=%[2]d">Help</a>
<form method="post" action="pay"><input type="hidden" name="id" value="%[2]d"><button id="pay">Pay</button></form>
<script>document.title = "Scripted"</script>%s`, gbkThanks, id, strings.Repeat("<!-- a long page -->", 5000))
	default:
		if then == "slowly" {
			time.Sleep(900 * time.Millisecond)
		}
		w.Header().Set("Location", fmt.Sprint("thanks?id=", id))
		w.WriteHeader(http.StatusFound)
	}
}

func (s *formShop) seen() []visit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.orders)
}

// fleet starts two gateways before the shop. More is added to the route's order.
func (s *formShop) fleet(t *testing.T, filters, more string) (a, b *gateway) {
	t.Helper()
	parts := []string{upstreamAt(s.url), launch(100, "per_buyer: 1"), sharedLedger(t), `
buyer: cookie:sid
captchas: {human: {difficulty: 2000, rate: 1000/s, burst: 1000}}
routes:
  - name: order
    match: {method: POST, path: /shop/order, has: [{from: "form:sku"}]}
    upstream: shop
    order: {sale: launch, sku: "form:sku", outcome: {succeeded: status < 400, failed: status == 422}` + more + `}
    filters: ` + filters + `
  - {name: rest, upstream: shop}`}
	return startGateway(t, parts...), startGateway(t, parts...)
}

// sharedLedger is a ledger for several gateways.
func sharedLedger(t *testing.T) string {
	return fmt.Sprintf(`ledger: {url: "sqlite:%s"}`, filepath.Join(t.TempDir(), "ledger.db"))
}
