package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

// The model shop is at its best, 200 requests a second, with exactly shopWorkers requests in hand.
const (
	shopWorkers = 20
	shopWork    = 100 * time.Millisecond
	// shopThrash is how many requests too many halve its throughput.
	shopThrash = 200
)

// shopSpeed is how fast each of n requests advances, where 1 is as fast as one alone.
func shopSpeed(n int) float64 {
	if n <= shopWorkers {
		return 1
	}
	return shopWorkers / float64(n) / (1 + float64(n-shopWorkers)/shopThrash)
}

// modelShop shares its workers among all that it has accepted, loses throughput to contention, and finishes
// the work of clients who have left, as PHP and a database do. It sleeps, so that it takes no CPU from what is measured.
type modelShop struct {
	port   string
	server *http.Server
	closed chan struct{}

	mu sync.Mutex
	// progress is the work done on a request that has been there from the start, as of updated.
	progress time.Duration
	updated  time.Time
	jobs     []shopJob
	visits   []shopVisit
}

type shopJob struct {
	doneAt time.Duration
	done   chan struct{}
}

type shopVisit struct {
	buyer, hold string
	at          time.Time
}

func startModelShop() (*modelShop, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &modelShop{port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), closed: make(chan struct{}), updated: time.Now()}
	s.server = &http.Server{Handler: s, ReadHeaderTimeout: waitLimit}
	go func() { _ = s.server.Serve(listener) }() // it ends with close
	go s.work()
	return s, nil
}

func (s *modelShop) close() {
	close(s.closed)
	_ = s.server.Close()
}

func (s *modelShop) work() {
	for tick := time.Tick(time.Millisecond); ; {
		select {
		case <-s.closed:
			return
		case <-tick:
			s.mu.Lock()
			s.advance()
			s.mu.Unlock()
		}
	}
}

func (s *modelShop) advance() {
	now := time.Now()
	s.progress += time.Duration(float64(now.Sub(s.updated)) * shopSpeed(len(s.jobs)))
	s.updated = now
	for len(s.jobs) > 0 && s.jobs[0].doneAt <= s.progress {
		close(s.jobs[0].done)
		s.jobs = s.jobs[1:]
	}
}

func (s *modelShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	done := make(chan struct{})
	s.mu.Lock()
	s.advance()
	s.jobs = append(s.jobs, shopJob{s.progress + shopWork, done})
	s.visits = append(s.visits, shopVisit{r.Header.Get("X-User-Id"), r.Header.Get("Stockgate-Hold"), s.updated})
	id := len(s.visits)
	s.mu.Unlock()
	_ = r.Body.Close() // net/http notices that a client has left only once the body is read
	select {
	case <-done:
		fmt.Fprintf(w, `{"order_id":%d}`, id)
	case <-r.Context().Done(): // this frees the socket; the job stays
	}
}

func (s *modelShop) seen() []shopVisit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.visits)
}

// bestRate is the most that the bare shop serves, to any of a few numbers of clients who ask back to back.
func bestRate(ctx context.Context) (best float64, err error) {
	for _, clients := range []int{shopWorkers / 2, shopWorkers, shopWorkers + 2, 2 * shopWorkers, 10 * shopWorkers} {
		rate, err := closedRate(ctx, clients)
		if err != nil {
			return 0, err
		}
		progress("the bare shop serves %d clients %.1f/s", clients, rate)
		best = max(best, rate)
	}
	return best, nil
}

func closedRate(ctx context.Context, clients int) (float64, error) {
	shop, err := startModelShop()
	if err != nil {
		return 0, err
	}
	defer shop.close()
	c := newClient(shop.port, clients)
	defer c.close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	each := max(2, 600/clients)
	var asking sync.WaitGroup
	start := time.Now()
	for range clients {
		asking.Go(func() {
			for i := 0; i < each && ctx.Err() == nil; i++ {
				if outcome := c.order("/page", i, time.Now().Add(waitLimit)); outcome != "200" {
					fail(fmt.Errorf("a client of the bare shop got: %s", outcome))
				}
			}
		})
	}
	asking.Wait()
	return float64(clients*each) / time.Since(start).Seconds(), context.Cause(ctx)
}
