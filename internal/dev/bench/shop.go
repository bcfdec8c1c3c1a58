package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// shopSize describes a model shop, which is at its best with exactly as many requests in hand as it has workers.
type shopSize struct {
	workers int
	work    time.Duration
}

// mediumShop serves 200 requests a second.
func mediumShop() shopSize { return shopSize{20, 100 * time.Millisecond} }

// shopThrash is how many requests too many halve a shop's throughput.
const shopThrash = 200

func (s shopSize) String() string {
	return fmt.Sprintf("%d × %d ms", s.workers, s.work.Milliseconds())
}

// speed is how fast each of n requests advances, where 1 is as fast as one alone.
func (s shopSize) speed(n int) float64 {
	if n <= s.workers {
		return 1
	}
	return float64(s.workers) / float64(n) / (1 + float64(n-s.workers)/shopThrash)
}

// modelShop shares its workers among all that it has accepted, loses throughput to contention, and finishes
// the work of clients who have left, as PHP and a database do. It sleeps, so that it takes no CPU from what is measured.
type modelShop struct {
	size   shopSize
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

func startModelShop(size shopSize) (*modelShop, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &modelShop{size: size, port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), closed: make(chan struct{}), updated: time.Now()}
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
	s.progress += time.Duration(float64(now.Sub(s.updated)) * s.size.speed(len(s.jobs)))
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
	s.jobs = append(s.jobs, shopJob{s.progress + s.size.work, done})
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

// bestRate is the most that the bare shop serves, to either of two numbers of clients who ask back to back. The
// second makes up for the time that a request spends outside the shop.
func bestRate(ctx context.Context, size shopSize) (best float64, err error) {
	shop, err := startModelShop(size)
	if err != nil {
		return 0, err
	}
	defer shop.close()
	for _, clients := range []int{size.workers, size.workers + 1 + size.workers/20} {
		rate, err := closedRate(ctx, shop.port, clients, 1500*time.Millisecond)
		if err != nil {
			return 0, err
		}
		progress("the bare shop of %v serves %d clients %.1f/s", size, clients, rate)
		best = max(best, rate)
	}
	return best, nil
}

// closedRate is the rate at which clients who ask back to back get their pages.
func closedRate(ctx context.Context, port string, clients int, length time.Duration) (float64, error) {
	c := newClient(port, clients)
	defer c.close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var asking sync.WaitGroup
	var served atomic.Int64
	start := time.Now()
	for i := range clients {
		asking.Go(func() {
			for time.Since(start) < length && ctx.Err() == nil {
				if outcome := c.order("/page", i, time.Now().Add(waitLimit)); outcome != "200" {
					fail(fmt.Errorf("a client of a shop that is not overloaded got: %s", outcome))
				}
				served.Add(1)
			}
		})
	}
	asking.Wait()
	return float64(served.Load()) / time.Since(start).Seconds(), context.Cause(ctx)
}
