package ticket

import (
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func poll(h rules.Hold, accept string) *fasthttp.Response {
	var r request.Request
	r.Reset(&fasthttp.RequestCtx{}, &request.Settings{})
	r.HTTP.Request.Header.SetHost("shop.example")
	r.HTTP.Request.Header.Set(fasthttp.HeaderAccept, accept)
	Show(&r, page.NewLayout(config.Pages{}), "T", statusOf(&h))
	return &r.HTTP.Response
}

func TestAPageSaysNoMoreThanIsKnown(t *testing.T) {
	for _, c := range []struct {
		hold        rules.Hold
		json, title string
		polls       bool
	}{
		{rules.Hold{State: rules.Sending}, `{"state":"sending"}`, "in the queue", true},
		{rules.Hold{State: rules.Unknown}, `{"state":"unknown"}`, "Waiting for the shop", true},
		{rules.Hold{State: rules.Unpaid, Cause: rules.Published}, `{"state":"unpaid","published":true}`, "in the queue", true},
		{rules.Hold{State: rules.Unpaid, Cause: rules.ShopSaidYes}, `{"state":"unpaid"}`, "is placed", false},
		{rules.Hold{State: rules.Released}, `{"state":"released"}`, "did not go through", false},
	} {
		if got := string(poll(c.hold, "application/json").Body()); got != c.json+"\n" {
			t.Errorf("got %s, want %s", got, c.json)
		}
		if page := string(poll(c.hold, "text/html").Body()); !strings.Contains(page, c.title) || strings.Contains(page, "<script") != c.polls {
			t.Errorf("%s: want %q and polling %v in\n%s", c.json, c.title, c.polls, page)
		}
	}
}

func TestABrowserFollowsTheShopsRedirect(t *testing.T) {
	for location, want := range map[string]string{
		"/pay?id=1": "/pay?id=1", "https://shop.example/pay": "/pay", "javascript:alert(1)": "",
		"https://other.example/pay": "https://other.example/pay", "//other.example/pay": "//other.example/pay",
	} {
		response := poll(rules.Hold{State: rules.Sold, Reply: []byte("302\nLocation:" + location + "\n\n")}, "text/html")
		if got := string(response.Header.Peek(fasthttp.HeaderLocation)); got != want {
			t.Errorf("%s: sent to %q, want %q", location, got, want)
		}
	}
}

func TestTheShopsReplyStaysTextOnThePage(t *testing.T) {
	for _, kind := range []string{"text/html", "text/plain"} {
		page := string(poll(rules.Hold{State: rules.Sold, Reply: []byte("200\nContent-Type:" + kind + "\n\n\"><b>thanks")}, "text/html").Body())
		if strings.Contains(page, "<b>") || !strings.Contains(page, "&lt;b&gt;thanks") {
			t.Errorf("%s:\n%s", kind, page)
		}
	}
}

func TestATicketShowsTheReplyAsABrowserWouldReadIt(t *testing.T) {
	for kept, want := range map[string]string{
		"Content-Type:text/html; charset=gbk\n\n\xb3\xc9\xb9\xa6":                               `"body":"成功"`,
		"Content-Type:text/html\n\n\xb3\xc9\xb9\xa6":                                            `"body_base64":"s8m5pg=="`,
		"Content-Encoding:none\n\n\ufeff{\"id\":7}":                                             `"body":{"id":7}`,
		"Content-Encoding:x-gzip\n\n" + string(fasthttp.AppendGzipBytes(nil, []byte("thanks"))): `"body":"thanks"`,
	} {
		if got := string(poll(rules.Hold{State: rules.Sold, Reply: []byte("200\n" + kept)}, "application/json").Body()); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", kept, got, want)
		}
	}
}

func TestWhatIsSealedWithAReplyStaysOutOfTheTicket(t *testing.T) {
	plain := rules.Hold{State: rules.Sold, Reply: []byte("302\nLocation:thanks\n\nmoved")}
	sealed := plain
	sealed.Reply = orders.WithSealed(plain.Reply, []byte("cookies"))
	if got, want := string(poll(sealed, "application/json").Body()), string(poll(plain, "application/json").Body()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAClosedOrderDoesNotLeadToItsPayment(t *testing.T) {
	for cause, want := range map[rules.Cause]bool{rules.Closed: false, rules.ShopSaidNo: true} {
		var r request.Request
		r.Reset(&fasthttp.RequestCtx{}, &request.Settings{})
		if got := HandOver(&r, &rules.Hold{State: rules.Released, Cause: cause, Reply: []byte("302\nLocation:/pay\n\n")}); got != want {
			t.Errorf("%s: handed over %v, want %v", cause, got, want)
		}
	}
}
