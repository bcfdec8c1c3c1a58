// Package server is the HTTP/1 server that buyers connect to. It accepts connections, bounds what each may cost in
// time and memory, and drains them at a stop.
//
// It knows nothing of routes. Start with Server.Serve, then conn, then pool for the bounds that all connections share.
package server

import (
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/gateway/internal/capacity"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request"
)

// Prefetch is how much of a body arrives before the handler runs. Most orders fit, so a slow
// buyer holds nothing while sending one.
const Prefetch = 4 << 10

// Handler answers r, or returns the refusal to answer with. It starts by resetting r to ctx.
type Handler func(ctx *fasthttp.RequestCtx, r *request.Request) refusal.Refusal

// Server speaks HTTP/1 to buyers, and bounds what each may cost. It knows nothing of routes.
type Server struct {
	limits      config.Server
	tick        time.Duration // how often a connection's deadlines are looked at
	handle      Handler
	observe     func(EarlyRefusal)
	replies     func() *reply.Writer
	log         *zap.Logger
	httpServers sync.Pool // of *fasthttp.Server, each for one connection at a time
	requests    sync.Pool

	tls      *tls.Config // nil for plain HTTP
	useHTTPS []byte      // the reply to plain HTTP when there is TLS

	// trustedProxies gives those of the config in force.
	trustedProxies func() []netip.Prefix

	pool       pool
	maxRefused int
	awake      atomic.Int32 // connections that hold buffers
	refusing   atomic.Int32 // connections over the limit that are being told so

	draining atomic.Bool // replies close their connections
	overdue  atomic.Bool // the drain no longer waits for bodies
}

// Options are what a server needs from the gateway.
type Options struct {
	Limits config.Server
	// Shares bound the connections, in place of Limits.MaxConnections, and the memory of unfinished requests.
	Shares capacity.Shares
	Handle Handler
	Log    *zap.Logger
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// Observe, unless nil, is told of each refusal that the handler did not see.
	Observe func(EarlyRefusal)
	// Replies, unless nil, returns the writer of those refusals.
	Replies func() *reply.Writer
	// TrustedProxies returns those of the config in force. It is needed only for bans and the PROXY protocol.
	TrustedProxies func() []netip.Prefix
}

// New returns a server that does nothing until Serve.
func New(o Options) *Server {
	limits := o.Limits
	s := &Server{
		limits:         limits,
		replies:        o.Replies,
		tick:           max(time.Millisecond, min(time.Second, limits.ReadTimeout/4, limits.WriteTimeout/4, limits.IdleTimeout/4)),
		handle:         o.Handle,
		observe:        o.Observe,
		log:            o.Log,
		tls:            o.TLS,
		trustedProxies: o.TrustedProxies,
		pool:           pool{maxConns: o.Shares.Clients, maxMemory: o.Shares.RequestMemory, conns: make(map[*conn]struct{})},
		maxRefused:     o.Shares.Refused,
		requests:       sync.Pool{New: func() any { return new(request.Request) }},
	}
	if s.observe == nil {
		s.observe = func(EarlyRefusal) {}
	}
	s.useHTTPS = fixedReply(refusal.BadRequest, "This port speaks HTTPS, and the request came in plain HTTP. Use https://.")
	s.httpServers.New = func() any { return s.newHTTPServer() }
	return s
}

// newHTTPServer makes a fasthttp server for one connection at a time. That lets it choose for each request whether to
// stream the body, which is a setting of a whole server, and costs a copy and an allocation even for a short one.
func (s *Server) newHTTPServer() *fasthttp.Server {
	// No timeouts and no ReduceMemoryUsage here: conn gives both protections for less.
	httpServer := &fasthttp.Server{
		Handler:                      s.serveRequest,
		ErrorHandler:                 s.refuseUnreadable,
		ConnState:                    followState,
		Logger:                       debugLog{s.log.Sugar()},
		ReadBufferSize:               int(s.limits.MaxHeaderSize),
		MaxRequestBodySize:           Prefetch,
		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		SecureErrorLogMessage:        true,
		LazyRequestTime:              true,
	}
	httpServer.HeaderReceived = func(h *fasthttp.RequestHeader) fasthttp.RequestConfig {
		httpServer.StreamRequestBody = isStreamed(h)
		return fasthttp.RequestConfig{}
	}
	return httpServer
}

func isStreamed(h *fasthttp.RequestHeader) bool {
	return h.ContentLength() > Prefetch || h.ContentLength() == Chunked
}

func followState(socket net.Conn, state fasthttp.ConnState) {
	c, ok := connOf(socket)
	switch {
	case ok && state == fasthttp.StateActive:
		c.enter(receiving)
	case ok && state == fasthttp.StateIdle:
		c.finishRequest()
	}
}

