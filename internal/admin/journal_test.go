package admin

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// echoJournal is a journal whose entries repeat the query.
type echoJournal struct{}

func (echoJournal) Entries(_ context.Context, q ledger.JournalQuery) (ledger.JournalPage, error) {
	page := ledger.JournalPage{Entries: []rules.Entry{{
		Sale: q.Sale, SKU: q.SKU, Seq: 1, HoldID: q.HoldID, Buyer: q.Buyer, OrderID: q.OrderID, From: rules.Sending, To: rules.Sold,
		Quantity: 2, Before: rules.Counts{Total: 9, Held: 2, Sold: 3}, After: rules.Counts{Total: 9, Sold: 5},
	}}}
	switch {
	case q.Sale != "launch":
		return page, stock.ErrNoSale
	case q.Cursor == "":
		page.Next = "more"
	case q.Cursor == "more":
		page.Entries[0].Seq = 2
	default:
		return page, ledger.ErrBadCursor
	}
	return page, nil
}

func TestJournal(t *testing.T) {
	const call = "/api/v1/sales/launch/journal"
	c := serve(t, Parts{Journal: echoJournal{}, Gateway: &world{}})
	c.get(call).has(`}],"next":"more"}`)
	c.get(call + "?cursor=more").has(`"seq":2`)
	c.get(call+"?cursor=x").isProblem(http.StatusBadRequest, `no cursor "x"`)
	c.get(call+"?limit=0").isProblem(http.StatusBadRequest, "from 1 to 1000")
	c.get(call+"?format=xml").isProblem(http.StatusBadRequest, "json or csv")
	c.get("/api/v1/sales/autumn/journal?format=csv").isProblem(http.StatusNotFound, `no sale "autumn"`)
	serve(t, Parts{Gateway: &world{}}).get(call).isProblem(http.StatusNotFound, "no sale")

	want := `sale,sku,seq,at,hold_id,buyer,order_id,from,to,quantity,cause,actor,total_before,held_before,sold_before,total_after,held_after,sold_after
launch,a,1,0001-01-01T00:00:00Z,h,'=1,o,sending,sold,2,,,9,2,3,9,0,5
launch,a,2,0001-01-01T00:00:00Z,h,'=1,o,sending,sold,2,,,9,2,3,9,0,5
`
	if got := c.get(call + "?format=csv&sku=a&hold_id=h&order_id=o&buyer=%3D1"); got.body != want {
		t.Errorf("got\n%swant\n%s", got.body, want)
	}
	if got := c.get(call + "?format=csv&limit=1"); strings.Count(got.body, "\n") != 2 || got.header.Get("Stockgate-Next") != "more" {
		t.Errorf("one page gave %v\n%s", got.header, got.body)
	}
}

type twoBuyers struct{}

func (twoBuyers) EraseBuyer(_ context.Context, buyer string) (int, error) {
	if buyer == "shop/ana" {
		return 2, nil
	}
	return 0, fmt.Errorf("hold h1 %w: it is unpaid", ledger.ErrNotAtRest)
}

func TestErasingABuyer(t *testing.T) {
	c := serve(t, Parts{Buyers: twoBuyers{}})
	erase := func(buyer string) reply { return c.call(http.MethodDelete, "/api/v1/buyers/"+buyer, "Bearer "+token) }
	erase("shop%2Fana").has(`{"erased_holds":2}`)
	erase("%00").has(`{"erased_holds":0}`)
	erase("bo").isProblem(http.StatusConflict, "the buyer's hold h1 is not at rest: it is unpaid; wait")
	erase("shop%2Fana?sale=launch").isProblem(http.StatusBadRequest, "every sale")
	c.get("/api/v1/buyers/bo").isProblem(http.StatusMethodNotAllowed, "use DELETE")
	c.call(http.MethodDelete, "/api/v1/buyers/shop%2Fana", "").isProblem(http.StatusUnauthorized, "token")
}
