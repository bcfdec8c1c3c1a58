// Package rawhttp is a client for tests that sends exact bytes, including requests that net/http would refuse to write.
package rawhttp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
)

// Client is one connection. Its methods fail the test on any error.
type Client struct {
	net.Conn
	t      testing.TB
	Reader *bufio.Reader
}

func Dial(t testing.TB, addr string) *Client {
	t.Helper()
	socket, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(time.Minute))
	return &Client{socket, t, bufio.NewReaderSize(socket, 16)}
}

func (c *Client) Send(text string) *Client {
	c.t.Helper()
	if _, err := io.WriteString(c, text); err != nil {
		c.t.Fatal(err)
	}
	return c
}

// Drip sends text every so often until the connection fails.
func (c *Client) Drip(text string) {
	go func() {
		for err := error(nil); err == nil; time.Sleep(5 * time.Millisecond) {
			_, err = io.WriteString(c, text)
		}
	}()
}

func (c *Client) Get(path string) *Client {
	return c.Send("GET " + path + " HTTP/1.1\r\nHost: shop\r\n\r\n")
}

func (c *Client) Post(length int) *Client {
	return c.Send(fmt.Sprintf("POST / HTTP/1.1\r\nHost: shop\r\nContent-Length: %d\r\n\r\n", length))
}

type Reply struct {
	Status  int
	Header  http.Header
	Body    string
	Closing bool
}

func (c *Client) ReadReply() Reply {
	c.t.Helper()
	response, err := http.ReadResponse(c.Reader, nil)
	if err != nil {
		c.t.Fatalf("no reply: %v", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Fatalf("the reply was cut after %d bytes: %v", len(body), err)
	}
	return Reply{response.StatusCode, response.Header, string(body), response.Close}
}

func (c *Client) Expect(body string) Reply {
	c.t.Helper()
	got := c.ReadReply()
	if got.Status != http.StatusOK || got.Body != body {
		c.t.Fatalf("got %d %.200q, want 200 %.200q", got.Status, got.Body, body)
	}
	return got
}

func (c *Client) ExpectRefusal(reason refusal.Reason) Reply {
	c.t.Helper()
	got := c.ReadReply()
	if got.Status != reason.Status() || got.Header.Get("Stockgate-Reason") != string(reason) {
		c.t.Fatalf("got %d %v %q, want %s", got.Status, got.Header, got.Body, reason)
	}
	return got
}

func (c *Client) ExpectClosed() {
	c.t.Helper()
	if rest, err := io.ReadAll(c.Reader); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("got %q, %v; want a closed connection", rest, err)
	}
}

func (c *Client) ExpectEcho(line string) {
	c.t.Helper()
	if got, err := c.Send(line).Reader.ReadString('\n'); got != line {
		c.t.Fatalf("got %q, %v; want %q", got, err, line)
	}
}

// NewClient returns a client on a connection that is already open.
func NewClient(t testing.TB, conn net.Conn) *Client { return &Client{conn, t, bufio.NewReader(conn)} }