func (s *Server) serveRequest(ctx *fasthttp.RequestCtx) {
	c, ok := connOf(ctx.Conn())
	if !ok || !c.enter(handling) {
		ctx.SetConnectionClose() // the server has closed the connection. Nobody could read the answer, so nothing is ordered
		return
	}
	c.ctx = ctx
	if !s.pool.keep(c) {
		s.refuseUnreadable(ctx, errEvicted)
		ctx.SetConnectionClose()
		return
	}
	c.streamed = isStreamed(&ctx.Request.Header) // before the handler, which may change the length
	r := s.requests.Get().(*request.Request)
	if s.answer(ctx, c, r) {
		s.requests.Put(r)
	}
	c.size.echoed = c.size.body > ordinaryBody && !c.evicted.Load() && hasLargeReply(ctx)
	if !c.size.echoed {
		c.size.body = 0
		s.pool.free(c)
	}
	if ctx.Hijacked() {
		c.ctx = nil
		c.enter(tunneling)
		return
	}
	c.unread = c.streamed
	c.enter(replying)
	if s.draining.Load() || c.evicted.Load() {
		ctx.SetConnectionClose()
	}
}

// hasLargeReply reports whether the reply is large and whole in memory.
func hasLargeReply(ctx *fasthttp.RequestCtx) bool {
	return !ctx.Hijacked() && !ctx.Response.IsBodyStream() && len(ctx.Response.Body()) > ordinaryBody
}

// AllowLongUpload lets the request's body take any time, as long as it keeps coming.
func AllowLongUpload(ctx *fasthttp.RequestCtx) {
	if c, ok := connOf(ctx.Conn()); ok {
		c.uploading.Store(true)
	}
}

// KeepBody counts the bytes of a body that the handler keeps, until it returns. It reports false if there is no
// memory for them, or the request has already had to give way. The connection then ends with the reply.
func KeepBody(ctx *fasthttp.RequestCtx, size int) bool {
	c, ok := connOf(ctx.Conn())
	if !ok {
		return true
	}
	c.size.body = max(c.size.body, int64(size))
	return !c.evicted.Load() && c.server.pool.keep(c)
}

// Chunked is fasthttp's content length of a body that does not state one.
const Chunked = -1

// answer runs the handler. After a panic it reports that r is not fit for another request.
func (s *Server) answer(ctx *fasthttp.RequestCtx, c *conn, r *request.Request) (reusable bool) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("a request panicked; this is a bug in Stockgate", zap.Any("panic", cause), zap.Stack("stack"))
			// Not "unavailable", which promises that the shop was sent nothing.
			s.refuseEarly(ctx, refusal.OutcomeUnknown, "the handler failed", "The gateway failed while handling this request, and the shop may have received it.")
			ctx.Hijack(nil)
			ctx.SetConnectionClose()
		}
	}()
	if refused := s.handle(ctx, r); refused.IsSet() {
		r.Replies.Write(r.HTTP, r.ID(), refused)
		if refused.Banned && !s.isTrusted(c.peer) {
			ctx.SetConnectionClose()
		}
	}
	return true
}

const noMemory = "unfinished and large requests have used up their memory, which is an eighth of GOMEMLIMIT or of the process's limit"

// refuseUnreadable answers a request that never reached the handler. The cause may quote the
// request, so it is neither logged nor sent.
func (s *Server) refuseUnreadable(ctx *fasthttp.RequestCtx, cause error) {
	var oversize *fasthttp.ErrSmallBuffer
	var network net.Error
	c, ok := connOf(ctx.Conn())
	if ok {
		c.ctx, c.unread = ctx, true
	}
	switch {
	case ok && c.evicted.Load():
		s.refuseEarly(ctx, refusal.Busy, noMemory, "")
	case errors.As(cause, &oversize):
		s.refuseEarly(ctx, refusal.TooLarge, "the headers are over server.max_header_size", "The request's headers are too large. Clearing this site's cookies may help.")
	case errors.Is(cause, os.ErrDeadlineExceeded), errors.As(cause, &network) && network.Timeout():
		s.refuseEarly(ctx, refusal.BadRequest, "the request did not arrive within server.read_timeout", "The request took too long to arrive. Send it again.")
	default:
		s.refuseEarly(ctx, refusal.BadRequest, "the request is not valid HTTP/1.1", "The request is not valid HTTP/1.1.")
	}
}

// refuseEarly is refuse, counted and logged. The cause goes to the log, and the message to the client.
func (s *Server) refuseEarly(ctx *fasthttp.RequestCtx, reason refusal.Reason, cause, message string) {
	var replies *reply.Writer
	if s.replies != nil {
		replies = s.replies()
	}
	refuse(ctx, replies, reason, message)
	s.observe(EarlyRefusal{Reason: reason, Cause: cause, Peer: ctx.RemoteAddr(), ID: string(ctx.Response.Header.Peek("X-Request-Id"))})
}

// refuse replaces whatever reply ctx has, outside any route.
func refuse(ctx *fasthttp.RequestCtx, replies *reply.Writer, reason refusal.Reason, message string) {
	ctx.Response.Reset()
	var r request.Request
	r.Reset(ctx, &request.Settings{})
	replies.Write(r.HTTP, r.ID(), refusal.New(reason, message))
}

// debugLog takes fasthttp's remarks on clients, which a crowd could otherwise fill the log with.
type debugLog struct{ log *zap.SugaredLogger }

func (d debugLog) Printf(format string, args ...any) { d.log.Debugf(format, args...) }

// EarlyRefusal is a refusal that the server makes by itself, outside any route.
type EarlyRefusal struct {
	Reason refusal.Reason
	// Cause is for the operator, and never quotes the request.
	Cause string
	Peer  net.Addr
	// ID is empty for a connection on which no request was read.
	ID string
}
