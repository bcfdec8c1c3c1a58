// Package server is the HTTP/1 server that buyers connect to. It accepts connections, bounds what each may cost in
// time and memory, and drains them at a stop.
//
// It knows nothing of routes. Start with Server.Serve, then http.go for a request, conn for its timeouts, and pool for
// the bounds that all connections share.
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

// Handler answers r, or returns the refusal to answer with. It starts by resetting r to ctx.
type Handler func(ctx *fasthttp.RequestCtx, r *request.Request) refusal.Refusal

// Server speaks HTTP/1 to buyers, and bounds what each may cost. It knows nothing of routes.
type Server struct {
	limits    config.Server
	tick      time.Duration // how often a connection's deadlines are looked at
	handle    Handler
	observe   func(EarlyRefusal)
	replies   func() *reply.Writer
	log       *zap.Logger
	remarks   fasthttp.Logger
	exchanges sync.Pool
	// requests are lent only to handlers. One keeps all that it has parsed, which no waiting connection is counted for.
	requests sync.Pool

	tls      *tls.Config // nil for plain HTTP
	useHTTPS []byte      // the reply to plain HTTP when there is TLS

	// trustedProxies gives those of the config in force.
	trustedProxies func() []netip.Prefix

	pool       pool
	maxRefused int
	refusing   atomic.Int32 // connections over the limit that are being told so

	// date is the header line of that name, at most a tick old. It is nil unless the server is accepting.
	date atomic.Pointer[dateLines]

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
		pool:           pool{maxConns: o.Shares.Clients, maxMemory: o.Shares.RequestMemory, conns: make(map[*conn]struct{}), started: time.Now()},
		maxRefused:     o.Shares.Refused,
		remarks:        debugLog{o.Log.Sugar()},
	}
	if s.observe == nil {
		s.observe = func(EarlyRefusal) {}
	}
	s.useHTTPS = fixedReply(refusal.BadRequest, "This port speaks HTTPS, and the request came in plain HTTP. Use https://.")
	s.exchanges.New = func() any { return s.newExchange() }
	s.requests.New = func() any { return new(request.Request) }
	return s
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

// answer runs the handler. It returns a prepared reply as it goes on the wire, or else leaves the reply in x.ctx.
func (x *exchange) answer(mayBePrepared bool) (prepared []byte) {
	s, ctx := x.conn.server, &x.ctx
	r, _ := s.requests.Get().(*request.Request)
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("a request panicked; this is a bug in Stockgate", zap.Any("panic", cause), zap.Stack("stack"))
			// Not "unavailable", which promises that the shop was sent nothing.
			s.refuseEarly(ctx, refusal.OutcomeUnknown, "the handler failed", "The gateway failed while handling this request, and the shop may have received it.")
			ctx.SetConnectionClose()
			return // r's state is unknown
		}
		// Even after a reset, the lists that r reuses would point into a large body.
		if x.taker = r.TakeOver; x.taker == nil && x.conn.size.body <= ordinaryBody {
			s.requests.Put(r)
		}
	}()
	refused := s.handle(ctx, r)
	if !refused.IsSet() {
		return nil
	}
	x.closing = x.closing || refused.Banned && !s.isTrusted(x.conn.peer)
	if date := s.date.Load(); mayBePrepared && date != nil && r.TakeOver == nil {
		lines := date.open
		if x.isLast() {
			lines = date.closing
		}
		if wire, ok := r.Replies.Append(x.out.AvailableBuffer(), ctx, r.ID(), &refused, lines); ok {
			return wire
		}
	}
	r.Replies.Write(ctx, r.ID(), refused)
	return nil
}

const noMemory = "unfinished and large requests have used up their memory, which is an eighth of GOMEMLIMIT or of the process's limit"

// refuseUnreadable answers a request that never reached the handler. The cause may quote the
// request, so it is neither logged nor sent.
func (x *exchange) refuseUnreadable(cause error) {
	var oversize *fasthttp.ErrSmallBuffer
	var network net.Error
	c, s, ctx := x.conn, x.conn.server, &x.ctx
	c.unread, x.closing = true, true
	switch {
	case c.evicted.Load():
		s.refuseEarly(ctx, refusal.Busy, noMemory, "")
	case errors.As(cause, &oversize):
		s.refuseEarly(ctx, refusal.TooLarge, "the headers are over server.max_header_size", "The request's headers are too large. Clearing this site's cookies may help.")
	case errors.Is(cause, os.ErrDeadlineExceeded), errors.As(cause, &network) && network.Timeout():
		s.refuseEarly(ctx, refusal.BadRequest, "the request did not arrive within server.read_timeout", "The request took too long to arrive. Send it again.")
	default:
		s.refuseEarly(ctx, refusal.BadRequest, "the request is not valid HTTP/1.1", "The request is not valid HTTP/1.1.")
	}
	_ = x.writeReply(ctx.IsHead(), true) // the client may have gone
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
