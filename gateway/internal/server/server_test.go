package server

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/stockgate/stockgate/gateway/internal/capacity"
	"github.com/stockgate/stockgate/gateway/internal/eventloop"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request"
)

// testServer is a server with no routes behind it.
type testServer struct {
	*Server
	t        testing.TB
	listener eventloop.Listener
	logs     *observer.ObservedLogs
}

// patientLimits never run out in a test; each test shortens the one it is about.
func patientLimits() config.Server {
	return config.Server{
		ReadTimeout: time.Hour, WriteTimeout: time.Hour, IdleTimeout: time.Hour,
		MaxHeaderSize: 32 << 10, MaxBodySize: 1 << 20, MaxConnections: 10000,
	}
}

func startServer(t testing.TB, limits config.Server, handle func(*request.Request) refusal.Refusal, tweaks ...func(*Server)) *testServer {
	t.Helper()
	core, logs := observer.New(zap.DebugLevel)
	settings := &request.Settings{MaxBodySize: int(limits.MaxBodySize), KeepBody: KeepBody}
	replies := reply.NewWriter(page.NewLayout(config.Pages{}), nil)
	shares := capacity.Shares{Clients: limits.MaxConnections, Refused: 256, RequestMemory: 1 << 30}
	s := New(Options{Limits: limits, Shares: shares, Log: zap.New(core), Handle: func(ctx *fasthttp.RequestCtx, r *request.Request) refusal.Refusal {
		r.Reset(ctx, settings)
		r.Replies = replies
		return handle(r)
	}})
	for _, tweak := range tweaks {
		tweak(s)
	}
	listener := listen(t)
	go s.Serve(listener)
	t.Cleanup(func() {
		listener.Close()
		s.Drain(0)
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

func (s *testServer) dial() *rawhttp.Client { return rawhttp.Dial(s.t, s.listener.Addr().String()) }

func TestServerAddsNoHeadersAndKeepsMultipartRaw(t *testing.T) {
	form := "preamble\r\n--b\r\ncontent-disposition:form-data;name=a\r\n\r\n1\r\n--b--\r\n"
	got := startServer(t, patientLimits(), echo).dial().
		Send(fmt.Sprintf("POST /a%%2Fb//c HTTP/1.1\r\nHost: shop\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: %d\r\n\r\n%s", len(form), form)).
		Expect("/a%2Fb//c" + form)
	if got.Header["Server"] != nil || got.Header["Content-Type"] != nil {
		t.Errorf("headers were made up: %v", got.Header)
	}
}

func TestARefusalHasADateAndSaysWhetherItIsTheLast(t *testing.T) {
	c := startServer(t, patientLimits(), soldOut).dial()
	for _, connection := range []string{"keep-alive", "close"} {
		got := c.Send("GET / HTTP/1.1\r\nHost: shop\r\nConnection: " + connection + "\r\n\r\n").ExpectRefusal(refusal.SoldOut)
		if date, err := http.ParseTime(got.Header.Get("Date")); err != nil || time.Since(date).Abs() > time.Minute || got.Closing != (connection == "close") {
			t.Errorf("after Connection: %s, got %+v", connection, got)
		}
	}
	c.ExpectClosed()
}

func TestServerBoundsHeaders(t *testing.T) {
	s := startServer(t, patientLimits(), echo)
	withCookie := func(size int) *rawhttp.Client {
		return s.dial().Send("GET / HTTP/1.1\r\nHost: shop\r\nCookie: a=" + strings.Repeat("x", size) + "\r\n\r\n")
	}
	withCookie(31 << 10).Expect("/")
	over := withCookie(200 << 10)
	over.ExpectRefusal(refusal.TooLarge)
	over.ExpectClosed()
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
		c := s.dial().Send(text)
		if got := c.ExpectRefusal(refusal.BadRequest); strings.Contains(got.Body, "hunter2") {
			t.Errorf("%s: the reply quotes the request: %s", name, got.Body)
		}
		c.ExpectClosed()
	}
	if quoted := s.logs.FilterMessageSnippet("hunter2").All(); len(quoted) > 0 {
		t.Errorf("the log quotes a request: %v", quoted)
	}
}

func TestServerRefusesAnOversizeBodyWhileItIsBeingSent(t *testing.T) {
	c := startServer(t, patientLimits(), echo).dial().Post(1 << 30)
	c.Drip(strings.Repeat("x", 64<<10))
	c.ExpectRefusal(refusal.TooLarge)
	c.ExpectClosed()
}

func TestServerAnswersExpectContinue(t *testing.T) {
	c := startServer(t, patientLimits(), echo).dial().
		Send("POST / HTTP/1.1\r\nHost: shop\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
	if got := c.ReadReply(); got.Status != http.StatusContinue {
		t.Fatalf("got %d before the body", got.Status)
	}
	c.Send("hi").Expect("/hi")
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
	for _, padding := range []int{0, Prefetch, 100 << 10} {
		body := strings.Repeat("\n", padding) + inner
		c := s.dial()
		c.Post(len(body)).Send(body).ExpectRefusal(refusal.SoldOut)
		c.Send(fmt.Sprintf("POST / HTTP/1.1\r\nHost: shop\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(body), body)).ExpectRefusal(refusal.SoldOut)
		c.Get("/next").Expect("/next")
	}
	long := strings.Repeat(inner, 10000)
	c := s.dial().Post(len(long)).Send(long)
	c.ExpectRefusal(refusal.SoldOut)
	c.ExpectClosed()
	if smuggled.Load() {
		t.Error("a body was handled as a request")
	}
}

func TestServerTellsATruncatedUploadFromAWholeOne(t *testing.T) {
	c := startServer(t, patientLimits(), countUpload).dial().Post(3 * Prefetch).Send(strings.Repeat("x", 2*Prefetch))
	if err := closeWrite(c); err != nil {
		t.Fatal(err)
	}
	c.ExpectRefusal(refusal.BadRequest)
}

func TestServerBoundsConnections(t *testing.T) {
	limits := patientLimits()
	limits.MaxConnections = 2
	s := startServer(t, limits, echo)
	first, second := s.dial().Send("GET "), s.dial().Send("GET ")
	s.waits(0, 2)

	third := s.dial().Get("/3")
	if got := third.ExpectRefusal(refusal.Busy); got.Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	third.ExpectClosed()

	first.Close()
	testenv.Eventually(t, "the closed connection is forgotten", func() bool { return len(s.pool.open()) == 1 })
	s.dial().Get("/4").Expect("/4")
	second.Send("/5 HTTP/1.1\r\nHost: shop\r\n\r\n").Expect("/5")
}

func TestServerSurvivesAPanic(t *testing.T) {
	s := startServer(t, patientLimits(), func(r *request.Request) refusal.Refusal {
		if string(r.HTTP.RequestURI()) == "/bug" {
			r.HTTP.Response.Header.Set("X-Half", "written")
			panic("hunter2")
		}
		return echo(r)
	})
	c := s.dial().Get("/bug")
	if got := c.ExpectRefusal(refusal.OutcomeUnknown); got.Header["X-Half"] != nil || strings.Contains(got.Body, "hunter2") {
		t.Errorf("the reply gives away the failure: %v %s", got.Header, got.Body)
	}
	c.ExpectClosed()
	s.dial().Get("/next").Expect("/next")

	logged := s.logs.FilterLevelExact(zap.ErrorLevel).All()
	if len(logged) != 1 || !strings.Contains(fmt.Sprint(logged[0].ContextMap()["stack"]), "TestServerSurvivesAPanic") {
		t.Errorf("want one error with the stack, got %v", logged)
	}
}
