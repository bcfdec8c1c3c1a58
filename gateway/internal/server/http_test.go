package server

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/gateway/internal/capacity"
	"github.com/stockgate/stockgate/gateway/internal/eventloop"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// script is a client that has sent all it has, in pieces of one size, and has closed its side.
type script struct {
	net.Conn
	wire    io.Reader
	piece   int
	replies bytes.Buffer
}

func (s *script) Read(p []byte) (int, error)       { return s.wire.Read(p[:min(len(p), s.piece)]) }
func (s *script) ReadNow(p []byte) (int, error)    { return s.Read(p) }
func (s *script) Write(p []byte) (int, error)      { return s.replies.Write(p) }
func (s *script) Park(h eventloop.Handler) error   { h.Ready(); return nil }
func (s *script) HasNews() bool                    { return true }
func (s *script) Close() error                     { return nil }
func (s *script) CloseWrite() error                { return net.ErrClosed }
func (s *script) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (s *script) SetReadDeadline(time.Time) error  { return nil }
func (s *script) SetWriteDeadline(time.Time) error { return nil }

// describe answers with all that it has been given. It leaves the body of /skip unread.
func describe(ctx *fasthttp.RequestCtx) {
	head := &ctx.Request.Header
	fmt.Fprintf(ctx, "%s %s %s ", head.Method(), head.Host(), head.RequestURI())
	ctx.Response.Header.Set("Seen", fmt.Sprintf("%q", ctx.Response.Body())) // a reply to HEAD has no body
	switch stream := ctx.RequestBodyStream(); {
	case string(head.RequestURI()) == "/skip":
	case stream == nil:
		_, _ = ctx.Write(ctx.Request.Body())
	default:
		if n, err := io.Copy(ctx, stream); err != nil || n < int64(head.ContentLength()) {
			ctx.SetBodyString("cut short")
			ctx.SetConnectionClose()
		}
	}
}

// FuzzSameRequestsAsFastHTTP holds this package's loop over requests to the one in fasthttp's own server: both find
// the same requests, write the same replies, and stop at the same place. It writes | for CRLF, and ~ for a long body.
func FuzzSameRequestsAsFastHTTP(f *testing.F) {
	for i, seed := range []string{
		"GET / HTTP/1.1|Host: Shop:80||", "HEAD /a HTTP/1.1|Host: shop||", "GET / HTTP/1.1|Host: shop|Connection: close||",
		"GET / HTTP/1.0||", "GET //a@b/ HTTP/1.0||", "GET / HTTP/1.0|Connection: keep-alive||", "OPTIONS * HTTP/1.1|Host: shop||",
		"GET http://other?a HTTP/1.1|Host: shop||", "GET http://ana@other/ HTTP/1.1|Host: shop||", "GET http:///a HTTP/1.1|Host: shop||",
		"GET / HTTP/1.1|Host: ana@shop||", "GET / HTTP/1.1|Host: [::1||", "GET / HTTP/1.1|Host: shop:x||", "CONNECT a@b:1 HTTP/1.1|Host: shop||",
		"CONNECT b:1 HTTP/1.1|Host: shop||", "GET /\x01 HTTP/1.1|Host: shop||",
		"POST / HTTP/1.1|Host: shop|Content-Length: 2||hi|", "POST / HTTP/1.1|Host: shop|Expect: 100-continue|Content-Length: 2||hi",
		"POST / HTTP/1.1|Host: shop|Content-Length: 4098||~hi", "POST /skip HTTP/1.1|Host: shop|Content-Length: 4098||~hi",
		"POST /skip HTTP/1.1|Host: shop|Content-Length: 999999||~", "POST / HTTP/1.1|Host: shop|Content-Length: 9000||~",
		"POST / HTTP/1.1|Host: shop|Transfer-Encoding: chunked||2|hi|0|A: b||", "POST /skip HTTP/1.1|Host: shop|Transfer-Encoding: chunked||2|hi|0||",
		"POST /skip HTTP/1.1|Host: shop|Transfer-Encoding: chunked||1|hi|0||", "POST / HTTP/1.1|Host: shop|Content-Length: 1|Transfer-Encoding: chunked||0||",
	} {
		f.Add(seed+"GET /next HTTP/1.1|Host: shop||", uint16(i%3*500))
	}
	ours := New(Options{
		Limits: patientLimits(), Shares: capacity.Shares{Clients: 1, RequestMemory: 1 << 30}, Log: zap.NewNop(),
		Handle: func(ctx *fasthttp.RequestCtx, _ *request.Request) refusal.Refusal {
			describe(ctx)
			return refusal.None()
		},
	})
	theirs := &fasthttp.Server{
		Handler: describe, ReadBufferSize: 32 << 10, MaxRequestBodySize: Prefetch, Logger: ours.remarks,
		DisablePreParseMultipartForm: true, NoDefaultServerHeader: true, NoDefaultContentType: true,
	}
	theirs.HeaderReceived = func(h *fasthttp.RequestHeader) fasthttp.RequestConfig {
		theirs.StreamRequestBody = h.ContentLength() > Prefetch || h.ContentLength() == Chunked
		return fasthttp.RequestConfig{}
	}
	// The two word their last refusal differently.
	varying := regexp.MustCompile(`Date: .*\n|HTTP/1.1 4\d\d (?s:.*)`)
	f.Fuzz(func(t *testing.T, text string, piece uint16) {
		wire := strings.Replace(strings.ReplaceAll(text, "|", "\r\n"), "~", strings.Repeat("x", Prefetch), 4)
		a, b := &script{wire: strings.NewReader(wire), piece: int(piece) + 1}, &script{wire: strings.NewReader(wire), piece: int(piece) + 1}
		ours.admit(a)
		_ = theirs.ServeConn(b) // its replies show a failure
		for _, c := range ours.pool.open() {
			_ = c.closeNow() // it may be lingering
		}
		got, want := varying.ReplaceAllString(a.replies.String(), ""), varying.ReplaceAllString(b.replies.String(), "")
		// fasthttp may lose the replies that it has held back, if the connection ends inside a later request.
		if !strings.HasPrefix(got, want) || got != want && piece == 0 {
			t.Errorf("%q gets\n%q\nand from fasthttp\n%q", text, got, want)
		}
	})
}
