package main

import (
	"context"
	"errors"
	"math"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

// arrivals is an open load: each request is due at a fixed time, however slow the earlier ones are.
// Latency counts from that time, so a stall, also of this program, is charged to every request that it delays.
type arrivals struct {
	count int
	// perSecond may be infinite, for a crowd that comes all at once.
	perSecond float64
	// timeout is how long after it was due a client hangs up. It also bounds how many are open.
	timeout time.Duration
	// send makes request i, gives up at the deadline, and names the outcome.
	send func(i int, deadline time.Time) string
}

// answer is what became of one request. Its times count from the load's start.
type answer struct {
	outcome   string
	due, came time.Duration
}

type answers []answer

func (a arrivals) run(ctx context.Context) (answers, error) {
	all := make(answers, a.count)
	var open sync.WaitGroup
	start := time.Now()
	for i := 0; i < a.count && ctx.Err() == nil; i++ {
		due := time.Duration(float64(i) / a.perSecond * float64(time.Second))
		time.Sleep(due - time.Since(start))
		open.Go(func() {
			outcome := a.send(i, start.Add(due+a.timeout))
			all[i] = answer{outcome, due, time.Since(start)}
		})
	}
	open.Wait()
	return all, ctx.Err()
}

func (all answers) where(keep func(answer) bool) (kept answers) {
	for _, a := range all {
		if keep(a) {
			kept = append(kept, a)
		}
	}
	return kept
}

func (all answers) with(outcome string) answers {
	return all.where(func(a answer) bool { return a.outcome == outcome })
}

func (all answers) tally() map[string]int {
	counts := map[string]int{}
	for _, a := range all {
		counts[a.outcome]++
	}
	return counts
}

// perSecond is the rate of the answers that came within a span.
func (all answers) perSecond(from, to time.Duration) float64 {
	within := all.where(func(a answer) bool { return a.came >= from && a.came < to })
	return float64(len(within)) / (to - from).Seconds()
}

// latencies are percentiles by nearest rank.
type latencies struct{ p50, p99, p999, worst time.Duration }

func (all answers) latencies() latencies {
	if len(all) == 0 {
		return latencies{}
	}
	took := make([]time.Duration, len(all))
	for i, a := range all {
		took[i] = a.came - a.due
	}
	slices.Sort(took)
	at := func(perMille int) time.Duration { return took[(len(took)*perMille+999)/1000-1] }
	return latencies{at(500), at(990), at(999), at(1000)}
}

// atOnce is the rate of a crowd whose requests are all due at the start.
func atOnce() float64 { return math.Inf(1) }

// gaveUp is the outcome of a request that had no answer by its deadline.
const gaveUp = "gave up"

// client sends each request once, and closes the connection of one that it gives up on.
type client struct {
	host *fasthttp.HostClient
	// sendsKeys gives each order an idempotency key.
	sendsKeys bool
}

func newClient(port string, connections int) client {
	return client{host: &fasthttp.HostClient{
		Addr: "127.0.0.1:" + port, MaxConns: connections, MaxConnWaitTimeout: waitLimit, MaxIdemponentCallAttempts: 1,
		Dial: func(addr string) (net.Conn, error) { return net.DialTimeout("tcp", addr, waitLimit) },
	}}
}

// order posts one buyer's order. The outcome is a refusal's reason, the status of any other reply, gaveUp or an error.
func (c client) order(path string, buyer int, deadline time.Time) string {
	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.SetRequestURI("http://" + c.host.Addr + path)
	req.Header.SetMethod(fasthttp.MethodPost)
	req.Header.SetContentType("application/json")
	req.Header.Set("X-User-Id", "buyer-"+strconv.Itoa(buyer))
	if c.sendsKeys {
		req.Header.Set("Idempotency-Key", "key-"+strconv.Itoa(buyer))
	}
	req.SetBodyString(`{"sku":"1001","quantity":1}`)
	err := c.host.DoDeadline(req, resp, deadline)
	switch reason := resp.Header.Peek("Stockgate-Reason"); {
	case errors.Is(err, fasthttp.ErrTimeout), time.Now().After(deadline):
		return gaveUp
	case err != nil:
		return err.Error()
	case len(reason) > 0:
		return string(reason)
	}
	return strconv.Itoa(resp.StatusCode())
}

func (c client) close() { c.host.CloseIdleConnections() }
