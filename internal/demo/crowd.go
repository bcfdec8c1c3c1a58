package demo

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// crowdSKU is what the crowd wants. It leaves spareSKU alone, so that --keep has something to sell.
	crowdSKU   = "1001"
	spareSKU   = "1002"
	spareStock = 1

	buyerHeader   = "X-User-Id"
	buyerTimeout  = 30 * time.Second
	progressEvery = 100 * time.Millisecond
)

// crowd is a number of different buyers, who each order one unit, once, over a bounded number of connections.
type crowd struct {
	buyers      int
	connections int
}

// visit is one buyer's try.
type visit struct {
	won  bool
	err  error
	wait time.Duration
}

// crowdResult is the sale as the buyers saw it.
type crowdResult struct {
	won, refused int
	// failed counts buyers who got no answer, or one that was neither yes nor no.
	failed int
	// failure is what one of them got.
	failure error
	waits   []time.Duration // sorted
	took    time.Duration
}

// rush sends every buyer to url. It calls progress from the caller's goroutine.
func (c crowd) rush(ctx context.Context, url string, progress func(answered int)) (crowdResult, error) {
	client := &fasthttp.HostClient{
		Addr:                      strings.TrimPrefix(url, "http://"),
		MaxConns:                  c.connections,
		MaxIdemponentCallAttempts: 1,
	}
	defer client.CloseIdleConnections()

	visits := make([]visit, c.buyers)
	var next, answered atomic.Int64
	var buying sync.WaitGroup
	start := time.Now()
	for range c.connections {
		buying.Go(func() {
			for buyer := int(next.Add(1)) - 1; buyer < c.buyers && ctx.Err() == nil; buyer = int(next.Add(1)) - 1 {
				sent := time.Now()
				won, err := order(client, url, buyer)
				visits[buyer] = visit{won, err, time.Since(sent)}
				answered.Add(1)
			}
		})
	}
	done := make(chan struct{})
	go func() { buying.Wait(); close(done) }()

	for tick := time.Tick(progressEvery); ; {
		select {
		case <-tick:
			progress(int(answered.Load()))
		case <-done:
			if err := ctx.Err(); err != nil {
				return crowdResult{}, err
			}
			return tally(visits, time.Since(start)), nil
		}
	}
}

func order(client *fasthttp.HostClient, url string, buyer int) (won bool, err error) {
	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.SetRequestURI(url + orderPath)
	req.Header.SetMethod(fasthttp.MethodPost)
	req.Header.SetContentType("application/json")
	req.Header.Set(buyerHeader, "buyer-"+strconv.Itoa(buyer))
	req.SetBodyString(orderBody(crowdSKU))
	if err := client.DoTimeout(req, resp, buyerTimeout); err != nil {
		return false, err
	}
	status := resp.StatusCode()
	if status != fasthttp.StatusCreated && status != fasthttp.StatusConflict {
		return false, fmt.Errorf("%d %s", status, bytes.TrimSpace(resp.Body()))
	}
	return status == fasthttp.StatusCreated, nil
}

func orderBody(sku string) string { return `{"sku":"` + sku + `","quantity":1}` }

func tally(visits []visit, took time.Duration) crowdResult {
	e := crowdResult{took: took}
	for _, v := range visits {
		e.waits = append(e.waits, v.wait)
		switch {
		case v.err != nil:
			e.failed++
			e.failure = v.err
		case v.won:
			e.won++
		default:
			e.refused++
		}
	}
	slices.Sort(e.waits)
	return e
}

// wait is the time within which that percentage of the buyers had their answer.
func (e crowdResult) wait(percent int) time.Duration {
	return e.waits[(len(e.waits)*percent+99)/100-1]
}
