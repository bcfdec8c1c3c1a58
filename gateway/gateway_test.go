package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/stockgate/stockgate/gateway/internal/capacity"
	"github.com/stockgate/stockgate/gateway/internal/eventloop"
	"github.com/stockgate/stockgate/gateway/internal/observe"
	"github.com/stockgate/stockgate/gateway/internal/server"
	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// saleFile writes a config with one unit on sale, alone in its folder.
func saleFile(t *testing.T, upstream, more string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sale.yaml")
	text := `version: 1
listen: 127.0.0.1:0
admin: {listen: "127.0.0.1:0", token: correct-horse-battery-staple}
ledger: {url: "sqlite:sale.db"}
upstreams: {shop: ` + upstream + `}
buyer: header:X-User
limits:
  by-body: {by: "json:user", rate: 1/h}
  by-ip: {by: ip, rate: 1/h}
sales: {launch: {items: {"1001": {total: 1}}}}
routes:
  - match: {path: /order}
    upstream: shop
    order: {sale: launch, sku: "query:sku", outcome: http_status}
    filters: [stock]
  - {match: {path: /login}, upstream: shop, filters: [{limit: by-body}]}
  - {match: {path: /upload}, upstream: shop, filters: [{limit: by-ip}]}
` + more
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func shopAt(url string) string { return fmt.Sprintf("{servers: [%q]}", url) }

type runningGateway struct {
	*Gateway
	t    *testing.T
	logs *observer.ObservedLogs
	stop context.CancelFunc
	done chan struct{}
}

// runGateway also waits for the ledger, which on a loaded machine may be ready later than the gateway.
func runGateway(t *testing.T, path string, options ...Option) *runningGateway {
	t.Helper()
	g := runUntilListening(t, path, options...)
	testenv.Eventually(t, "the ledger is ready", func() bool { return g.stores.stock == nil || g.stores.stock.Up() })
	return g
}

func runUntilListening(t *testing.T, path string, options ...Option) *runningGateway {
	t.Helper()
	loaded, err := Load(path, options...)
	if err != nil {
		t.Fatal(err)
	}
	core, logs := observer.New(zap.InfoLevel)
	loaded.log = zap.New(core)
	ctx, stop := context.WithCancel(context.Background())
	g := &runningGateway{loaded, t, logs, stop, make(chan struct{})}
	go func() {
		defer close(g.done)
		if err := g.Run(ctx); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { stop(); <-g.done })
	select {
	case <-g.Ready():
	case <-g.done:
		t.FailNow()
	}
	return g
}

func (g *runningGateway) order(buyer string) *rawhttp.Client {
	return rawhttp.Dial(g.t, g.Addr()).Send("GET /order?sku=1001 HTTP/1.1\r\nHost: shop\r\nX-User: " + buyer + "\r\n\r\n")
}

func (g *runningGateway) ask(target string) rawhttp.Reply {
	c := rawhttp.Dial(g.t, g.AdminAddr())
	defer c.Close()
	return c.Send("GET " + target + " HTTP/1.1\r\nHost: admin\r\nAuthorization: Bearer correct-horse-battery-staple\r\n\r\n").ReadReply()
}

func (g *runningGateway) modeAndAlarms() string {
	var status admin.Status
	if err := json.Unmarshal([]byte(g.ask("/api/v1/status").Body), &status); err != nil {
		g.t.Fatal(err)
	}
	words := []string{string(status.Mode)}
	for _, alarm := range status.Alarms {
		words = append(words, "alarm:"+alarm.Kind)
	}
	return strings.Join(words, " ")
}

func isAlone(t *testing.T, path string) {
	t.Helper()
	if files, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*")); len(files) != 1 {
		t.Errorf("files were written: %v", files)
	}
}

func TestCheckWarnsAndOpensNothing(t *testing.T) {
	var connections atomic.Int32
	shop := httptest.NewUnstartedServer(http.NotFoundHandler())
	shop.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	shop.Start()
	defer shop.Close()
	path := saleFile(t, fmt.Sprintf("{servers: [%q], health: {path: /}}", shop.URL), "redis: {url: \"redis://"+shop.Listener.Addr().String()+"\"}")

	report, err := Check(t.Context(), path)
	warnings := report.Warnings
	if err != nil || !strings.Contains(strings.Join(warnings, "\n"), path+":6:") {
		t.Fatalf("got %q, %v; want a warning about the buyer", warnings, err)
	}
	isAlone(t, path)
	// Connections are accepted in order, so any of Check's has been counted before this is answered.
	rawhttp.Dial(t, shop.Listener.Addr().String()).Get("/").ReadReply()
	if n := connections.Load() - 1; n != 0 {
		t.Errorf("Check made %d connections", n)
	}
}

func TestATakenPortIsNamedAndTheLedgerLeftAlone(t *testing.T) {
	taken := startEchoShop(t)
	for _, key := range []string{"listen", "admin.listen"} {
		path := saleFile(t, shopAt("http://"+taken), "")
		g, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		*map[string]*string{"listen": &g.config.Listen, "admin.listen": &g.config.Admin.Listen}[key] = taken
		want := key + ": " + taken + " is already in use; stop the program that has it, or choose another port"
		if err := g.Run(t.Context()); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
		isAlone(t, path)
	}
}

