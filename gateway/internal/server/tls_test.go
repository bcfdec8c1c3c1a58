package server

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

type tlsServer struct {
	*testServer
	trust *tls.Config
}

func startTLSServer(t testing.TB, limits config.Server, handle func(*request.Request) refusal.Refusal, tweaks ...func(*Server)) tlsServer {
	t.Helper()
	authority := testenv.NewAuthority(t)
	cert, key := authority.Issue(1, time.Now().Add(time.Hour))
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	if err != nil {
		t.Fatal(err)
	}
	return tlsServer{startServer(t, limits, handle, append(tweaks, func(s *Server) { s.tls = &tls.Config{Certificates: []tls.Certificate{pair}} })...), authority.Trusting()}
}

// heldSocket lets a test say how a client's records are cut up on the wire.
type heldSocket struct {
	net.Conn
	held *bytes.Buffer // nil lets writes through
}

func (h *heldSocket) Write(p []byte) (int, error) {
	if h.held != nil {
		return h.held.Write(p)
	}
	return h.Conn.Write(p)
}

func (s tlsServer) dialHeld() (*rawhttp.Client, *heldSocket) {
	socket := &heldSocket{Conn: s.dial().Conn}
	secure := tls.Client(socket, s.trust)
	if err := secure.Handshake(); err != nil {
		s.t.Fatal(err)
	}
	return rawhttp.NewClient(s.t, secure), socket
}

func (s tlsServer) dialTLS() *rawhttp.Client {
	c, _ := s.dialHeld()
	return c
}

func (h *heldSocket) release(n int) { _, _ = h.Conn.Write(h.held.Next(n)) } // the reply shows a failure

func quickTick(s *Server) { s.tick = time.Millisecond }

func TestParkingLosesNothingThatTLSHasBuffered(t *testing.T) {
	t.Parallel()
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		s := startTLSServer(t, patientLimits(), echo, quickTick)
		s.trust.MaxVersion = version
		c, socket := s.dialHeld()
		socket.held = new(bytes.Buffer)

		// Two whole records and most of a third come in one piece.
		body := strings.Repeat("x", 3000)
		c.Get("/1").Get("/2").Post(len(body)).Send(body)
		socket.release(socket.held.Len() - len(body) - 60)
		c.Expect("/1")
		c.Expect("/2")
		s.waits(1, 0)
		socket.release(socket.held.Len())
		c.Expect("/" + body)
		s.waits(1, 0)

		// TLS 1.2 then gives the request and the end in one read.
		if err := closeWrite(c.Get("/last")); err != nil {
			t.Fatal(err)
		}
		_ = socket.SetWriteDeadline(time.Time{}) // which the close has put in the past
		socket.release(socket.held.Len())
		c.Expect("/last")
		c.ExpectClosed()
	}
}

func TestTicksDoNotRuinATLSWrite(t *testing.T) {
	t.Parallel()
	s := startTLSServer(t, patientLimits(), func(r *request.Request) refusal.Refusal {
		r.HTTP.SetBodyStream(endless{}, -1)
		return refusal.None()
	}, quickTick)
	c := s.dialTLS().Get("/")
	for range 3 {
		time.Sleep(short) // the socket fills, and ticks pass
		if _, err := io.CopyN(io.Discard, c.Reader, 4<<20); err != nil {
			t.Fatalf("the download was cut: %v", err)
		}
	}
}

func TestAnUploadSlowerThanItsRecordsGoesOn(t *testing.T) {
	t.Parallel()
	limits := patientLimits()
	limits.ReadTimeout = roomy
	c, socket := startTLSServer(t, limits, countUpload).dialHeld()
	const steps = 50
	c.Post(Prefetch + steps).Send(strings.Repeat("x", Prefetch))
	socket.held = new(bytes.Buffer)
	c.Send(strings.Repeat("x", steps))
	for range steps {
		time.Sleep(2 * roomy / steps)
		socket.release(1)
	}
	socket.release(socket.held.Len())
	c.Expect(fmt.Sprint(Prefetch + steps))
}

func TestTimeoutsHoldUnderTLS(t *testing.T) {
	t.Parallel()
	limits := patientLimits()
	limits.ReadTimeout, limits.WriteTimeout = roomy, short
	s := startTLSServer(t, limits, func(r *request.Request) refusal.Refusal {
		r.HTTP.SetBodyStream(endless{}, -1)
		return refusal.None()
	})
	silent, greeting := s.dial(), s.dial().Send("\x16\x03\x01\x30\x00")
	greeting.Drip("x")
	headers := s.dialTLS().Send("GET / HTTP/1.1\r\nHost: shop\r\nX-Slow: ")
	s.dialTLS().Get("/never-read")
	silent.ExpectClosed()
	greeting.ExpectClosed()
	headers.ExpectRefusal(refusal.BadRequest)
	testenv.Eventually(t, "every connection is closed", func() bool { return len(s.pool.open()) == 0 })
}

func TestAHandshakeCountsAsAConnection(t *testing.T) {
	limits := patientLimits()
	limits.MaxConnections = 1
	s := startTLSServer(t, limits, echo)
	first := s.dial().Send("\x16\x03\x01")
	s.waits(0, 1)
	over := s.dialTLS().Get("/")
	over.ExpectRefusal(refusal.Busy)
	over.ExpectClosed()
	first.Close()
	testenv.Eventually(t, "the closed connection is forgotten", func() bool { return len(s.pool.open()) == 0 })
	s.dialTLS().Get("/").Expect("/")
}

func TestAnEarlyRefusalReachesATLSClientThatIsStillSending(t *testing.T) {
	c := startTLSServer(t, patientLimits(), echo).dialTLS().Post(2 << 20).Send(strings.Repeat("x", 256<<10))
	c.ExpectRefusal(refusal.TooLarge)
}

func TestLookingForAGoodbyeKeepsTheNextRequest(t *testing.T) {
	entered, sent := make(chan struct{}), make(chan struct{})
	c := startTLSServer(t, patientLimits(), func(r *request.Request) refusal.Refusal {
		if string(r.HTTP.RequestURI()) == "/1" {
			close(entered)
			<-sent
			if r.HTTP.Conn().(tlsConn).HasCloseAlert() {
				t.Error("a request was taken for a close")
			}
		}
		return echo(r)
	}).dialTLS().Get("/1")
	<-entered
	c.Get("/2")
	close(sent)
	c.Expect("/1")
	c.Expect("/2")
}
