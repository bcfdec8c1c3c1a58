package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// call is a request, written to the wire exactly as given: HTTP clients tidy paths and retry, which would hide faults.
type call struct{ method, target, headers, body string }

func get(target string) call { return call{method: "GET", target: target} }

func post(target, contentType, body string) call {
	return call{method: "POST", target: target, body: body}.with("Content-Type", contentType)
}

// orderJSON is an order with a body of the test's own making.
func orderJSON(buyer, body string) call {
	return post("/api/orders", "application/json", body).by(buyer)
}

func order(buyer, sku string, quantity int) call {
	return orderJSON(buyer, fmt.Sprintf(`{"sku":%q,"quantity":%d}`, sku, quantity))
}

// buy is an order for one unit of item 1001.
func buy(buyer string) call { return order(buyer, "1001", 1) }

func cart(buyer string, lines ...line) call {
	body, _ := json.Marshal(map[string][]line{"lines": lines}) // strings and numbers always encode
	return orderJSON(buyer, string(body))
}

func (c call) with(header, value string) call {
	c.headers += header + ": " + value + "\r\n"
	return c
}

func (c call) by(buyer string) call  { return c.with("X-User-Id", buyer) }
func (c call) keyed(key string) call { return c.with("Idempotency-Key", key) }

func (c call) at(target string) call {
	c.target = target
	return c
}

func (c call) String() string {
	if c.method != "GET" {
		c = c.with("Content-Length", fmt.Sprint(len(c.body)))
	}
	return c.method + " " + c.target + " HTTP/1.1\r\nHost: shop.example\r\n" + c.headers + "\r\n" + c.body
}

// connection is one client connection.
type connection struct {
	net.Conn
	reader *bufio.Reader
}

func dial(t *testing.T, addr string) (*connection, error) {
	// The test's context ends before its cleanups, which read the gauges.
	conn, err := (&net.Dialer{Timeout: waitLimit}).DialContext(context.WithoutCancel(t.Context()), "tcp", addr)
	if err != nil {
		return nil, err
	}
	return &connection{conn, bufio.NewReader(conn)}, conn.SetDeadline(time.Now().Add(waitLimit))
}

// connect opens a connection for a test that streams.
func (g *gateway) connect() *connection {
	g.t.Helper()
	conn, err := dial(g.t, g.addr)
	must(g.t, err)
	g.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// open sends a call and reads as far as the reply's headers.
func (c *connection) open(request call) (*http.Response, error) {
	if err := c.SetDeadline(time.Now().Add(waitLimit)); err != nil {
		return nil, err
	}
	// A refusal may come before the request is all written; if none does, the read fails too.
	_, _ = io.WriteString(c, request.String())
	return http.ReadResponse(c.reader, &http.Request{Method: request.method})
}

func (c *connection) exchange(t *testing.T, request call) reply {
	response, err := c.open(request)
	if err != nil {
		return reply{t: t, call: request, err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{t, request, response.StatusCode, response.Header, string(body), response.Close, err}
}

// exchange makes one call on a connection of its own.
func exchange(t *testing.T, addr string, c call) reply {
	conn, err := dial(t, addr)
	if err != nil {
		return reply{t: t, call: c, err: err}
	}
	defer conn.Close()
	return conn.exchange(t, c)
}

func (g *gateway) send(c call) reply { return exchange(g.t, g.addr, c) }

// inBackground starts work and gives a function that waits for its result.
func inBackground[T any](work func() T) (wait func() T) {
	done := make(chan T, 1)
	go func() { done <- work() }()
	return func() T { return <-done }
}

// begin sends a call without waiting for its reply.
func (g *gateway) begin(c call) (wait func() reply) {
	return inBackground(func() reply { return g.send(c) })
}

// soonWins repeats an order until a unit is on sale for it.
func (g *gateway) soonWins(c call) {
	g.t.Helper()
	becomes(g.t, "the outcome of "+strings.TrimSpace(c.body), func() string { return g.send(c).outcome() }, won)
}
