package request

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/refusal"
)

const testBodyLimit = 20_000

// converse sends wire to a server that is set up like the gateway's, and returns a line for each
// reply up to the end of the connection. /refuse refuses without reading; all else reads the body.
func converse(t *testing.T, wire string) (replies []string) {
	t.Helper()
	server := &fasthttp.Server{
		StreamRequestBody: true, DisablePreParseMultipartForm: true, ReadBufferSize: 32 << 10, ReduceMemoryUsage: true,
		Handler: func(ctx *fasthttp.RequestCtx) {
			var r Request
			r.Reset(ctx, &Settings{MaxBodySize: testBodyLimit})
			if string(ctx.Path()) == "/refuse" {
				r.Replies.Write(r.HTTP, r.ID(), refusal.New(refusal.RateLimited, ""))
			} else if body, refused := r.Body(); refused.IsSet() {
				r.Replies.Write(r.HTTP, r.ID(), refused)
			} else {
				fmt.Fprintf(ctx, "%s %d", ctx.Path(), len(body))
			}
		},
	}
	reply := &recordedConn{Reader: strings.NewReader(wire)}
	_ = server.ServeConn(reply) // broken bodies end the connection with an error
	reader := bufio.NewReader(strings.NewReader(reply.written.String()))
	for {
		var response fasthttp.Response
		if response.Read(reader) != nil {
			return replies
		}
		if reason := response.Header.Peek("Stockgate-Reason"); reason != nil {
			response.SetBody(reason)
		}
		replies = append(replies, string(response.Body()))
	}
}

// recordedConn is a client that has already sent everything, and records the replies.
type recordedConn struct {
	io.Reader
	written strings.Builder
}

func (c *recordedConn) Write(p []byte) (int, error)    { return c.written.Write(p) }
func (*recordedConn) Close() error                     { return nil }
func (*recordedConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*recordedConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*recordedConn) SetDeadline(time.Time) error      { return nil }
func (*recordedConn) SetReadDeadline(time.Time) error  { return nil }
func (*recordedConn) SetWriteDeadline(time.Time) error { return nil }

func chunked(target string, chunks ...string) string {
	var wire strings.Builder
	wire.WriteString("POST " + target + " HTTP/1.1\r\nHost: shop\r\nTransfer-Encoding: chunked\r\n\r\n")
	for _, chunk := range append(chunks, "") {
		fmt.Fprintf(&wire, "%x\r\n%s\r\n", len(chunk), chunk)
	}
	return wire.String()
}

func TestABodyIsBoundedAndNeverTakenForTheNextRequest(t *testing.T) {
	// Wherever a parser resumed inside this, it would find a request.
	filler := func(size int) string { return strings.Repeat(get("/smuggled"), size/40+1)[:size] }
	next := get("/next")
	for name, c := range map[string]struct {
		wire string
		want []string
	}{
		"at the limit":               {post("/", filler(testBodyLimit)) + next, []string{"/ 20000", "/next 0"}},
		"chunked at the limit":       {chunked("/", filler(1), filler(testBodyLimit-1)) + next, []string{"/ 20000", "/next 0"}},
		"over the limit":             {post("/", filler(testBodyLimit+1)) + next, []string{"too_large", "/next 0"}},
		"chunked over the limit":     {chunked("/", filler(testBodyLimit), "x") + next, []string{"too_large"}},
		"far over, before it is all": {post("/", filler(1<<20))[:10_000], []string{"too_large"}},
		"short":                      {post("/", filler(15_000))[:10_000], []string{"bad_request"}},
		"broken chunk":               {strings.Replace(chunked("/", "ab", "c"), "1\r\nc", "z\r\nc", 1) + next, []string{"bad_request"}},
		"no last chunk":              {strings.TrimSuffix(chunked("/", "ab"), "0\r\n\r\n"), []string{"bad_request"}},
		"unread and small":           {post("/refuse", filler(80)) + next, []string{"rate_limited", "/next 0"}},
		"unread past the prefetch":   {post("/refuse", filler(50_000)) + next, []string{"rate_limited", "/next 0"}},
		"unread and chunked":         {chunked("/refuse", filler(500)) + next, []string{"rate_limited", "/next 0"}},
		"unread and large":           {post("/refuse", filler(1<<20)) + next, []string{"rate_limited"}},
		"unread, chunked and large":  {chunked("/refuse", filler(1<<20)) + next, []string{"rate_limited"}},
	} {
		if got := converse(t, c.wire); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestABodyThatWasReadIsReadyToForward(t *testing.T) {
	r := parse(t, chunked("/", "ab", "c"))
	if got := outcome(r.Body()); got != "abc" {
		t.Fatalf("got %q", got)
	}
	wire := r.HTTP.Request.String()
	if !strings.Contains(wire, "Content-Length: 3\r\n") || strings.Contains(wire, "chunked") || !strings.HasSuffix(wire, "\r\n\r\nabc") {
		t.Errorf("got %q", wire)
	}
}