func TestAnOrderInFlightIsSettledBeforeRunReturns(t *testing.T) {
	var arrived atomic.Bool
	answer := make(chan struct{})
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived.Store(true)
		select {
		case <-answer:
		case <-t.Context().Done():
		}
		_, _ = io.WriteString(w, "thanks")
	}))
	t.Cleanup(shop.Close)
	path := saleFile(t, fmt.Sprintf("{servers: [%q], timeout: 1m}", shop.URL), "")
	first := runGateway(t, path)
	if first.logs.FilterMessage("the config is risky").Len() == 0 {
		t.Error("the config's warnings were not logged")
	}
	ana := first.order("ana")
	testenv.Eventually(t, "the order is at the shop", arrived.Load)
	first.stop()
	testenv.Eventually(t, "it is not ready", func() bool { return first.ask("/readyz").Status == http.StatusServiceUnavailable })
	close(answer)
	ana.Expect("thanks")
	<-first.done

	second := runGateway(t, path)
	if got := second.ask("/api/v1/sales/launch").Body; !strings.Contains(got, `"sold": 1`) {
		t.Errorf("after a restart the sale is %s", got)
	}
	second.order("bo").ExpectRefusal(refusal.SoldOut)
	rawhttp.Dial(t, second.Addr()).Get("/elsewhere").ExpectRefusal(refusal.NoRoute)
}

func TestTheModeFollowsRedis(t *testing.T) {
	shop := shopAt("http://" + startEchoShop(t))
	if got := runGateway(t, saleFile(t, shop, "")).modeAndAlarms(); got != "db_lock" {
		t.Errorf("without Redis: %s", got)
	}
	redis := testenv.StartRedis(t)
	g := runGateway(t, saleFile(t, shop, fmt.Sprintf("redis: {url: %q, timeout: 1s, breaker: {failures: 1, open_for: 100ms}}", redis.URL())))
	testenv.Eventually(t, "Redis is used", func() bool { return g.modeAndAlarms() == "redis" })
	redis.Kill()
	testenv.Eventually(t, "the alarm is raised", func() bool { return g.modeAndAlarms() == "db_lock alarm:db_lock" })
	redis.Start()
	testenv.Eventually(t, "the alarm ends", func() bool { return g.modeAndAlarms() == "redis" })
}

// watchedBody notes whether its connection allowed a long upload while it was read.
type watchedBody struct {
	io.Reader
	allowed bool
	long    bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.long = b.allowed
	return b.Reader.Read(p)
}

func TestOnlyABodyThatIsNotReadMayTakeLong(t *testing.T) {
	g := runGateway(t, saleFile(t, shopAt("http://"+startEchoShop(t)), `
  - {match: {path: /search}, upstream: shop, filters: [{custom: {name: moody, settings: {friend: ana}, values: {who: "query:who"}}}]}
  - {match: {path: /trial}, upstream: shop, filters: [{limit: by-body}], shadow: true}
`), WithFilter("moody", moody))
	const form, image = "application/x-www-form-urlencoded", "image/png"
	for _, c := range []struct {
		target, contentType string
		long                bool
	}{
		{"/order?sku=1001", form, false}, {"/login", form, false}, {"/upload", form, true}, {"/trial", form, true},
		{"/search?who=ana", form, false}, // read, since a form could contradict the query
		{"/search?who=ana", image, true},
	} {
		socket, _ := net.Pipe()
		text := strings.NewReader("a=b")
		body := &watchedBody{Reader: text}
		g.current.Load().settings.Streaming = func(*fasthttp.RequestCtx) { body.allowed = true }
		var ctx fasthttp.RequestCtx
		ctx.Init2(socket, nil, false)
		ctx.Request.Header.SetMethod("POST")
		ctx.Request.Header.SetHost("shop")
		ctx.Request.Header.SetContentType(c.contentType)
		ctx.Request.SetRequestURI(c.target)
		ctx.Request.SetBodyStream(body, text.Len())
		g.handle(&ctx, new(request.Request))
		if text.Len() > 0 || body.long != c.long {
			t.Errorf("%s as %s: %d bytes are unread, and a long upload was allowed: %t", c.target, c.contentType, text.Len(), body.long)
		}
	}
}

func TestTheLogIsJSONAndHeedsItsLevel(t *testing.T) {
	var out bytes.Buffer
	log := observe.NewLogger(&out, zap.WarnLevel)
	log.Info("quiet")
	log.Warn("two\nlines")
	var line struct{ Level, Time, Msg string }
	if err := json.Unmarshal(out.Bytes(), &line); err != nil || line.Level != "warn" || line.Msg != "two\nlines" || line.Time == "" {
		t.Errorf("got %s (%v)", &out, err)
	}
}

// serve starts a server whose limits never run out in a test, and returns its address.
func serve(t testing.TB, handle server.Handler) string {
	t.Helper()
	return serveThrough(t, eventloop.New, handle)
}

func serveThrough(t testing.TB, wrap func(*net.TCPListener) (eventloop.Listener, error), handle server.Handler) string {
	t.Helper()
	limits := config.Server{ReadTimeout: time.Hour, WriteTimeout: time.Hour, IdleTimeout: time.Hour, MaxHeaderSize: 32 << 10}
	s := server.New(server.Options{Limits: limits, Shares: capacity.Measure(10000), Handle: handle, Log: zap.NewNop()})
	port, err := server.Listen("listen", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener, err := wrap(port)
	if err != nil {
		t.Fatal(err)
	}
	go s.Serve(listener)
	t.Cleanup(func() {
		listener.Close()
		s.Drain(0)
	})
	return listener.Addr().String()
}

// startEchoShop answers with the path and the body, and returns its address.
func startEchoShop(t testing.TB) string {
	t.Helper()
	return serve(t, func(ctx *fasthttp.RequestCtx, r *request.Request) refusal.Refusal {
		r.Reset(ctx, &request.Settings{MaxBodySize: 1 << 20})
		body, refused := r.Body()
		fmt.Fprintf(ctx, "%s%s", ctx.RequestURI(), body)
		return refused
	})
}
