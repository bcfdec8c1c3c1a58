package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	openingBuyers = 20_000
	// sourceAddresses keeps a crowd from running out of ports. All of 127.0.0.0/8 is this machine.
	sourceAddresses = 200
)

// connectedAtOnce is how many of the opening second's buyers are connected at a time. That is all of them, unless
// the limit on open files is low: the gateway then keeps half of its own for the shop, and needs some for buyers who have just left.
func connectedAtOnce() int {
	var files unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // it fails only for an unknown resource
	return int(max(1, min(openingBuyers, files.Cur*2/5)))
}

// sendCrowd is a load of buyers who all arrive now, and each order once on a connection of their own. Unlike wrk, it
// never resumes a TLS session. A buyer's time counts from the arrival, also while it waits for its turn to connect.
func (r *rig) sendCrowd(ctx context.Context, c *contender, count int) (loadResult, error) {
	waits, first := make([]time.Duration, count), c.buyersUsed
	c.buyersUsed += count
	var next, refused atomic.Int64
	buyers, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for range r.connections {
		buyers.Go(func() error {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				status, err := c.orderOnce(ctx, first+i)
				if err != nil {
					return fmt.Errorf("buyer %d of %d: %w", i+1, count, err)
				}
				if waits[i] = time.Since(start); status == r.row.status {
					refused.Add(1)
				}
			}
			return nil
		})
	}
	if err := buyers.Wait(); err != nil {
		return loadResult{}, err
	}
	slices.Sort(waits)
	micros := func(percent int) int { return int(waits[(count-1)*percent/100].Microseconds()) }
	return loadResult{Requests: count, Refused: int(refused.Load()), Microseconds: micros(100), P99: micros(99), Median: micros(50)}, nil
}

func (c *contender) orderOnce(ctx context.Context, buyer int) (status int, err error) {
	dialer := net.Dialer{KeepAlive: -1, LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 1, byte(1+buyer%sourceAddresses))}}
	conn, err := dialer.DialContext(ctx, "tcp", "127.0.0.1:"+c.port)
	if err != nil {
		return 0, err
	}
	if c.trust != nil {
		conn = tls.Client(conn, c.trust)
	}
	defer conn.Close()
	const body = `{"sku":"1001","quantity":1}`
	late := conn.SetDeadline(time.Now().Add(waitLimit))
	_, unsent := fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: shop.test\r\nContent-Type: application/json\r\nX-User-Id: crowd-%d\r\n"+
		"Idempotency-Key: k-%d\r\nContent-Length: %d\r\n\r\n%s",
		c.path, buyer, buyer, len(body), body)
	reply := make([]byte, 1024) // a refusal fits, and comes in one piece
	n, unread := io.ReadAtLeast(conn, reply, len("HTTP/1.1 200"))
	if err := errors.Join(late, unsent, unread); err != nil {
		return 0, err
	}
	_, err = fmt.Fscanf(bytes.NewReader(reply[:n]), "HTTP/1.1 %d", &status)
	return status, err
}

// openingTable shows how long the buyers of the opening second waited.
func openingTable(h heat) table {
	t := table{
		head: []string{h.title, "Half have an answer, ms", "99%, ms", "All, ms"},
		note: fmt.Sprintf("%s buyers, of whom %s are connected at a time; that is two fifths of ulimit -Hn at most.", commas(h.count), commas(h.connections)),
	}
	for i, e := range h.entrants {
		whole := func(of func(sample) float64) string { return commas(int(h.ratio(of, i, i).value)) }
		t.add(e.name, whole(sample.medianMillis), whole(sample.p99Millis), whole(func(s sample) float64 { return 1000 * s.seconds() }))
	}
	return t
}
