package filters

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/upstream"
)

type chainStep func(*request.Request) refusal.Refusal

func (f chainStep) Check(r *request.Request) refusal.Refusal { return f(r) }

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

	type outcome struct{ refused, secondRan, forwarded bool }
	for name, c := range map[string]struct {
		first chainStep
		want  outcome
	}{
		"passes":  {func(*request.Request) refusal.Refusal { return refusal.None() }, outcome{secondRan: true, forwarded: true}},
		"refuses": {func(r *request.Request) refusal.Refusal { return refusal.New(refusal.Denied, "") }, outcome{refused: true}},
		"skips":   {func(r *request.Request) refusal.Refusal { r.SkipFilters(); return refusal.None() }, outcome{forwarded: true}},
		"answers": {func(r *request.Request) refusal.Refusal { r.MarkAnswered(); return refusal.None() }, outcome{}},
	} {
		var got outcome
		second := chainStep(func(*request.Request) refusal.Refusal { got.secondRan = true; return refusal.None() })
		chain := &Chain{filters: []Filter{c.first, second}, upstream: pool}
		got.refused = chain.Serve((&limitRig{t: t}).request("192.0.2.1")).IsSet()
		if got.forwarded = forwarded.Swap(false); got != c.want {
			t.Errorf("a filter that %s: got %+v, want %+v", name, got, c.want)
		}
	}
}
