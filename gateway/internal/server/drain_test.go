package server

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
	go func() { done <- s.Drain(limit) }()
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
	order, stream, socket, resting := s.dial().Get("/order"), s.dial().Get("/events"), s.dial().Get("/tunnel"), s.dial().Get("/page")
	upload := s.dial().Post(1 << 30).Send(strings.Repeat("x", Prefetch))
	upload.Drip("x")
	socket.Expect("")
	resting.Expect("/page")
	for range 5 {
		<-entered
	}

	done := s.stop(time.Hour)
	resting.ExpectClosed()
	stream.ExpectClosed()
	socket.ExpectClosed()
	upload.ExpectRefusal(refusal.BadRequest)
	select {
	case <-done:
		t.Fatal("the drain ended with an order in flight")
	default:
	}
	close(shopAnswers)
	if got := order.Expect("/order"); !got.Closing {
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
	c := s.dial().Get("/")
	<-entered
	if abandoned := <-s.stop(short); abandoned != 1 {
		t.Errorf("%d requests were abandoned, want 1", abandoned)
	}
	c.ExpectClosed()
}
