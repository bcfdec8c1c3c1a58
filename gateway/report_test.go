package gateway

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/ctl"
	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/report"
	"github.com/stockgate/stockgate/internal/stock"
)

// catalogueFile has a shop that declines the buyers whose names start with "no".
func catalogueFile(t *testing.T) string {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("X-User"), "no") {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	t.Cleanup(shop.Close)
	path := filepath.Join(t.TempDir(), "sale.yaml")
	text := `version: 1
listen: 127.0.0.1:0
admin: {listen: "127.0.0.1:0", token: correct-horse-battery-staple}
ledger: {url: "sqlite:sale.db"}
upstreams: {shop: ` + shopAt(shop.URL) + `}
buyer: header:X-User
limits: {strict: {by: ip, rate: 1/h}}
sales:
  launch: {public: true, items: {"1001": {total: 1}, "=红色": {name: 限量球鞋, total: 3, set_aside: 1}}}
  later: {public: true, starts: 2099-01-01T00:00:00Z, items: {"2002": {total: 1}}}
  private: {items: {"3003": {total: 1}}}
routes:
  - {match: {path: /order}, upstream: shop, order: {sale: [launch, later, private], sku: "query:sku", outcome: http_status}, filters: [stock_check, stock]}
  - {match: {path: /cart}, upstream: shop, order: {sale: launch, sku: "query:sku"}, filters: [limit: strict, stock_check]}
  - {upstream: shop}
`
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (g *runningGateway) change(method, target, body string) {
	g.t.Helper()
	c := rawhttp.Dial(g.t, g.AdminAddr())
	defer c.Close()
	head := fmt.Sprintf("%s %s HTTP/1.1\r\nHost: admin\r\nAuthorization: Bearer correct-horse-battery-staple\r\nContent-Length: %d\r\n\r\n", method, target, len(body))
	if reply := c.Send(head + body).ReadReply(); reply.Status != http.StatusOK {
		g.t.Fatalf("%s %s: %d %s", method, target, reply.Status, reply.Body)
	}
}

// prints runs a ctl command, and gives its output with single spaces between the columns.
func (g *runningGateway) prints(command func(*ctl.Session) error) string {
	g.t.Helper()
	var out strings.Builder
	client, err := ctl.NewClient(g.AdminAddr(), "correct-horse-battery-staple")
	if err == nil {
		err = command(&ctl.Session{Client: client, Out: &out})
	}
	if err != nil {
		g.t.Fatal(err)
	}
	return strings.Join(strings.FieldsFunc(out.String(), func(r rune) bool { return r == ' ' }), " ")
}

func includes(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestTheReportCoversEveryGatewayAndSurvivesRestarts(t *testing.T) {
	path := catalogueFile(t)
	first, second := runGateway(t, path), runGateway(t, path)
	first.visit("/order?sku=1001", "X-User: nobody")
	for _, buyer := range []string{"ana", "ana", "bo"} {
		first.visit("/order?sku=1001", "X-User: "+buyer, "Idempotency-Key: k")
	}
	second.visit("/order?sku=1001", "X-User: cy")
	first.visit("/cart?sku=1001", "X-User: di")
	first.visit("/cart?sku=1001", "X-User: di")
	second.visit("/cart?sku=%3D红色", "X-User: di")
	second.visit("/order?sku=%3D红色", "X-User: di")
	for _, g := range []*runningGateway{first, second} {
		g.stop()
		<-g.done
	}

	g := runGateway(t, path)
	r := answerOf[report.Report](g, "/api/v1/sales/launch/report")
	got := fmt.Sprint(r.Attempts, r.Items["1001"].Attempts, r.Items["1001"].SoldOutAt != nil, r.Items["=红色"].SoldOutAt != nil, r.Refusals, r.Orders)
	if want := "6 5 true false map[rate_limited:1 sold_out:3] {2 1 0}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	includes(t, g.prints(func(s *ctl.Session) error { return s.Report(t.Context(), "launch", false) }),
		"\nlaunch 4 2 6 2 1 0 -\n", " 1 shop_said_no=1 ", "\n=红色 3 1 0 1 - 0 - 限量球鞋\n", "\nsold_out 3\n", "\nTIME ")
	includes(t, g.prints(func(s *ctl.Session) error { return s.Report(t.Context(), "launch", true) }),
		"\uFEFFsale,sku,name,total,sold,held,available,attempts,sold_out_at,returned,returned_shop_said_no\n", "\nlaunch,'=红色,限量球鞋,3,1,0,1,1,,0,0\n")
	if status := g.ask("/api/v1/sales/autumn/report").Status; status != http.StatusNotFound {
		t.Errorf("a sale that does not exist got %d", status)
	}

	g.change("PATCH", "/api/v1/sales/launch", `{"paused": true}`)
	g.visit("/order?sku=1001", "X-User: ed")
	g.change("POST", "/api/v1/sales/launch/reset", "")
	g.change("PATCH", "/api/v1/sales/launch", `{"paused": false}`)
	g.visit("/order?sku=1001", "X-User: ana")
	r = answerOf[report.Report](g, "/api/v1/sales/launch/report")
	if got, want := fmt.Sprint(r.Attempts, r.Sold, r.Returned, r.Refusals, r.Orders), "1 1 0 map[] {1 0 0}"; got != want {
		t.Errorf("after a reset, got %s, want %s", got, want)
	}
}

func TestOneGatewayShowsTheTroubleOfAnother(t *testing.T) {
	path := catalogueFile(t)
	first, second := runGateway(t, path), runGateway(t, path)
	first.visit("/order?sku=3003", "X-User: ana")
	for i := range 11 {
		second.visit("/order?sku=1001", fmt.Sprint("X-User: no", i))
	}
	testenv.Eventually(t, "the first has heard of it all", func() bool {
		return answerOf[admin.Stats](first, "/api/v1/stats").Fleet.Orders.Declined == 11 && len(answerOf[admin.Status](first, "/api/v1/status").FleetAlarms) > 0
	})
	includes(t, first.prints(func(s *ctl.Session) error { return s.Status(t.Context()) }),
		first.Addr()+" ok 0 db_lock 1 1 0 0 0 yes", second.Addr()+" failing 1 db_lock 11 0 11 0 0 no", "orders_declined - - on "+second.Addr()+": the shop declined")
	includes(t, first.prints(func(s *ctl.Session) error { return s.Stats(t.Context()) }), "All 2 gateways", "\nwon 12\n", "\nplaced 1\ndeclined 11\n", second.Addr())
	includes(t, second.ask("/metrics").Body, `stockgate_orders_total{result="declined"} 11`, `stockgate_alarms{kind="orders_declined"} 1`)
	if own := answerOf[admin.Stats](first, "/api/v1/stats").Requests["won"]; own != 1 || first.modeAndAlarms() != "db_lock" {
		t.Errorf("the first gateway has %d winners of its own, and the status %q", own, first.modeAndAlarms())
	}
}

func TestOnlyAPublicSaleIsShownToAnybody(t *testing.T) {
	g := runGateway(t, catalogueFile(t))
	shows := func(name, want string) {
		t.Helper()
		testenv.Eventually(t, name+" is "+want, func() bool {
			var sale stock.PublicSale
			err := json.Unmarshal([]byte(g.visit("/_stockgate/sales/"+name).Body), &sale)
			return err == nil && fmt.Sprint(sale.State, " ", sale.Starts.Year(), sale.Items) == want
		})
	}
	shows("later?_=1", "not_started 2099 map[2002:{1}]")
	shows("launch", "open 1 map[1001:{1} =红色:{2}]")
	for i, sku := range []string{"1001", "%3D红色", "%3D红色"} {
		g.visit("/order?sku="+sku, fmt.Sprint("X-User: ", i))
	}
	shows("launch", "sold_out 1 map[1001:{0} =红色:{0}]")
	g.change("PATCH", "/api/v1/sales/launch", `{"paused": true}`)
	shows("launch", "paused 1 map[1001:{0} =红色:{0}]")
	header := g.visit("/_stockgate/sales/launch", "Origin: https://shop.example").Header
	if got := header.Get("Access-Control-Allow-Origin") + " " + header.Get("Cache-Control"); got != "* public, max-age=1" {
		t.Errorf("the headers are %q", got)
	}
	for _, name := range []string{"private", "none", "", "%zz", "launch/1001"} {
		if status := g.visit("/_stockgate/sales/" + name).Status; status != http.StatusNotFound {
			t.Errorf("%q got %d", name, status)
		}
	}
}
