package chain

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/upstream"
)

// serveFunc is a filter that is never in shadow and never explained.
type serveFunc struct {
	Filter
	serve func(*request.Request, Next) refusal.Refusal
}

func (f serveFunc) Serve(r *request.Request, next Next) refusal.Refusal { return f.serve(r, next) }

func TestChain(t *testing.T) {
	var forwarded atomic.Bool
	shop := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { forwarded.Store(true) }))
	defer shop.Close()
	text := "version: 1\nupstreams: {shop: {servers: [\"" + shop.URL + "\"]}}\nroutes: [{match: {path_prefix: /}, upstream: shop}]\n"
	c, _, err := config.Parse("test.yaml", []byte(text), func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}
	pool, err := upstream.New("shop", c.Upstreams["shop"], &c.Server, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()

	pass := func(r *request.Request, next Next) refusal.Refusal { return next.Serve(r) }
	skip := func(r *request.Request, next Next) refusal.Refusal { return next.Skip(r) }
	skipsLeft := 1
	type outcome struct {
		ran                string
		refused, forwarded bool
	}
	for name, c := range map[string]struct {
		first           func(*request.Request, Next) refusal.Refusal
		lastUnskippable bool
		want            outcome
	}{
		"passes":                           {pass, false, outcome{ran: "abc", forwarded: true}},
		"refuses":                          {func(*request.Request, Next) refusal.Refusal { return refusal.New(refusal.Denied, "") }, false, outcome{ran: "a", refused: true}},
		"answers":                          {func(*request.Request, Next) refusal.Refusal { return refusal.None() }, false, outcome{ran: "a"}},
		"skips":                            {skip, false, outcome{ran: "a", forwarded: true}},
		"skips, before an unskippable one": {skip, true, outcome{ran: "aca", forwarded: true}},
		"skips only until it has waited": {func(r *request.Request, next Next) refusal.Refusal {
			if skipsLeft == 0 {
				return next.Serve(r)
			}
			skipsLeft--
			return next.Skip(r)
		}, true, outcome{ran: "acab", forwarded: true}},
	} {
		var got outcome
		step := func(name string, serve func(*request.Request, Next) refusal.Refusal) Step {
			return Step{Filter: serveFunc{serve: func(r *request.Request, next Next) refusal.Refusal {
				got.ran += name
				return serve(r, next)
			}}}
		}
		chain := &Chain{steps: []Step{step("a", c.first), step("b", pass), step("c", pass)}, upstream: pool}
		chain.steps[2].Unskippable = c.lastUnskippable
		got.refused = chain.Serve(rawhttp.RequestFrom(t, "192.0.2.1")).IsSet()
		got.forwarded = forwarded.Swap(false)
		if got != c.want {
			t.Errorf("a filter that %s: got %+v, want %+v", name, got, c.want)
		}
	}
}
