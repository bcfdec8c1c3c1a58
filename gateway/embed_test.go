package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/filters"
	"github.com/stockgate/stockgate/internal/refusal"
)

// moody does what the buyer's name says, and lets in the one that its settings name.
func moody(setup filters.Setup) (filters.Filter, error) {
	switch friend := strings.Join(setup.Settings["friend"], " "); friend {
	case "":
		return nil, errors.New("has no friend;\nname one")
	case "panic":
		panic("oh")
	case "nil":
		return nil, nil
	default:
		return func(ctx context.Context, r filters.Request) *filters.Refusal {
			switch r.Values["who"] {
			case friend:
				return nil
			case "panic":
				panic("oh")
			case "late":
				<-ctx.Done()
				return nil
			case "liar":
				return &filters.Refusal{Reason: "outcome_unknown"}
			case "eager":
				return &filters.Refusal{Reason: filters.RateLimited, RetryAfter: 7 * time.Second}
			}
			return &filters.Refusal{Message: fmt.Sprint(setup.Route, " ", r)}
		}, nil
	}
}

// useFilter puts a filter before the order route's stock.
func useFilter(t *testing.T, path, shop, filter, more string) {
	t.Helper()
	text, err := os.ReadFile(saleFile(t, shopAt(shop), ""))
	if err == nil {
		err = os.WriteFile(path, []byte(strings.Replace(string(text), "filters: [stock]", "filters: ["+filter+", stock]"+more, 1)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func moodyFor(friend string) string {
	return `{custom: {name: moody, settings: {friend: "` + friend + `"}, values: {who: buyer}, timeout: 2s}}`
}

func TestACustomFilterGuardsASale(t *testing.T) {
	t.Parallel()
	var orders atomic.Int32
	shop := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { orders.Add(1) }))
	defer shop.Close()
	path := saleFile(t, shopAt(shop.URL), "")
	useFilter(t, path, shop.URL, moodyFor("ana"), "")
	g := runGateway(t, path, WithFilter("moody", moody))

	const seen = "route-1 {GET shop /order?sku=1001 127.0.0.1 map[who:bo] false}"
	if got := g.order("bo").ExpectRefusal(refusal.Denied); !strings.Contains(got.Body, seen) {
		t.Errorf("got %s, want %s", got.Body, seen)
	}
	if got := g.order("eager").ExpectRefusal(refusal.RateLimited).Header.Get("Retry-After"); got != "7" {
		t.Errorf("Retry-After is %q", got)
	}
	for buyer, cause := range map[string]string{"panic": `"moody" panicked`, "late": "its timeout", "liar": "does not list"} {
		g.refusesBecause(g.order(buyer), cause)
	}
	g.order("ana\r\nX-User: bo").ExpectRefusal(refusal.BadRequest)
	if orders.Load() != 0 || g.logs.FilterMessage("a custom filter panicked").Len() != 1 {
		t.Fatalf("the shop has %d orders, and the log is %v", orders.Load(), g.logs.All())
	}

	useFilter(t, path, shop.URL, moodyFor("panic"), "")
	if _, err := g.Reload(); err == nil || !strings.HasPrefix(err.Error(), path+":15:") {
		t.Errorf("a reload with a builder that panics gave %v", err)
	}
	g.order("bo").ExpectRefusal(refusal.Denied)
	reloadWith := func(more string) {
		useFilter(t, path, shop.URL, moodyFor("bo"), more)
		if _, err := g.Reload(); err != nil {
			t.Fatal(err)
		}
	}
	reloadWith("")
	g.order("ana").ExpectRefusal(refusal.Denied)
	g.order("bo").Expect("") // the one unit, so nobody before took it

	reloadWith("\n    shadow: true")
	g.order("ana").Expect("")
	g.order("panic").Expect("")
	if got := g.ask("/api/v1/status").Body; !strings.Contains(strings.Join(strings.Fields(got), ""), `"would_refuse":{"denied":1,"unavailable":1}`) {
		t.Errorf("the status is %s", got)
	}
	if got := g.logs.FilterMessage("a shadow route would have refused a request").All()[0].ContextMap()["message"]; !strings.HasSuffix(got.(string), "true}") {
		t.Errorf("in shadow the filter saw %s", got)
	}
}

func TestExplainRunsACustomFilterDry(t *testing.T) {
	path := saleFile(t, shopAt("http://127.0.0.1:1"), "")
	useFilter(t, path, "http://127.0.0.1:1", moodyFor("ana"), "")
	for buyer, want := range map[string]string{"ana": "custom moody passes", "bo": "map[who:bo] true}", "panic": "refuses: unavailable"} {
		var text strings.Builder
		raw := "GET /order?sku=1001 HTTP/1.1\r\nHost: shop\r\nX-User: " + buyer + "\r\n\r\n"
		err := Explain(t.Context(), path, []byte(raw), &text, WithFilter("moody", moody))
		if err != nil || !strings.Contains(strings.Join(strings.Fields(text.String()), " "), want) {
			t.Errorf("got %v and\n%s\nwant %q", err, &text, want)
		}
	}
}

func TestCheckFindsWhatIsWrongWithACustomFilter(t *testing.T) {
	path := saleFile(t, shopAt("http://127.0.0.1:1"), "")
	own := []Option{WithFilter("moody", moody), {}}
	at := path + ":15:15: routes[0].filters[0]: "
	for _, c := range []struct {
		filter  string
		options []Option
		want    string
	}{
		{moodyFor("ana") + ", " + moodyFor("bo"), own, "<nil>"},
		{"{custom: moody}", nil, at + `this program has no custom filters; run the one that registers "moody" with gateway.WithFilter`},
		{"{custom: mody}", own, at + `"mody" is not one of this program's filters; did you mean "moody"?`},
		{"{custom: moody}", own, at + "moody: has no friend; name one"},
		{moodyFor("panic"), own, at + "moody: its builder panicked (oh); fix the program"},
		{moodyFor("nil"), own, at + "moody: its builder returned no filter and no error; fix the program"},
		{"custom", own, at + "custom needs a name; write custom: NAME"},
		{"{custom: moody}", append(own, own...), `gateway.WithFilter was given "moody" twice; give each filter its own name`},
		{"{custom: moody}", []Option{WithFilter("moody", nil)}, "gateway.WithFilter needs a name and a builder"},
	} {
		useFilter(t, path, "http://127.0.0.1:1", c.filter, "")
		if _, err := Check(t.Context(), path, c.options...); fmt.Sprint(err) != c.want {
			t.Errorf("%s:\n got %v\nwant %s", c.filter, err, c.want)
		}
	}
}
