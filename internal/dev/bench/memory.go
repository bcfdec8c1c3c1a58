package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	idleConnections = 10_000
	idleFor         = 5 * time.Second
	limiterKeys     = 1_000_000
)

// measureIdle charges the connections with all that the resident memory grows by, uncollected garbage too.
func measureIdle(ctx context.Context, o options, r row, into *report) error {
	for _, kind := range []struct {
		name, path string
		status     int
	}{{"a sold-out order", orderPath, http.StatusConflict}, {"a proxied request", proxyPath, http.StatusOK}} {
		r.status = kind.status
		kilobytes, err := idleKilobytes(ctx, o, r, entrant{"Stockgate", startStockgate, kind.path})
		if err != nil {
			return err
		}
		into.targets = append(into.targets, target{
			r.title, fmt.Sprintf("Resident KB for each of %s connections, idle after %s", commas(idleConnections), kind.name),
			fmt.Sprintf("%.1f", kilobytes), "at most 1.5", kilobytes <= 1.5,
		})
	}
	return nil
}

func idleKilobytes(ctx context.Context, o options, r row, e entrant) (float64, error) {
	rig, err := newRig(ctx, o, r)
	if err != nil {
		return 0, err
	}
	defer rig.close()
	c, err := rig.start(ctx, e)
	if err != nil {
		return 0, err
	}
	before, beforeErr := c.processes[0].megabytes()
	var conns []net.Conn
	for i := range idleConnections {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+c.port)
		if err != nil {
			return 0, fmt.Errorf("connection %d: %w; ulimit -Hn must be over %d", i+1, err, idleConnections)
		}
		defer conn.Close()
		if err := orderOn(conn, c.url(), i, r.status); err != nil {
			return 0, err
		}
		conns = append(conns, conn)
	}
	time.Sleep(idleFor)
	after, afterErr := c.processes[0].megabytes()
	for i, conn := range conns { // a gateway that had closed them would look frugal
		if err := orderOn(conn, c.url(), i, r.status); err != nil {
			return 0, fmt.Errorf("after being idle: %w", err)
		}
	}
	return (after - before) * 1024 / idleConnections, errors.Join(beforeErr, afterErr)
}

func orderOn(conn net.Conn, url string, buyer, status int) error {
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(`{"sku":"1001","quantity":1}`))
	if err != nil {
		return err
	}
	req.Header = http.Header{"X-User-Id": {fmt.Sprint("idle-", buyer)}, "Content-Type": {"application/json"}}
	if err := errors.Join(conn.SetDeadline(time.Now().Add(waitLimit)), req.Write(conn)); err != nil {
		return err
	}
	resp, err := http.ReadResponse(bufio.NewReader(conn), req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != status {
		return fmt.Errorf("a buyer got %d %s; want %d", resp.StatusCode, body, status)
	}
	return err
}

// measureKeys lets a million buyers each spend their only token, and then sees that the first are remembered.
func measureKeys(ctx context.Context, o options, r row, into *report) error {
	const recalled = 10_000
	rig, err := newRig(ctx, o, r)
	if err != nil {
		return err
	}
	defer rig.close()
	c, err := rig.start(ctx, entrant{"Stockgate", startStockgate, limitPath})
	if err != nil {
		return err
	}
	first, err := rig.send(ctx, c, limiterKeys)
	if err != nil {
		return err
	}
	megabytes, memoryErr := c.processes[0].megabytes()
	c.buyersUsed = 0
	again, againErr := rig.send(ctx, c, recalled)
	if err := errors.Join(memoryErr, againErr, first.checkPassed(limiterKeys, limiterKeys), again.checkPassed(recalled, 0)); err != nil {
		return err
	}
	into.targets = append(into.targets, target{
		r.title, "Resident MB of the whole gateway, with " + commas(limiterKeys) + " limiter keys",
		fmt.Sprintf("%.0f", megabytes), "at most 200", megabytes <= 200,
	})
	return nil
}
