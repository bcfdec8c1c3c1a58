package gateway

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// stop drains in the background, and gives the number of requests abandoned.
func (s *testServer) stop(limit time.Duration) <-chan int {
	s.listener.Close()
	done := make(chan int, 1)
	go func() { done <- s.drain(limit) }()
	return done
}

func TestDrainWaitsForOrdersButNotForStreams(t *testing.T) {
	t.Parallel()
	entered, shopAnswers := make(chan struct{}, 8), make(chan struct{})
	events, silence := io.Pipe()
	defer silence.Close()
	s := startServer(t, patientLimits(), func(r *request.Request) refusal.Refusal {
		entered <- struct{}{}
		switch string(r.HTTP.RequestURI()) {
		case "/order":
			<-shopAnswers
		case "/events":
			r.HTTP.SetBodyStream(events, -1)
			return refusal.None()
		case "/tunnel":
			return tunnel(r)
		case "/":
			return countUpload(r)
		}
		return echo(r)
	})
	order, stream, socket, resting := s.dial().get("/order"), s.dial().get("/events"), s.dial().get("/tunnel"), s.dial().get("/page")
	upload := s.dial().post(1 << 30).send(strings.Repeat("x", prefetch))
	upload.drip("x")
	socket.hears("")
	resting.hears("/page")
	for range 5 {
		<-entered
	}

	done := s.stop(time.Hour)
	resting.isClosed()
	stream.isClosed()
	socket.isClosed()
	upload.isRefused(refusal.BadRequest)
	select {
	case <-done:
		t.Fatal("the drain ended with an order in flight")
	default:
	}
	close(shopAnswers)
	if got := order.hears("/order"); !got.closing {
		t.Error("the last reply does not say Connection: close")
	}
	if abandoned := <-done; abandoned != 0 {
		t.Errorf("%d requests were abandoned", abandoned)
	}
}

func TestDrainGivesUpAtItsLimit(t *testing.T) {
	entered := make(chan struct{})
	s := startServer(t, patientLimits(), func(*request.Request) refusal.Refusal {
		close(entered)
		<-t.Context().Done()
		return refusal.None()
	})
	c := s.dial().get("/")
	<-entered
	if abandoned := <-s.stop(short); abandoned != 1 {
		t.Errorf("%d requests were abandoned, want 1", abandoned)
	}
	c.isClosed()
}
