package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// loadResult is the RESULT line of buy.lua.
type loadResult struct {
	Requests     int `json:"requests"`
	Microseconds int `json:"us"`
	Refused      int `json:"refused"`
	Broken       int `json:"broken"`
	P99          int `json:"p99_us"`
	Median       int `json:"-"` // only a crowd has it
}

// load keeps the connections busy for a time.
func (r *rig) load(ctx context.Context, c *contender, seconds int) (loadResult, error) {
	return r.wrk(ctx, c, seconds, 0)
}

// send makes exactly count requests.
func (r *rig) send(ctx context.Context, c *contender, count int) (loadResult, error) {
	const slowest = 1000 // requests a second
	return r.wrk(ctx, c, 10+count/slowest, count)
}

func (r *rig) wrk(ctx context.Context, c *contender, seconds, count int) (loadResult, error) {
	n := strconv.Itoa
	args := []string{"-t1", "-c", n(r.connections), "-d", n(seconds), "--timeout", "10", "-s", filepath.Join(r.dir, "buy.lua")}
	if r.row.reconnects {
		args = append(args, "-H", "Connection: close")
	}
	args = append(args, c.url(), "--", n(r.row.pool), n(c.buyersUsed), n(1+c.moreItems), n(count), n(r.connections), c.tokens)
	output, err := exec.CommandContext(ctx, "wrk", args...).CombinedOutput()
	if err != nil {
		return loadResult{}, fmt.Errorf("wrk: %w: %s", err, output)
	}
	result, err := parseLoad(output)
	c.buyersUsed += result.Requests + 2*r.connections + 1
	return result, err
}

func parseLoad(output []byte) (result loadResult, err error) {
	_, text, _ := bytes.Cut(output, []byte("RESULT "))
	if err := json.Unmarshal(text, &result); err != nil {
		return result, fmt.Errorf("wrk printed no result: %s", output)
	}
	return result, nil
}

// check judges every reply, as far as wrk tells them apart: refused or not.
func (l loadResult) check(r row) error {
	passed := l.Requests - l.Refused
	// A limit lets each buyer of the pool through once a minute.
	mayPass := r.pool * (1 + l.Microseconds/int(time.Minute.Microseconds()))
	switch {
	case l.Requests == 0 || l.Broken > 0:
		return fmt.Errorf("%d requests were answered and %d broke", l.Requests, l.Broken)
	case r.status == http.StatusOK && l.Refused > 0:
		return fmt.Errorf("%d of %d requests were refused; none should be", l.Refused, l.Requests)
	case r.status != http.StatusOK && passed > mayPass:
		return fmt.Errorf("%d of %d requests passed; at most %d should", passed, l.Requests, mayPass)
	}
	return nil
}

// checkPassed judges a load of an exact count.
func (l loadResult) checkPassed(count, mustPass int) error {
	if passed := l.Requests - l.Refused; l.Requests != count || l.Broken > 0 || passed != mustPass {
		return fmt.Errorf("of %d requests %d were answered, %d broke and %d passed; %d should pass", count, l.Requests, l.Broken, passed, mustPass)
	}
	return nil
}

func (l loadResult) sample(cpu time.Duration) sample {
	return sample{
		requests: l.Requests, cpu: cpu,
		took: time.Duration(l.Microseconds) * time.Microsecond, p99: time.Duration(l.P99) * time.Microsecond,
		median: time.Duration(l.Median) * time.Microsecond,
	}
}

// startProbing reads a few whole replies while the load runs, since to wrk a 502 is as good as a 429.
// The function returned stops it, and gives the number of probes.
func startProbing(ctx context.Context, r row, c *contender) func() (int, error) {
	stop, stopped := make(chan struct{}), make(chan error)
	probes := 0
	go func() {
		for {
			select {
			case <-stop:
				stopped <- nil
				return
			case <-time.After(200 * time.Millisecond):
			}
			probes++
			if err := probe(ctx, r, c); err != nil {
				stopped <- err
				return
			}
		}
	}()
	return func() (int, error) {
		close(stop)
		err := <-stopped
		return probes, err
	}
}

func probe(ctx context.Context, r row, c *contender) error {
	buyer := "probe-" + strconv.FormatInt(time.Now().UnixNano(), 36)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: c.trust}}
	defer client.CloseIdleConnections()
	order := func() (reply, error) {
		return callWith(ctx, client, http.MethodPost, c.url(), `{"sku":"1001","quantity":1}`,
			http.Header{"X-User-Id": {buyer}, "Idempotency-Key": {buyer}, "Content-Type": {"application/json"}})
	}
	got, err := order()
	if err == nil && r.pool > 0 {
		got, err = order() // the first spent this buyer's token
	}
	switch {
	case err != nil:
		return err
	case got.status != r.status, c.admin != nil && got.reason != r.reason:
		return fmt.Errorf("a buyer got %d %s; want %d %s", got.status, got.body, r.status, r.reason)
	case got.status == http.StatusOK && !bytes.Contains(got.body, []byte("order_id")):
		return errors.New("a buyer got 200, but not the shop's reply")
	}
	return nil
}

type reply struct {
	status int
	reason string
	body   []byte
}

func call(ctx context.Context, method, url, body string, header http.Header) (reply, error) {
	return callWith(ctx, http.DefaultClient, method, url, body, header)
}

func callWith(ctx context.Context, client *http.Client, method, url, body string, header http.Header) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	req.Header = header
	resp, err := client.Do(req)
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	got := reply{status: resp.StatusCode, reason: resp.Header.Get("Stockgate-Reason")}
	got.body, err = io.ReadAll(resp.Body)
	return got, err
}
