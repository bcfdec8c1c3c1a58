package server

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/gateway/internal/eventloop"
)

const (
	// Prefetch is how much of a body arrives before the handler runs. Most orders fit, so a slow
	// buyer holds nothing while sending one.
	Prefetch = 4 << 10
	// Chunked is fasthttp's content length of a body that does not state one.
	Chunked = -1
	// maxSkipped is the most of an unwanted body that is read in order to keep the connection.
	maxSkipped = 256 << 10
)

// exchange has everything that reading a request and writing its reply needs. A connection borrows one only while it
// is not parked. fasthttp parses and writes the messages. FuzzSameRequestsAsFastHTTP compares the rest with its server.
type exchange struct {
	conn    *conn
	in      *bufio.Reader
	out     *bufio.Writer
	ctx     fasthttp.RequestCtx
	stream  bodyStream
	closing bool         // this reply is the last
	uri     fasthttp.URI // only for checking the host
	// taker is the request's TakeOver.
	taker func(from io.Reader)
}

func (s *Server) newExchange() *exchange {
	return &exchange{in: bufio.NewReaderSize(nil, int(s.limits.MaxHeaderSize)), out: bufio.NewWriter(nil)}
}

// sequel is what becomes of a connection after a request.
type sequel uint8

const (
	thenRead sequel = iota
	thenPark
	thenClose
	thenTakeOver
)

// Ready serves the requests that have begun to arrive, and then parks or closes the connection.
func (c *conn) Ready() {
	s := c.server
	if !c.greeted && !c.greet() {
		_ = c.closeNow()
		return
	}
	x, _ := s.exchanges.Get().(*exchange)
	x.attach(c)
	next := thenRead
	for next == thenRead {
		next = x.serveNext()
	}
	if next == thenTakeOver {
		go x.takeOver() // a new goroutine, as this one's stack has grown
		return
	}
	x.detach()
	s.exchanges.Put(x)
	if next == thenPark {
		s.pool.beginIdle(c)
		if c.Park(c) == nil {
			return
		}
	}
	_ = c.Close()
}

func (x *exchange) attach(c *conn) {
	x.conn, c.size = c, requestSize{}
	x.in.Reset(c)
	x.out.Reset(c)
	x.ctx.Init2(c.forFastHTTP(), c.server.remarks, false)
}

func (x *exchange) detach() {
	if x.conn.size.hasGrownBuffers() {
		x.ctx.Request = fasthttp.Request{} // or the next connection would inherit buffers that it is not counted for
		x.uri = fasthttp.URI{}
	}
	x.conn = nil
}

// serveNext answers one request, if its first byte has arrived.
func (x *exchange) serveNext() sequel {
	c := x.conn
	if _, err := x.in.Peek(1); errors.Is(err, eventloop.ErrWouldWait) {
		return thenPark
	} else if err != nil {
		return thenClose
	}
	c.server.pool.endWait(c)
	if !c.enter(receiving) {
		return thenClose
	}
	next := x.serveRequest()
	if next != thenTakeOver {
		x.reset()
	}
	if next == thenRead {
		c.finishRequest()
	}
	return next
}

// reset also ends a download that was not written to its end.
func (x *exchange) reset() {
	x.ctx.Request.Reset()
	x.ctx.Response.Reset()
	if x.conn.size.echoed {
		x.ctx.Response.ReleaseBody(ordinaryBody) // the next request is not counted for it
	}
	x.stream = bodyStream{}
}

func (x *exchange) serveRequest() sequel {
	c, ctx := x.conn, &x.ctx
	s, head := c.server, &ctx.Request.Header
	if err := x.readRequest(); err != nil {
		if err != io.EOF && !errors.Is(err, net.ErrClosed) { //nolint:errorlint // a wrapped EOF is half a request
			x.refuseUnreadable(err)
		}
		return thenClose
	}
	if !c.enter(handling) {
		return thenClose // the server has closed the connection. Nobody could read the answer, so nothing is ordered
	}
	if !s.pool.keep(c) {
		x.refuseUnreadable(errEvicted)
		return thenClose
	}
	// These are read before the handler, which may change the request.
	isHead, isHTTP11 := head.IsHead(), head.IsHTTP11()
	c.streamed, x.closing = x.stream.source != nil, head.ConnectionClose()

	ctx.Response.Header.SetNoDefaultContentType(true)
	prepared := x.answer(isHTTP11 && !isHead)
	takenOver := x.taker != nil
	c.size.echoed = c.size.body > ordinaryBody && !c.evicted.Load() && !takenOver && hasLargeReply(&ctx.Response)
	if !c.size.echoed {
		c.size.body = 0
		s.pool.free(c)
	}
	if takenOver {
		c.enter(tunneling)
		return thenTakeOver
	}
	c.unread = c.streamed
	c.enter(replying)

	var err error
	if prepared != nil {
		_, err = c.Write(prepared)
	} else {
		err = x.writeReply(isHead, isHTTP11)
	}
	if err != nil || x.closing || !x.stream.skipRest() {
		return thenClose
	}
	return thenRead
}

