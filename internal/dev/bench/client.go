package main

import (
	"errors"
	"net"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
)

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
		Addr: "127.0.0.1:" + port, MaxConns: connections, MaxConnWaitTimeout: patience, MaxIdemponentCallAttempts: 1,
		Dial: func(addr string) (net.Conn, error) { return net.DialTimeout("tcp", addr, patience) },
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
