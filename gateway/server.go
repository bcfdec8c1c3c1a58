package gateway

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

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// prefetch is how much of a body arrives before the handler runs. Most orders fit, so a slow
// buyer holds nothing while sending one.
const prefetch = 4 << 10

// A handler answers r, or returns the refusal to answer with. It starts by resetting r to ctx.
type handler func(ctx *fasthttp.RequestCtx, r *request.Request) refusal.Refusal

// server speaks HTTP/1 to buyers, and bounds what each may cost. It knows nothing of routes.
type server struct {
	limits   config.Server
	tick     time.Duration // how often a connection's deadlines are looked at
	handle   handler
	observe  func(earlyRefusal) // set before serve
	log      *zap.Logger
	speakers sync.Pool // of *fasthttp.Server, each for one connection at a time
	requests sync.Pool

	tls      *tls.Config // nil for plain HTTP; set before serve
	useHTTPS []byte      // the reply to plain HTTP when there is TLS

	// trustedProxies gives those of the config in force. It is set before serve.
	trustedProxies func() []netip.Prefix

	mu      sync.Mutex
	conns   map[*conn]struct{}
	awake   atomic.Int32 // connections that hold buffers
	refused atomic.Int32 // connections over the limit that are being told so

	draining atomic.Bool // replies close their connections
	overdue  atomic.Bool // the drain no longer waits for bodies
}

func newServer(limits config.Server, handle handler, log *zap.Logger) *server {
	s := &server{
		limits:   limits,
		tick:     max(time.Millisecond, min(time.Second, limits.ReadTimeout/4, limits.WriteTimeout/4, limits.IdleTimeout/4)),
		handle:   handle,
		observe:  func(earlyRefusal) {},
		log:      log,
		conns:    make(map[*conn]struct{}),
		requests: sync.Pool{New: func() any { return new(request.Request) }},
	}
	s.useHTTPS = fixedReply(refusal.BadRequest, "This port speaks HTTPS, and the request came in plain HTTP. Use https://.")
	s.speakers.New = func() any { return s.newSpeaker() }
	return s
}

// newSpeaker makes a fasthttp server for one connection at a time. That lets it choose for each request whether to
// stream the body, which is a setting of a whole server, and costs a copy and an allocation even for a short one.
func (s *server) newSpeaker() *fasthttp.Server {
	// No timeouts and no ReduceMemoryUsage here: conn gives both protections for less.
	speaker := &fasthttp.Server{
		Handler:                      s.serveRequest,
		ErrorHandler:                 s.refuseUnreadable,
		ConnState:                    followState,
		Logger:                       debugLog{s.log.Sugar()},
		ReadBufferSize:               int(s.limits.MaxHeaderSize),
		MaxRequestBodySize:           prefetch,
		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		SecureErrorLogMessage:        true,
		LazyRequestTime:              true,
	}
	speaker.HeaderReceived = func(h *fasthttp.RequestHeader) fasthttp.RequestConfig {
		speaker.StreamRequestBody = isStreamed(h)
		return fasthttp.RequestConfig{}
	}
	return speaker
}

func isStreamed(h *fasthttp.RequestHeader) bool {
	return h.ContentLength() > prefetch || h.ContentLength() == chunked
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

func (s *server) serveRequest(ctx *fasthttp.RequestCtx) {
	c, ok := connOf(ctx.Conn())
	if !ok || !c.enter(handling) {
		ctx.SetConnectionClose() // cut by the drain: nobody could hear the answer, so nothing is ordered
		return
	}
	streamed := isStreamed(&ctx.Request.Header) // before the handler, which may change the length
	r := s.requests.Get().(*request.Request)
	if s.answer(ctx, r) {
		s.requests.Put(r)
	}
	if ctx.Hijacked() {
		c.enter(tunneling)
		return
	}
	c.unread = streamed
	c.enter(replying)
	if s.draining.Load() {
		ctx.SetConnectionClose()
	}
}

// allowLongUpload lets the request's body take any time, as long as it keeps coming.
func allowLongUpload(ctx *fasthttp.RequestCtx) {
	if c, ok := connOf(ctx.Conn()); ok {
		c.uploading.Store(true)
	}
}

// chunked is fasthttp's content length of a body that does not state one.
const chunked = -1

// answer runs the handler. After a panic it reports that r is not fit for another request.
func (s *server) answer(ctx *fasthttp.RequestCtx, r *request.Request) (reusable bool) {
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
	}
	return true
}

// refuseUnreadable answers a request that never reached the handler. The cause may quote the
// request, so it is neither logged nor sent.
func (s *server) refuseUnreadable(ctx *fasthttp.RequestCtx, cause error) {
	var oversize *fasthttp.ErrSmallBuffer
	var network net.Error
	switch {
	case errors.As(cause, &oversize):
		s.refuseEarly(ctx, refusal.TooLarge, "the headers are over server.max_header_size", "The request's headers are too large. Clearing this site's cookies may help.")
	case errors.Is(cause, os.ErrDeadlineExceeded), errors.As(cause, &network) && network.Timeout():
		s.refuseEarly(ctx, refusal.BadRequest, "the request did not arrive within server.read_timeout", "The request took too long to arrive. Send it again.")
	default:
		s.refuseEarly(ctx, refusal.BadRequest, "the request is not valid HTTP/1.1", "The request is not valid HTTP/1.1.")
	}
	if c, ok := connOf(ctx.Conn()); ok {
		c.unread = true
	}
}

// refuseEarly is refuse, counted and logged. The cause goes to the log, and the message to the client.
func (s *server) refuseEarly(ctx *fasthttp.RequestCtx, reason refusal.Reason, cause, message string) {
	refuse(ctx, reason, message)
	s.observe(earlyRefusal{reason: reason, cause: cause, peer: ctx.RemoteAddr(), id: string(ctx.Response.Header.Peek("X-Request-Id"))})
}

// refuse replaces whatever reply ctx has, outside any route.
func refuse(ctx *fasthttp.RequestCtx, reason refusal.Reason, message string) {
	ctx.Response.Reset()
	var r request.Request
	r.Reset(ctx, &request.Settings{})
	r.Replies.Write(r.HTTP, r.ID(), refusal.New(reason, message))
}

// debugLog takes fasthttp's remarks on clients, which a crowd could otherwise fill the log with.
type debugLog struct{ log *zap.SugaredLogger }

func (d debugLog) Printf(format string, args ...any) { d.log.Debugf(format, args...) }
