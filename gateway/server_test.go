package gateway

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// testServer is a server with no routes behind it.
type testServer struct {
	*server
	t        testing.TB
	listener net.Listener
	logs     *observer.ObservedLogs
}

// patientLimits never run out in a test; each test shortens the one it is about.
func patientLimits() config.Server {
	return config.Server{
		ReadTimeout: time.Hour, WriteTimeout: time.Hour, IdleTimeout: time.Hour,
		MaxHeaderSize: 32 << 10, MaxBodySize: 1 << 20, MaxConnections: 10000,
	}
}

func startServer(t testing.TB, limits config.Server, handle func(*request.Request) refusal.Refusal, tweaks ...func(*server)) *testServer {
	t.Helper()
	core, logs := observer.New(zap.DebugLevel)
	settings := &request.Settings{MaxBodySize: int(limits.MaxBodySize)}
	s := newServer(limits, func(ctx *fasthttp.RequestCtx, r *request.Request) refusal.Refusal {
		r.Reset(ctx, settings)
		return handle(r)
	}, zap.New(core))
	for _, tweak := range tweaks {
		tweak(s)
	}
	listener, err := listen("listen", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go s.serve(listener)
	t.Cleanup(func() {
		listener.Close()
		s.drain(0)
	})
	return &testServer{s, t, listener, logs}
}

// echo answers with the path and the body.
func echo(r *request.Request) refusal.Refusal {
	body, refused := r.Body()
	fmt.Fprintf(r.HTTP, "%s%s", r.HTTP.RequestURI(), body)
	return refused
}

func soldOut(r *request.Request) refusal.Refusal { return refusal.New(refusal.SoldOut, "") }

type rawClient struct {
	net.Conn
	t      testing.TB
	reader *bufio.Reader
}

func (s *testServer) dial() *rawClient { return dialRaw(s.t, s.listener.Addr().String()) }

func dialRaw(t testing.TB, addr string) *rawClient {
	t.Helper()
	socket, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(time.Minute))
	return &rawClient{socket, t, bufio.NewReaderSize(socket, 16)}
}

func (c *rawClient) send(text string) *rawClient {
	c.t.Helper()
	if _, err := io.WriteString(c, text); err != nil {
		c.t.Fatal(err)
	}
	return c
}

// drip sends text every so often until the connection fails.
func (c *rawClient) drip(text string) {
	go func() {
		for err := error(nil); err == nil; time.Sleep(5 * time.Millisecond) {
			_, err = io.WriteString(c, text)
		}
	}()
}

func (c *rawClient) get(path string) *rawClient {
	return c.send("GET " + path + " HTTP/1.1\r\nHost: shop\r\n\r\n")
}

func (c *rawClient) post(length int) *rawClient {
	return c.send(fmt.Sprintf("POST / HTTP/1.1\r\nHost: shop\r\nContent-Length: %d\r\n\r\n", length))
}

type rawReply struct {
	status  int
	header  http.Header
	body    string
	closing bool
}

func (c *rawClient) reply() rawReply {
	c.t.Helper()
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		c.t.Fatalf("no reply: %v", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Fatalf("the reply was cut after %d bytes: %v", len(body), err)
	}
	return rawReply{response.StatusCode, response.Header, string(body), response.Close}
}

func (c *rawClient) hears(body string) rawReply {
	c.t.Helper()
	got := c.reply()
	if got.status != http.StatusOK || got.body != body {
		c.t.Fatalf("got %d %.200q, want 200 %.200q", got.status, got.body, body)
	}
	return got
}

func (c *rawClient) isRefused(reason refusal.Reason) rawReply {
	c.t.Helper()
	got := c.reply()
	if got.status != reason.Status() || got.header.Get("Stockgate-Reason") != string(reason) {
		c.t.Fatalf("got %d %v %q, want %s", got.status, got.header, got.body, reason)
	}
	return got
}

func (c *rawClient) isClosed() {
	c.t.Helper()
	if rest, err := io.ReadAll(c.reader); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("got %q, %v; want a closed connection", rest, err)
	}
}

func TestServerAddsNoHeadersAndKeepsMultipartRaw(t *testing.T) {
	form := "preamble\r\n--b\r\ncontent-disposition:form-data;name=a\r\n\r\n1\r\n--b--\r\n"
	got := startServer(t, patientLimits(), echo).dial().
		send(fmt.Sprintf("POST /a%%2Fb//c HTTP/1.1\r\nHost: shop\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: %d\r\n\r\n%s", len(form), form)).
		hears("/a%2Fb//c" + form)
	if got.header["Server"] != nil || got.header["Content-Type"] != nil {
		t.Errorf("headers were made up: %v", got.header)
	}
}

func TestServerBoundsHeaders(t *testing.T) {
	s := startServer(t, patientLimits(), echo)
	withCookie := func(size int) *rawClient {
		return s.dial().send("GET / HTTP/1.1\r\nHost: shop\r\nCookie: a=" + strings.Repeat("x", size) + "\r\n\r\n")
	}
	withCookie(31 << 10).hears("/")
	over := withCookie(200 << 10)
	over.isRefused(refusal.TooLarge)
	over.isClosed()
}

