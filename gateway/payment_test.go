package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stockgate/stockgate/internal/refusal"
)

func TestStockCheckLetsAWinnerPayWhoseBuyerIsLookedUp(t *testing.T) {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/who" {
			fmt.Fprintf(w, `{"id": %q}`, r.URL.Query().Get("session"))
		} else {
			fmt.Fprint(w, "paid")
		}
	}))
	t.Cleanup(shop.Close)
	g := runGateway(t, saleFile(t, shopAt(shop.URL), `  - match: {path: "/pay/{id}"}
    upstream: shop
    buyer: lookup:who.id
    order: {sale: launch, sku: "query:sku", outcome: http_status}
    filters: [stock_check, payment: {order_id: "path:id"}]
lookups:
  who: {upstream: shop, get: "/who?session={session}", params: {session: "query:session"}}
`))
	g.sends("/pay/1?sku=1001&session=ana").Expect("paid")
	g.sends("/pay/2?sku=1001&session=bo").ExpectRefusal(refusal.SoldOut)
	g.sends("/pay/1?sku=1001&session=ana").Expect("paid")
}
