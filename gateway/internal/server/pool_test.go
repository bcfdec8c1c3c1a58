package server

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/gateway/internal/eventloop"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

func withMemory(bytes int64) func(*Server) { return func(s *Server) { s.pool.maxMemory = bytes } }

func (s *testServer) memory() int64 {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.pool.memory
}

// waits returns once so many connections are idle, and so many have stalled.
func (s *testServer) waits(idle, stalled int) {
	s.t.Helper()
	length := func(l *waitList) (n int) {
		for c := l.first; c != nil; c = c.seat.next {
			n++
		}
		return n
	}
	testenv.Eventually(s.t, fmt.Sprint(idle, " connections are idle, and ", stalled, " have stalled"), func() bool {
		s.pool.mu.Lock()
		defer s.pool.mu.Unlock()
		return length(&s.pool.fresh)+length(&s.pool.idle) == idle && length(&s.pool.stalled) == stalled
	})
}

func unfinishedHead(size int) string {
	return "GET / HTTP/1.1\r\nHost: shop\r\nCookie: a=" + strings.Repeat("x", size)
}

// heldOrders keeps requests for /order in the handler until finish is closed.
func heldOrders() (handle func(*request.Request) refusal.Refusal, entered, finish chan struct{}) {
	entered, finish = make(chan struct{}, 10), make(chan struct{})
	return func(r *request.Request) refusal.Refusal {
		if string(r.HTTP.RequestURI()) == "/order" {
			entered <- struct{}{}
			<-finish
		}
		return echo(r)
	}, entered, finish
}

func TestANewClientReplacesTheLongestIdleOne(t *testing.T) {
	t.Parallel()
	for _, secure := range []bool{false, true} {
		t.Run(fmt.Sprint("with TLS ", secure), func(t *testing.T) {
			limits := patientLimits()
			limits.MaxConnections = 4
			handle, entered, finish := heldOrders()
			var s *testServer
			var dial func() *rawhttp.Client
			if secure {
				server := startTLSServer(t, limits, handle)
				s, dial = server.testServer, server.dialTLS
			} else {
				s = startServer(t, limits, handle)
				dial = s.dial
			}
			ordering := dial().Get("/order")
			<-entered
			first := dial()
			first.Get("/").Expect("/")
			s.waits(1, 0)
			second := dial()
			second.Get("/").Expect("/")
			s.waits(2, 0)
			silent := s.dial()
			s.waits(3, 0)
			first.Get("/").Expect("/")
			s.waits(3, 0)

			for _, longest := range []*rawhttp.Client{second, silent, first} {
				dial().Get("/new").Expect("/new")
				longest.ExpectClosed()
			}
			close(finish)
			ordering.Expect("/order")
		})
	}
}

// unserved is a connection that no worker reaches until it is given one.
type unserved struct {
	eventloop.Conn
	handlers chan eventloop.Handler
}

func (u unserved) Park(h eventloop.Handler) error {
	u.handlers <- h
	return nil
}

func TestAFirstRequestThatWaitsForAWorkerIsNotReplaced(t *testing.T) {
	t.Parallel()
	s, listener := startServer(t, patientLimits(), echo), listen(t)
	defer listener.Close()
	client := rawhttp.Dial(t, listener.Addr().String()).Get("/")
	socket, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the request has arrived", socket.HasNews)
	waiting := unserved{socket, make(chan eventloop.Handler, 2)}
	s.admit(waiting)
	time.Sleep(firstRequestGrace)
	s.pool.makeRoom()
	(<-waiting.handlers).Ready()
	client.Expect("/")
	s.pool.makeRoom()
	client.ExpectClosed()
}

