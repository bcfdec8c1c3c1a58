package admin

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func soldHold(id, buyer string, skus ...string) rules.Hold {
	at := time.Date(2027, 1, 1, 10, 0, 0, 0, time.FixedZone("", 8*3600))
	h := rules.Hold{ID: id, Sale: "launch", State: rules.Sold, Buyer: buyer, OrderID: "7", Route: "order", Created: at, Updated: at}
	for _, sku := range skus {
		h.Lines = append(h.Lines, rules.Line{Sale: "launch", SKU: sku, Quantity: 2})
	}
	return h
}

// twoPages fails on the second page if second is an error.
func twoPages(second error) *world {
	return &world{holds: func(q ledger.HoldQuery) (ledger.HoldPage, error) {
		if q.Cursor == "" {
			return ledger.HoldPage{Holds: []rules.Hold{soldHold("h1", `ana, "A"`, "1001", "1002")}, Next: "h1"}, nil
		}
		return ledger.HoldPage{Holds: []rules.Hold{soldHold("h2", "=1+1", "1001")}}, second
	}}
}

func TestHoldFiltersReachTheLedger(t *testing.T) {
	asked := make(chan ledger.HoldQuery, 1)
	c := (&world{holds: func(q ledger.HoldQuery) (ledger.HoldPage, error) {
		asked <- q
		return ledger.HoldPage{Holds: []rules.Hold{soldHold("h1", "ana", "1001")}, Next: "h1"}, nil
	}}).serve(t)
	for target, want := range map[string]ledger.HoldQuery{
		"?sale=launch&state=sold&buyer=a%26b&order_id=7&cursor=h0&limit=5": {Sale: "launch", State: rules.Sold, Buyer: "a&b", OrderID: "7", Cursor: "h0", Limit: 5},
		"?sale=&state=&buyer=&order_id=&cursor=&limit=&format=":            {},
	} {
		c.get("/api/v1/holds" + target).has(`"buyer":"ana","order_id":"7","lines":[{"sale":"launch","sku":"1001","quantity":2}]`)
		if got := <-asked; got != want {
			t.Errorf("%s: asked for %+v, want %+v", target, got, want)
		}
	}
	c.get("/api/v1/holds").has(`"next":"h1"`)
}

func TestASearchTakesALineFromASpreadsheet(t *testing.T) {
	c := (&world{}).serve(t)
	c.get("/api/v1/holds/search?text=%09ana%0D%0A").has(`"buyer":"ana"`)
	c.get("/api/v1/holds/search?text=a%00").isProblem(http.StatusBadRequest, "no control characters")
	c.get("/api/v1/holds/search?state=paid").isProblem(http.StatusBadRequest, "no state")
}

func TestOneHold(t *testing.T) {
	c := (&world{}).serve(t)
	c.get("/api/v1/holds/h1").has(`{"id":"h1","sale":"launch","state":"sold"`)
	c.get("/api/v1/holds/h2").isProblem(http.StatusNotFound, `no hold "h2"`)
}

func TestABadQueryIsExplained(t *testing.T) {
	c := (&world{}).serve(t)
	for query, detail := range map[string]string{
		"state=paid":                        "unknown unpaid sold",
		"order=7":                           `no parameter "order"; use sale, state, buyer, order_id`,
		"buyer=a&buyer=b":                   "give it once",
		"buyer=a;b":                         "percent-encode",
		"buyer=%00":                         "no control characters",
		"buyer=%ff":                         "UTF-8",
		"buyer=" + strings.Repeat("x", 256): "at most 255 bytes",
		"limit=0":                           "from 1 to 1000",
		"limit=1001":                        "from 1 to 1000",
		"limit=all":                         "from 1 to 1000",
		"format=xml":                        "json or csv",
	} {
		c.get("/api/v1/holds?"+query).isProblem(http.StatusBadRequest, detail)
	}
	(&world{down: errors.New("bad byte")}).serve(t).get("/api/v1/holds/%00").isProblem(http.StatusNotFound, "no hold")
}

func TestCSVHasARowForEachLineOfEveryPage(t *testing.T) {
	const first = `id,sale,state,buyer,order_id,sku,quantity,cause,route,created_at,updated_at
h1,launch,sold,"ana, ""A""",7,1001,2,,order,2027-01-01T02:00:00Z,2027-01-01T02:00:00Z
h1,launch,sold,"ana, ""A""",7,1002,2,,order,2027-01-01T02:00:00Z,2027-01-01T02:00:00Z
`
	const second = "h2,launch,sold,'=1+1,7,1001,2,,order,2027-01-01T02:00:00Z,2027-01-01T02:00:00Z\n"
	c := twoPages(nil).serve(t)
	if got := c.get("/api/v1/holds?format=csv"); got.body != first+second {
		t.Errorf("got\n%s", got.body)
	}
	if got := c.get("/api/v1/holds?format=csv&limit=1"); got.body != first || got.header.Get("Stockgate-Next") != "h1" {
		t.Errorf("with a limit, got %v\n%s", got.header, got.body)
	}
}

func TestAFailedExportDoesNotLookComplete(t *testing.T) {
	if got := twoPages(errors.New("gone")).serve(t).get("/api/v1/holds?format=csv"); got.broken == nil {
		t.Errorf("got a clean %d:\n%s", got.status, got.body)
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	for cell, want := range map[string]string{
		"": "", "ana@example.com": "ana@example.com", "a-b;c": "a-b;c",
		"=A1": "'=A1", "+1": "'+1", "-1": "'-1", "@SUM(1)": "'@SUM(1)", " =A1": "' =A1", "＝A1": "'＝A1",
		"x;=A1": "x;'=A1", `x;"=A1`: `x;'"=A1`,
	} {
		if got := asText(cell); got != want {
			t.Errorf("%q became %q, want %q", cell, got, want)
		}
	}
}
