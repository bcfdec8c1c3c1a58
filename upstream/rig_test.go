package upstream

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

const (
	long  = 30 * time.Second       // never reached by a test that passes
	short = 200 * time.Millisecond // tests wait for this to pass
	fine  = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
)

// peer is either end of a socket, which a test reads and writes as raw bytes.
type peer struct {
	net.Conn
	t  testing.TB
	in *bufio.Reader
}

func newPeer(t testing.TB, c net.Conn) *peer {
	_ = c.SetDeadline(time.Now().Add(long))
	t.Cleanup(func() { _ = c.Close() })
	return &peer{Conn: c, t: t, in: bufio.NewReader(c)}
}

func (p *peer) say(text string) *peer {
	_, _ = io.WriteString(p, text)
	return p
}

func (p *peer) ask(line string, headers ...string) *peer {
	return p.say(line + " HTTP/1.1\r\nHost: shop\r\n" + strings.Join(append(headers, "\r\n"), "\r\n"))
}

// head reads up to the empty line, or returns "" if the connection ends first.
func (p *peer) head() string {
	var head string
	for !strings.HasSuffix(head, "\r\n\r\n") {
		line, err := p.in.ReadString('\n')
		if err != nil {
			return ""
		}
		head += line
	}
	return head
}

func (p *peer) response() *http.Response {
	p.t.Helper()
	resp, err := http.ReadResponse(p.in, nil)
	if err != nil {
		p.t.Fatal(err)
	}
	return resp
}

func (p *peer) gets(status int, body string) http.Header {
	p.t.Helper()
	resp := p.response()
	defer resp.Body.Close()
	got, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != status || string(got) != body {
		p.t.Fatalf("got %d %.200q, %v; want %d %.200q", resp.StatusCode, got, err, status, body)
	}
	return resp.Header
}

func (p *peer) isRefused(reason refusal.Reason, delivery ...Delivery) http.Header {
	p.t.Helper()
	resp := p.response()
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	same(p.t, resp.Header.Get("Stockgate-Reason"), string(reason))
	for _, d := range delivery {
		same(p.t, resp.Header.Get("Delivery"), fmt.Sprint(d))
	}
	return resp.Header
}

func hears(t testing.TB, r io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(r, got); err != nil || string(got) != want {
		t.Fatalf("heard %q, %v; want %q", got, err, want)
	}
}

func (p *peer) isClosed() {
	p.t.Helper()
	if b, err := p.in.ReadByte(); err == nil || isTimeout(err) {
		p.t.Fatalf("still open: %q, %v", b, err)
	}
}

func same[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got:\n%.2000v\nwant:\n%.2000v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// shop is a listener whose replies the test writes itself.
type shop struct {
	*net.TCPListener
	t testing.TB
}

func listenAt(t testing.TB, address string) *shop {
	l, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return &shop{l, t}
}

func newShop(t testing.TB) *shop { return listenAt(t, "127.0.0.1:0") }

func (s *shop) url() string { return "http://" + s.Addr().String() }

// next accepts a connection and reads its first request's head.
func (s *shop) next() (*peer, string) {
	s.t.Helper()
	_ = s.SetDeadline(time.Now().Add(long))
	for {
		c, err := s.Accept()
		if err != nil {
			s.t.Fatal(err)
		}
		p := newPeer(s.t, c)
		if head := p.head(); head != "" { // else the pool was only seeing whether the shop is up
			return p, head
		}
	}
}

func (s *shop) answers(reply string) *peer {
	s.t.Helper()
	p, _ := s.next()
	return p.say(reply)
}

// rig is a pool behind a server. Paths under /order go through Send, the rest through Forward.
type rig struct {
	t        testing.TB
	pool     *Pool
	address  string
	settings request.Settings
	order    Order
	requests sync.Pool
}

func newRig(t testing.TB, c config.Upstream, options ...func(*rig)) *rig {
	c.Timeout, c.StreamTimeout = cmp.Or(c.Timeout, long), cmp.Or(c.StreamTimeout, long)
	c.IdleTimeout, c.MaxInFlight = cmp.Or(c.IdleTimeout, long), cmp.Or(c.MaxInFlight, 8)
	pool, err := New("shop", &c, &config.Server{MaxHeaderSize: 32 << 10, WriteTimeout: long}, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	l := newShop(t)
	g := &rig{t: t, pool: pool, address: l.Addr().String(), order: Order{Hold: "h1"}}
	g.settings.MaxBodySize = 1 << 20
	g.requests.New = func() any { return new(request.Request) }
	for _, option := range options {
		option(g)
	}
	front := &fasthttp.Server{
		Handler: g.serve, ReadBufferSize: 32 << 10, StreamRequestBody: true, DisablePreParseMultipartForm: true,
		NoDefaultServerHeader: true, NoDefaultDate: true, Logger: zap.NewStdLog(zap.NewNop()),
	}
	go func() { _ = front.Serve(l) }()
	t.Cleanup(pool.Close)
	return g
}

func before(t testing.TB, s *shop, options ...func(*rig)) *rig {
	return newRig(t, config.Upstream{Servers: []string{s.url()}}, options...)
}

func (g *rig) serve(ctx *fasthttp.RequestCtx) {
	r, _ := g.requests.Get().(*request.Request)
	defer g.requests.Put(r)
	r.Reset(ctx, &g.settings)
	defer func() {
		if takeOver := r.TakeOver; takeOver != nil {
			ctx.HijackSetNoResponse(true)
			ctx.Hijack(func(from net.Conn) { takeOver(from) })
		}
	}()
	if !strings.HasPrefix(string(ctx.Path()), "/order") {
		if refused := g.pool.Forward(r); refused.IsSet() {
			r.Replies.Write(r.HTTP, r.ID(), refused)
		}
		return
	}
	delivery, refused := g.pool.Send(r, g.order)
	if refused.IsSet() {
		r.Replies.Write(r.HTTP, r.ID(), refused)
	}
	ctx.Response.Header.Set("Delivery", fmt.Sprint(delivery))
	ctx.Response.Header.Set("Streamed", fmt.Sprint(ctx.Response.IsBodyStream()))
}

func (g *rig) dial() *peer {
	c, err := net.Dial("tcp", g.address)
	if err != nil {
		g.t.Fatal(err)
	}
	return newPeer(g.t, c)
}

func (g *rig) reaches(inFlight, waiting, streams int) {
	g.t.Helper()
	testenv.Eventually(g.t, fmt.Sprintf("%d in flight, %d waiting, %d streams", inFlight, waiting, streams), func() bool {
		s := g.pool.Status()
		return s.InFlight == inFlight && s.Waiting == waiting && s.Streams == streams
	})
}

// stopsSending closes one direction, which the other end cannot tell from a client that has left.
func (p *peer) stopsSending() { _ = p.Conn.(*net.TCPConn).CloseWrite() }
