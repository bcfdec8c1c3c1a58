package server

import (
	"bufio"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

const (
	// short is a timeout that a test waits out.
	short = 100 * time.Millisecond
	// roomy is a timeout that a test must stay inside, even on a busy machine.
	roomy = 1500 * time.Millisecond
)

// countUpload streams the body, as forwarding does, and answers with its length.
func countUpload(r *request.Request) refusal.Refusal {
	AllowLongUpload(r.HTTP)
	n, err := io.Copy(io.Discard, r.HTTP.RequestBodyStream())
	if err != nil {
		return refusal.New(refusal.BadRequest, "")
	}
	fmt.Fprint(r.HTTP, n)
	return refusal.None()
}

func tunnel(r *request.Request) refusal.Refusal {
	r.TakeOver = func(from io.Reader) {
		_, _ = io.Copy(r.HTTP.Conn(), io.MultiReader(strings.NewReader("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"), from))
	}
	return refusal.None()
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadTimeoutCuts(t *testing.T) {
	limits := patientLimits()
	limits.ReadTimeout = short
	start := strings.Repeat("x", 2*Prefetch)

	t.Run("a connection that says nothing", func(t *testing.T) {
		startServer(t, limits, echo).dial().ExpectClosed()
	})
	// The clients below speak first, so they get more time to.
	limits.ReadTimeout = roomy
	t.Run("headers that drip", func(t *testing.T) {
		t.Parallel()
		c := startServer(t, limits, echo).dial().Send("GET / HTTP/1.1\r\nHost: shop\r\nX-Slow: ")
		c.Drip("x")
		c.ExpectRefusal(refusal.BadRequest)
	})
	t.Run("a body that drips while the gateway reads it", func(t *testing.T) {
		t.Parallel()
		c := startServer(t, limits, echo).dial().Post(1 << 20).Send(start)
		c.Drip("x")
		c.ExpectRefusal(refusal.BadRequest)
	})
	t.Run("an upload that stops", func(t *testing.T) {
		t.Parallel()
		startServer(t, limits, countUpload).dial().Post(1 << 20).Send(start).ExpectRefusal(refusal.BadRequest)
	})
}

func TestWhatKeepsMovingOutlastsEveryTimeout(t *testing.T) {
	t.Parallel()
	limits := patientLimits()
	limits.ReadTimeout, limits.WriteTimeout, limits.IdleTimeout = roomy, roomy, roomy
	const steps, pause = 50, 2 * roomy / 50
	s := startServer(t, limits, func(r *request.Request) refusal.Refusal {
		switch string(r.HTTP.RequestURI()) {
		case "/events":
			r.HTTP.SetBodyStreamWriter(func(w *bufio.Writer) {
				for range steps {
					time.Sleep(pause)
					_ = w.WriteByte('.')
					_ = w.Flush()
				}
			})
		case "/download":
			r.HTTP.SetBodyStream(endless{}, -1)
		case "/tunnel":
			return tunnel(r)
		case "/":
			return countUpload(r)
		}
		return refusal.None()
	})
	socket := s.dial().Get("/tunnel")
	socket.Expect("")
	events, download, chatty := s.dial().Get("/events"), s.dial().Get("/download"), s.dial()
	upload := s.dial().Post(Prefetch + steps).Send(strings.Repeat("x", Prefetch))
	for range steps {
		time.Sleep(pause)
		upload.Send("x")
		chatty.Get("/page").Expect("")
		if _, err := io.CopyN(io.Discard, download.Conn, 1<<20); err != nil {
			t.Fatalf("the download was cut: %v", err)
		}
	}
	upload.Expect(fmt.Sprint(Prefetch + steps))
	events.Expect(strings.Repeat(".", steps))
	socket.ExpectEcho("a silent tunnel is left to the upstream's timeout\n")
}

func TestTheGatewaysOwnDelayIsNotTheClientsFault(t *testing.T) {
	t.Parallel()
	limits := patientLimits()
	limits.ReadTimeout, limits.WriteTimeout = roomy, roomy
	body := strings.Repeat("x", 60<<10)
	startServer(t, limits, func(r *request.Request) refusal.Refusal {
		time.Sleep(roomy + roomy/2)
		return echo(r)
	}).dial().Post(len(body)).Send(body).Expect("/" + body)
}

func TestWriteTimeoutCutsAClientThatDoesNotRead(t *testing.T) {
	limits := patientLimits()
	limits.WriteTimeout = short
	started := make(chan struct{})
	s := startServer(t, limits, func(r *request.Request) refusal.Refusal {
		close(started)
		r.HTTP.SetBodyStream(endless{}, -1)
		return refusal.None()
	})
	s.dial().Get("/")
	<-started
	testenv.Eventually(t, "the connection is closed", func() bool { return len(s.pool.open()) == 0 })
}

func TestIdleTimeoutClosesQuietly(t *testing.T) {
	t.Parallel()
	limits := patientLimits()
	limits.IdleTimeout = roomy
	c := startServer(t, limits, echo).dial()
	c.Get("/").Expect("/")
	c.ExpectClosed()
}

func TestAHandlersDeadlineHoldsForItsRequestOnly(t *testing.T) {
	s := startServer(t, patientLimits(), func(r *request.Request) refusal.Refusal {
		if string(r.HTTP.RequestURI()) == "/hurry" {
			_ = r.HTTP.Conn().SetReadDeadline(time.Now())
			return refusal.None()
		}
		if r.HTTP.Request.Header.ContentLength() == 1<<20 {
			_ = r.HTTP.Conn().SetReadDeadline(time.Now().Add(short))
		}
		return countUpload(r)
	})
	c, body := s.dial(), strings.Repeat("x", 100<<10)
	c.Get("/hurry").Expect("")
	c.Post(len(body)).Send(body).Expect(fmt.Sprint(len(body)))
	c.Post(1 << 20).Send(body).ExpectRefusal(refusal.BadRequest)
}

func TestAnIdleConnectionGivesBackItsBuffersAndStillWorks(t *testing.T) {
	s := startServer(t, patientLimits(), echo)
	c := s.dial()
	for _, size := range []int{0, 900, 20 << 10} {
		body := strings.Repeat("x", size)
		c.Post(size).Send(body).Get("/pipelined").Expect("/" + body)
		c.Expect("/pipelined")
		s.waits(1, 0)
	}
}

// BenchmarkIdleConnection counts the client's end too, which is under 1 KB.
func BenchmarkIdleConnection(b *testing.B) {
	const crowd = 4000
	inUse := func() float64 {
		runtime.GC()
		runtime.GC() // the second empties the pools
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return float64(m.HeapInuse + m.StackInuse)
	}
	s := startServer(b, patientLimits(), soldOut)
	before := inUse()
	for range crowd {
		s.dial().Post(2).Send("{}").ExpectRefusal(refusal.SoldOut)
	}
	s.waits(crowd, 0)
	b.ReportMetric((inUse()-before)/crowd, "B/conn")
	b.ReportMetric(0, "ns/op")
}

func BenchmarkRefusal(b *testing.B) {
	for name, text := range map[string]string{
		"GET":  "GET / HTTP/1.1\r\nHost: shop\r\n\r\n",
		"POST": "POST / HTTP/1.1\r\nHost: shop\r\nContent-Length: 2\r\n\r\n{}",
	} {
		b.Run(name, func(b *testing.B) {
			s := startServer(b, patientLimits(), soldOut)
			c, question, reply := s.dial(), []byte(text), make([]byte, 4096)
			b.ReportAllocs()
			for b.Loop() {
				_, _ = c.Write(question)
				if _, err := c.Read(reply); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
