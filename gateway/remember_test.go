package gateway

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
)

const rememberingRoutes = `  - {match: {path: /confirm}, upstream: shop, filters: [remember: checkout]}
  - match: {path: "/create/{key}"}
    upstream: shop
    order: {sale: launch, lines: "lookup:checkout", sku: "line:item.id", other_items: pass, outcome: http_status, order_id: "lookup:checkout.key"}
    filters: [stock]
lookups:
  checkout: {remember: {key: "json:key", fields: [item.id]}, rows: cart, params: {key: "path:key"}}
`

// confirmingShop answers /confirm with the key and the item that the query names.
func confirmingShop(t *testing.T) string {
	t.Helper()
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		q := r.URL.Query()
		body := fmt.Sprintf(`{"key": %q, "cart": [{"item": {"id": %q}, "address": "12 Secret Lane"}]}`, q.Get("key"), q.Get("sku"))
		switch {
		case r.URL.Path != "/confirm":
			fmt.Fprint(w, "ordered")
		case q.Has("long"): // other replies of this size are streamed
			fmt.Fprint(w, strings.Repeat(" ", 200<<10)+body)
		case q.Has("many"): // too many rows to keep
			fmt.Fprint(w, strings.Replace(body, "[", "["+strings.Repeat(`{"item": {"id": 7}},`, 1000), 1))
		case q.Has("zipped"):
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			fmt.Fprint(zipped, body)
			_ = zipped.Close() // the test fails if the body is cut
		default:
			fmt.Fprint(w, body)
		}
	}))
	t.Cleanup(shop.Close)
	return shopAt(shop.URL)
}

func (g *runningGateway) sends(target string) *rawhttp.Client {
	return rawhttp.Dial(g.t, g.Addr()).Send(getText(target))
}

func TestAnOrderHasTheLinesOfAnEarlierReply(t *testing.T) {
	path := saleFile(t, confirmingShop(t), rememberingRoutes)
	a, b := runGateway(t, path), runGateway(t, path)

	a.sends("/confirm?sku=1001").ReadReply()
	a.refusesSaying("/create/k", refusal.BadRequest, "cart was not found", "no reply has had a value in json:key")

	mentions(t, "the shop's reply", a.sends("/confirm?key=first&sku=1001&long").ReadReply().Body, "Secret Lane")
	b.sends("/create/first").Expect("ordered")
	mentions(t, "the holds", a.ask("/api/v1/holds?sale=launch").Body, `"order_id": "first"`)
	a.sends("/confirm?key=second&sku=1001&zipped").ReadReply()
	a.sends("/confirm?key=ordinary&sku=7").ReadReply()
	a.refusesSaying("/create/other", refusal.BadRequest, "cart was not found", "lookup checkout has nothing under this key")

	a.sends("/confirm?key=reused&sku=7").ReadReply()
	b.sends("/confirm?key=reused&sku=1001").ReadReply()
	a.refusesSaying("/create/reused", refusal.BadRequest, "cart was not found", "one key to two different sets of rows")

	a.sends("/confirm?key=grown&sku=7").ReadReply()
	a.sends("/confirm?key=grown&sku=1001&many").ReadReply()
	a.refusesSaying("/create/grown", refusal.BadRequest, "cart was not found", "one key to two different sets of rows")
	a.sends("/confirm?key=large&sku=7&many").ReadReply()
	a.refusesSaying("/create/large", refusal.BadRequest, "cart was not found", "could not be kept")

	for _, g := range []*runningGateway{a, b} {
		g.stop()
		<-g.done
	}
	mentions(t, "explain", explained(t, path, "/create/second"), "refused with sold_out")
	restarted := runGateway(t, path)
	restarted.sends("/create/second").ExpectRefusal(refusal.SoldOut)
	restarted.sends("/create/ordinary").Expect("ordered")
	notes, err := restarted.stores.ledger.Notes(t.Context(), "rows ")
	if len(notes) != 6 || err != nil || strings.Contains(fmt.Sprint(notes), "Secret") {
		t.Errorf("the ledger has %v, %v", notes, err)
	}
}

func TestAnOrdinaryOrderNeedsNoLedgerForItsRememberedLines(t *testing.T) {
	path := saleFile(t, confirmingShop(t), rememberingRoutes)
	file, _ := os.ReadFile(path)
	down := strings.Replace(string(file), "sqlite:sale.db", "postgres://gate@"+testenv.FreeAddr(t)+"/gate", 1)
	if err := os.WriteFile(path, []byte(down), 0o600); err != nil {
		t.Fatal(err)
	}
	g := runUntilListening(t, path)
	g.sends("/confirm?key=ordinary&sku=7").ReadReply()
	g.sends("/create/ordinary").Expect("ordered")
	g.sends("/confirm?key=sale&sku=1001").ReadReply()
	g.sends("/create/sale").ExpectRefusal(refusal.Unavailable)
	g.refusesBecause(g.sends("/create/other"), "this gateway does not have the rows, and the ledger is down")
}