// isLast decides whether the connection ends with this reply.
func (x *exchange) isLast() bool {
	x.closing = x.closing || x.ctx.Response.ConnectionClose() || x.conn.server.draining.Load() || x.conn.evicted.Load() || !x.stream.maySkipRest()
	return x.closing
}

// readRequest reads the head, and the body up to Prefetch. A longer or chunked body becomes a stream.
func (x *exchange) readRequest() error {
	req := &x.ctx.Request
	if err := req.Header.Read(x.in); err != nil {
		return err
	}
	if err := x.settleHost(); err != nil {
		return err
	}
	if req.MayContinue() {
		_, _ = x.out.WriteString("HTTP/1.1 100 Continue\r\n\r\n") // Flush reports a failure
		if err := x.out.Flush(); err != nil {
			return net.ErrClosed
		}
	}
	length := req.Header.ContentLength()
	if length <= Prefetch && length != Chunked {
		return req.ContinueReadBody(x.in, Prefetch, false)
	}
	if err := req.ContinueReadBodyStream(x.in, Prefetch, false); err != nil {
		return err
	}
	x.stream = bodyStream{source: req.BodyStream(), left: length}
	req.SetBodyStream(&x.stream, length)
	return nil
}

// settleHost takes the host from an absolute target (RFC 9112, section 3.2.2), and refuses one that is malformed or
// names a user.
func (x *exchange) settleHost() error {
	head := &x.ctx.Request.Header
	host, target := head.Host(), head.RequestURI()
	if bytes.IndexByte(host, '@') >= 0 {
		return fasthttp.ErrorInvalidURI
	}
	if len(host) > 0 && target[0] == '/' {
		return x.uri.Parse(host, target[:1])
	}
	var authority []byte
	absolute := target[0] != '/' && bytes.Contains(target, []byte("://"))
	switch {
	case absolute, bytes.HasPrefix(target, []byte("//")):
		_, authority, _ = bytes.Cut(target, []byte("//"))
		if end := bytes.IndexAny(authority, "/?#"); end >= 0 {
			authority = authority[:end]
		}
	case head.IsConnect():
		authority = target
	}
	if bytes.IndexByte(authority, '@') >= 0 || absolute && len(authority) == 0 {
		return fasthttp.ErrorInvalidURI
	}
	if absolute {
		head.SetHostBytes(authority)
	}
	return x.uri.Parse(head.Host(), target)
}

func (x *exchange) writeReply(isHead, isHTTP11 bool) error {
	reply := &x.ctx.Response
	reply.SkipBody = reply.SkipBody || isHead
	if !isHTTP11 {
		reply.Header.Del(fasthttp.HeaderTrailer) // it would make the body chunked
	}
	if x.isLast() {
		reply.SetConnectionClose()
	} else if !isHTTP11 {
		reply.Header.Set(fasthttp.HeaderConnection, "keep-alive")
	}
	if err := reply.Write(x.out); err != nil {
		return err
	}
	return x.out.Flush()
}

// hasLargeReply reports whether the reply is large and whole in memory.
func hasLargeReply(reply *fasthttp.Response) bool {
	return !reply.IsBodyStream() && len(reply.Body()) > ordinaryBody
}

// takeOver gives the connection to the handler's function. The exchange is not used again, since timers may still refer to it.
func (x *exchange) takeOver() {
	_ = x.conn.SetDeadline(time.Time{}) // this fails only on a closed socket, and so will the next read or write
	x.taker(x.in)
	_ = x.conn.Close()
	x.reset()
}

// bodyStream follows how far a streamed body has been read, so that its rest is never taken for the next request.
// The zero value stands for a body that has been read whole.
type bodyStream struct {
	source io.Reader
	left   int   // negative if the body is chunked
	end    error // what the last read returned
}

func (b *bodyStream) Read(p []byte) (n int, err error) {
	if b.end == nil {
		n, b.end = b.source.Read(p)
		b.left -= n
	}
	return n, b.end
}

func (b *bodyStream) maySkipRest() bool {
	return b.left <= maxSkipped && (b.end == nil || errors.Is(b.end, io.EOF))
}

// skipRest reports whether the connection has reached the next request.
func (b *bodyStream) skipRest() bool {
	if b.source == nil {
		return true
	}
	_, err := io.CopyN(io.Discard, b, maxSkipped+1)
	return errors.Is(err, io.EOF)
}