func TestTheLongestStalledRequestGivesUpItsMemory(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]string{
		"headers":        unfinishedHead(10),
		"a short body":   "POST / HTTP/1.1\r\nHost: shop\r\nContent-Length: 100\r\n\r\nx",
		"a long body":    "POST / HTTP/1.1\r\nHost: shop\r\nContent-Length: 100000\r\n\r\n" + strings.Repeat("x", Prefetch+1),
		"a chunked body": "POST / HTTP/1.1\r\nHost: shop\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t, patientLimits(), echo, withMemory(120<<10)) // for one request
			oldest := s.dial().Send(start)
			s.waits(0, 1)
			newest := s.dial().Send(unfinishedHead(10))
			oldest.ExpectRefusal(refusal.Busy)
			oldest.ExpectClosed()
			s.dial().Get("/whole").Expect("/whole")
			newest.Send("\r\n\r\n").Expect("/")
			testenv.Eventually(t, "all memory is given back", func() bool { return s.memory() == 0 })
		})
	}
}

func TestTheRestOfARefusedBodyAndAHandshakeCountToo(t *testing.T) {
	t.Parallel()
	s := startTLSServer(t, patientLimits(), soldOut, withMemory(60<<10)) // for one of them
	refused := s.dialTLS().Post(3 * Prefetch).Send(strings.Repeat("x", 2*Prefetch))
	refused.ExpectRefusal(refusal.SoldOut)
	s.waits(0, 1)
	handshake := s.dial().Send("\x16\x03\x01")
	refused.ExpectClosed()
	s.waits(0, 1)
	s.dial().Send("\x16\x03\x01")
	handshake.ExpectClosed()
}

func TestLargeRequestsInTheHandlerLeaveRoomForOrdinaryOnes(t *testing.T) {
	t.Parallel()
	handle, entered, finish := heldOrders()
	s := startServer(t, patientLimits(), handle, withMemory(400<<10))
	large := "GET /order HTTP/1.1\r\nHost: shop\r\nCookie: a=" + strings.Repeat("x", 30<<10) + "\r\n\r\n"
	first := s.dial().Send(large)
	<-entered
	s.dial().Send(large).ExpectRefusal(refusal.Busy)
	s.dial().Send(unfinishedHead(4<<10) + "\r\n\r\n").Expect("/")
	close(finish)
	first.Expect("/order")
	s.dial().Send(large).Expect("/order")
}

func TestALargeBodyCountsUntilItsLargeReplyIsRead(t *testing.T) {
	t.Parallel()
	body, page := strings.Repeat("x", 100<<10), make([]byte, 32<<20) // more than the sockets can hold
	s := startServer(t, patientLimits(), func(r *request.Request) refusal.Refusal {
		_, refused := r.Body()
		r.HTTP.Response.SetBodyRaw(page)
		return refused
	}, withMemory(500<<10)) // for one request
	s.dial().Post(len(body)).Send(body)
	testenv.Eventually(t, "the unread reply counts", func() bool { return s.count(replying) == 1 && s.memory() > int64(len(body)) })
	s.waits(0, 1)
	s.dial().Post(len(body)).Send(body).Expect(string(page))
	testenv.Eventually(t, "the silent reader has given way", func() bool { return s.count(replying) == 0 && s.memory() == 0 })
}

// count is how many connections are in the phase.
func (s *testServer) count(wanted phase) (n int) {
	for _, c := range s.pool.open() {
		if c.phase.Load() == wanted {
			n++
		}
	}
	return n
}

func TestABodyLargerThanTheBoundFitsAlone(t *testing.T) {
	t.Parallel()
	body := strings.Repeat("x", 512<<10)
	startServer(t, patientLimits(), echo, withMemory(120<<10)).dial().Post(len(body)).Send(body).Expect("/" + body)
}

func inUse() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse) //nolint:gosec // far below the limit
}