func TestServerRefusesWhatItCannotParse(t *testing.T) {
	s := startServer(t, patientLimits(), echo)
	for name, text := range map[string]string{
		"no protocol":  "hunter2\r\n\r\n",
		"no host":      "GET /hunter2 HTTP/1.1\r\n\r\n",
		"bad length":   "POST / HTTP/1.1\r\nHost: shop\r\nCookie: hunter2\r\nContent-Length: x\r\n\r\n",
		"two lengths":  "POST / HTTP/1.1\r\nHost: shop\r\nContent-Length: 1\r\nContent-Length: 7\r\n\r\nhunter2",
		"broken chunk": "POST / HTTP/1.1\r\nHost: shop\r\nTransfer-Encoding: chunked\r\n\r\nhunter2\r\n",
	} {
		c := s.dial().send(text)
		if got := c.isRefused(refusal.BadRequest); strings.Contains(got.body, "hunter2") {
			t.Errorf("%s: the reply quotes the request: %s", name, got.body)
		}
		c.isClosed()
	}
	if quoted := s.logs.FilterMessageSnippet("hunter2").All(); len(quoted) > 0 {
		t.Errorf("the log quotes a request: %v", quoted)
	}
}

func TestServerRefusesAnOversizeBodyWhileItIsBeingSent(t *testing.T) {
	c := startServer(t, patientLimits(), echo).dial().post(1 << 30)
	c.drip(strings.Repeat("x", 64<<10))
	c.isRefused(refusal.TooLarge)
	c.isClosed()
}

func TestServerAnswersExpectContinue(t *testing.T) {
	c := startServer(t, patientLimits(), echo).dial().
		send("POST / HTTP/1.1\r\nHost: shop\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
	if got := c.reply(); got.status != http.StatusContinue {
		t.Fatalf("got %d before the body", got.status)
	}
	c.send("hi").hears("/hi")
}

func TestServerNeverTakesAnUnreadBodyForARequest(t *testing.T) {
	var smuggled atomic.Bool
	s := startServer(t, patientLimits(), func(r *request.Request) refusal.Refusal {
		if string(r.HTTP.RequestURI()) == "/smuggled" {
			smuggled.Store(true)
		}
		if r.HTTP.IsPost() {
			return soldOut(r)
		}
		return echo(r)
	})
	inner := "GET /smuggled HTTP/1.1\r\nHost: shop\r\n\r\n"
	for _, padding := range []int{0, prefetch, 100 << 10} {
		body := strings.Repeat("\n", padding) + inner
		c := s.dial()
		c.post(len(body)).send(body).isRefused(refusal.SoldOut)
		c.send(fmt.Sprintf("POST / HTTP/1.1\r\nHost: shop\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(body), body)).isRefused(refusal.SoldOut)
		c.get("/next").hears("/next")
	}
	long := strings.Repeat(inner, 10000)
	c := s.dial().post(len(long)).send(long)
	c.isRefused(refusal.SoldOut)
	c.isClosed()
	if smuggled.Load() {
		t.Error("a body was handled as a request")
	}
}

func TestServerTellsATruncatedUploadFromAWholeOne(t *testing.T) {
	c := startServer(t, patientLimits(), countUpload).dial().post(3 * prefetch).send(strings.Repeat("x", 2*prefetch))
	if err := closeWrite(c.Conn); err != nil {
		t.Fatal(err)
	}
	c.isRefused(refusal.BadRequest)
}

func TestServerBoundsConnections(t *testing.T) {
	limits := patientLimits()
	limits.MaxConnections = 2
	s := startServer(t, limits, echo)
	first, second := s.dial(), s.dial()
	first.get("/1").hears("/1")
	second.get("/2").hears("/2")

	third := s.dial().get("/3")
	if got := third.isRefused(refusal.Busy); got.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	third.isClosed()

	first.Close()
	testenv.Eventually(t, "the closed connection is forgotten", func() bool { return len(s.open()) == 1 })
	s.dial().get("/4").hears("/4")
	second.get("/5").hears("/5")
}

func TestServerSurvivesAPanic(t *testing.T) {
	s := startServer(t, patientLimits(), func(r *request.Request) refusal.Refusal {
		if string(r.HTTP.RequestURI()) == "/bug" {
			r.HTTP.Response.Header.Set("X-Half", "written")
			panic("hunter2")
		}
		return echo(r)
	})
	c := s.dial().get("/bug")
	if got := c.isRefused(refusal.OutcomeUnknown); got.header["X-Half"] != nil || strings.Contains(got.body, "hunter2") {
		t.Errorf("the reply gives away the failure: %v %s", got.header, got.body)
	}
	c.isClosed()
	s.dial().get("/next").hears("/next")

	logged := s.logs.FilterLevelExact(zap.ErrorLevel).All()
	if len(logged) != 1 || !strings.Contains(fmt.Sprint(logged[0].ContextMap()["stack"]), "TestServerSurvivesAPanic") {
		t.Errorf("want one error with the stack, got %v", logged)
	}
}
