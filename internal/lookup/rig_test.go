package lookup

import (
	"bufio"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/upstream"
)

// rig is a Set in front of a shop.
type rig struct {
	*Set
	t    *testing.T
	logs *observer.ObservedLogs
}

// newRig takes the entries of lookups, one on each line.
func newRig(t *testing.T, shop http.HandlerFunc, lookups ...string) *rig {
	t.Helper()
	server := httptest.NewServer(shop)
	t.Cleanup(server.Close)
	text := "upstreams: {shop: {servers: [" + strconv.Quote(server.URL) + "], timeout: 1m}}\nroutes: [{upstream: shop}]\nlookups:\n  " + strings.Join(lookups, "\n  ")
	cfg, _, err := config.Parse("test.yaml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	core, logs := observer.New(zap.WarnLevel)
	pool, err := upstream.New("shop", cfg.Upstreams["shop"], &cfg.Server, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	set, err := New(cfg, map[string]*upstream.Pool{"shop": pool}, nil, zap.New(core))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(set.Close)
	return &rig{set, t, logs}
}

func from(name string) config.Origin { return config.Origin{Kind: config.FromLookup, Name: name} }

// gives checks a field of every row, joined by commas.
func (g *rig) gives(field string, p Params, want string) {
	g.t.Helper()
	values, err := g.Values(g.t.Context(), from(field), p)
	if got := strings.Join(values, ","); got != want || err != nil {
		g.t.Errorf("%s with %v gave %q, %v; want %q", field, p, got, err, want)
	}
}

func (g *rig) fails(field string, p Params, want string) {
	g.t.Helper()
	value, _, err := g.Value(g.t.Context(), from(field), p)
	if err == nil || !strings.Contains(strings.ToLower(err.Error()), want) {
		g.t.Errorf("%s gave %q, %v; want an error with %q", field, value, err, want)
	}
}

func (g *rig) request(body string, headers ...string) *request.Request {
	g.t.Helper()
	ctx := &fasthttp.RequestCtx{}
	ctx.Init(&fasthttp.Request{}, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}, nil)
	headers = append(headers, "Host: shop.example", "Content-Length: "+strconv.Itoa(len(body)))
	text := "POST /order HTTP/1.1\r\n" + strings.Join(headers, "\r\n") + "\r\n\r\n" + body
	if err := ctx.Request.Read(bufio.NewReader(strings.NewReader(text))); err != nil {
		g.t.Fatal(err)
	}
	r := &request.Request{}
	r.Reset(ctx, &request.Settings{MaxBodySize: 1 << 20, Lookups: g.Set})
	return r
}

func source(origin config.Origin) *request.Source {
	return request.NewSource(config.Sources{{From: origin}})
}

// reads checks a source's value, or the reason of its refusal.
func (g *rig) reads(r *request.Request, field, want string) {
	g.t.Helper()
	value, _, refused := source(from(field)).Read(r)
	if refused.IsSet() {
		value = []byte(refused.Reason)
	}
	if string(value) != want {
		g.t.Errorf("%s read %q, want %q", field, value, want)
	}
}