func TestAStalledRequestKeepsNothingLargeOfAnEarlierOne(t *testing.T) {
	const clients = 20
	large := "a=" + strings.Repeat("x", 900<<10)
	for name, c := range map[string]struct{ target, form, next string }{
		"a large body":                   {"/", large, "G"},
		"a large body, before an upload": {"/", large, "POST / HTTP/1.1\r\nHost: shop\r\nTransfer-Encoding: chunked\r\n\r\n"},
		"many fields":                    {"/", strings.Repeat("b&", ordinaryBody/2), "G"},
		"a page that keeps the form":     {"/echo", large, "G"},
	} {
		t.Run(name, func(t *testing.T) {
			field := request.NewHas(config.Sources{{From: config.Origin{Kind: config.FromForm, Name: "a"}}})
			s := startServer(t, patientLimits(), func(r *request.Request) refusal.Refusal {
				field.Match(r)
				if string(r.HTTP.RequestURI()) == "/echo" {
					return echo(r)
				}
				return refusal.None()
			})
			wire := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: shop\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: %d\r\n\r\n%s%s",
				c.target, len(c.form), c.form, c.next)
			before := inUse()
			for i := range clients {
				s.dial().Send(wire).ReadReply()
				s.waits(0, i+1)
			}
			// The margin is for the clients' ends, and is far less than what an earlier request would leave.
			if used, counted := inUse()-before, s.memory(); used > 2*counted {
				t.Errorf("each uses %d KB, and counts as %d KB", used/clients>>10, counted/clients>>10)
			}
			runtime.KeepAlive(wire)
		})
	}
}

func TestStalledRequestsCostNoMoreThanTheirEstimate(t *testing.T) {
	const clients = 50
	const post = "POST / HTTP/1.1\r\nHost: shop\r\nContent-Length: 1000000\r\n"
	prefetched := "\r\n" + strings.Repeat("x", Prefetch+1)
	for name, start := range map[string]string{
		"one byte":      "G",
		"a long header": post + "Cookie: a=" + strings.Repeat("x", 30<<10) + "\r\n" + prefetched,
		"a long target": strings.Replace(post, "/", "/"+strings.Repeat("x", 30<<10), 1) + prefetched,
		"many headers":  post + strings.Repeat("a:b\r\n", 6000) + prefetched,
		"a long body":   post + "\r\n" + strings.Repeat("x", 300<<10),
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t, patientLimits(), echo)
			before := inUse()
			for range clients {
				s.dial().Send(start)
			}
			var used, counted int64
			defer func() { t.Logf("each uses %d KB, and counts as %d KB", used/clients>>10, counted/clients>>10) }()
			testenv.Eventually(t, "the estimate covers what the requests use", func() bool {
				s.waits(0, clients)
				used, counted = inUse()-before, s.memory()
				return counted >= clients*int64(len(start)) && used <= counted
			})
		})
	}
}

func TestABanClosesAllButATrustedProxyAndAnOrderInFlight(t *testing.T) {
	t.Parallel()
	everybody := func(netip.Addr) bool { return true }
	trusting := func(networks ...netip.Prefix) func(*Server) {
		return func(s *Server) { s.trustedProxies = func() []netip.Prefix { return networks } }
	}
	handle, entered, finish := heldOrders()
	s := startServer(t, patientLimits(), handle, trusting())
	silent, resting, stalled, ordering := s.dial(), s.dial(), s.dial().Send("GET /"), s.dial().Get("/order")
	resting.Get("/").Expect("/")
	<-entered
	s.CloseClients(func(netip.Addr) bool { return false })
	resting.Get("/").Expect("/")
	s.CloseClients(everybody)
	silent.ExpectClosed()
	resting.ExpectClosed()
	if _, err := io.Copy(io.Discard, stalled); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("a connection with half a request is still open")
	}
	close(finish)
	ordering.Expect("/order")
	ordering.ExpectClosed()

	behind := startServer(t, patientLimits(), echo, trusting(netip.MustParsePrefix("127.0.0.0/8")))
	proxy := behind.dial()
	proxy.Get("/").Expect("/")
	behind.CloseClients(everybody)
	proxy.Get("/").Expect("/")
}
