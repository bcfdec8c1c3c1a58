package demo

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"time"
)

const (
	startTimeout = 30 * time.Second
	pollEvery    = 20 * time.Millisecond
)

// chooseRedis returns the URL of the Redis to use, or "" for none, and says which it is.
func (d *demo) chooseRedis(ctx context.Context) (url string, stop func()) {
	if d.Redis != "" {
		d.screen.note("Using the Redis given with --redis.")
		return d.Redis, func() {}
	}
	program, err := exec.LookPath("redis-server")
	if err != nil {
		d.screen.note("There is no redis-server on the PATH, so the gateway runs without Redis.")
		return "", func() {}
	}
	addr, stop, err := startRedis(ctx, program, d.dir)
	if err != nil {
		d.screen.note(fmt.Sprintf("%s did not start (%v), so the gateway runs without Redis.", program, err))
		return "", func() {}
	}
	d.screen.note("Started a redis-server for this run on " + addr + ".")
	return "redis://" + addr, stop
}

// startRedis runs a Redis that saves nothing, on a free loopback port.
func startRedis(ctx context.Context, program, dir string) (addr string, stop func(), err error) {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	addr = probe.Addr().String()
	_ = probe.Close()
	host, port, _ := net.SplitHostPort(addr)
	server := exec.Command(program, "--bind", host, "--port", port, "--save", "", "--dir", dir)
	if err := server.Start(); err != nil {
		return "", nil, err
	}
	exited := make(chan struct{})
	go func() { _ = server.Wait(); close(exited) }()
	stop = func() { _ = server.Process.Kill(); <-exited }

	if err := await(ctx, startTimeout, exited, func() bool { return listening(addr) }); err != nil {
		stop()
		return "", nil, err
	}
	return addr, stop, nil
}

func listening(addr string) bool {
	conn, err := net.DialTimeout("tcp", addr, time.Second)
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}

// await polls until a server is ready, has exited or has timed out.
func await(ctx context.Context, timeout time.Duration, exited <-chan struct{}, ready func() bool) error {
	deadline := time.After(timeout)
	for !ready() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-exited:
			return errors.New("it stopped at once")
		case <-deadline:
			return fmt.Errorf("it was not ready after %v", timeout)
		case <-time.After(pollEvery):
		}
	}
	return nil
}
