package upstream

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

const (
	// smallBody is the most that is copied rather than streamed, in either direction.
	smallBody = 32 << 10
	// replyEndWait is how long to wait for the rest of a small reply before it is streamed instead.
	replyEndWait = 100 * time.Millisecond
)

// Forward passes an ordinary request to the shop, at most once. Unless it returns a refusal, the shop's reply is in
// r.HTTP.Response, whose body may be a stream.
func (p *Pool) Forward(r *request.Request) refusal.Refusal {
	l := ordinaryLane
	if r.Priority {
		l = priorityLane
	}
	if p.sheds(l) {
		return refusal.Shed(refusal.UpstreamFull)
	}
	x := p.newExchange()
	x.lane, x.client = l, r.HTTP.Conn()
	streaming := false
	defer func() {
		if !streaming {
			x.finish()
		}
	}()
	rest, refused := x.load(r)
	if refused.IsSet() {
		return refused
	}
	var early bool
	var err error
	x.mayBlock = rest == nil
	if rest != nil {
		early, err = x.upload(r, rest)
	} else if err = x.start(); err == nil {
		err = x.readHead()
	}
	if err == nil && x.head.StatusCode() == fasthttp.StatusSwitchingProtocols {
		if err = x.tunnel(r); err == nil {
			return refusal.None()
		}
	}
	if err == nil && r.NeedsReply {
		err = x.readBody(maxOrderReply)
	} else if err == nil {
		err = x.readSmallBody(r.HTTP)
	}
	if err != nil {
		if x.conn != nil && !errors.Is(err, errUpload) {
			x.conn.server.log.Warn("a request got no whole reply", zap.Error(err))
		}
		return refuse(r, err)
	}
	streaming = x.respond(r, early)
	return refusal.None()
}

// load puts the request into the exchange, and returns its body if that has to be streamed.
// A small body is read before a slot is taken, so that a slow client holds none.
func (x *exchange) load(r *request.Request) (rest io.Reader, refused refusal.Refusal) {
	req := &r.HTTP.Request
	if !req.IsBodyStream() {
		body := req.Body()
		x.upgrade = len(body) == 0 && wantsWebSocket(&req.Header)
		refused = x.compose(r, len(body))
		x.attach(body)
		return nil, refused
	}
	length := req.Header.ContentLength()
	x.upgrade = length == 0 && wantsWebSocket(&req.Header)
	if refused = x.compose(r, length); refused.IsSet() {
		return nil, refused
	}
	if length < 0 || length > smallBody {
		return r.BodyStream(), refusal.None()
	}
	start := len(x.out)
	x.out = slices.Grow(x.out, length)[:start+length]
	var err error
	counted := r.Admission.WithoutSlot(func() { _, err = io.ReadFull(r.BodyStream(), x.out[start:]) })
	if err != nil {
		return nil, refuse(r, errUpload)
	}
	if !counted {
		return nil, refusal.Shed(refusal.GatewayFull)
	}
	return nil, refusal.None()
}

// readSmallBody reads as much of the reply as is worth waiting for. A reply of unknown length may never end, so it is
// waited for only if the client speaks HTTP/1.0, where streaming would mean closing the connection.
func (x *exchange) readSmallBody(ctx *fasthttp.RequestCtx) error {
	if !x.body.arrived() {
		x.releaseSlot()
		deadline := longAgo()
		small := x.body.length >= 0 && x.body.length <= smallBody
		if (small || (x.body.length < 0 && !ctx.Request.Header.IsHTTP11())) && !x.isEventStream() {
			deadline = time.Now().Add(replyEndWait)
		}
		x.conn.readUntil(deadline)
	}
	if err := x.readBody(smallBody); err != nil && !isTimeout(err) {
		return err
	}
	return nil
}

func (x *exchange) isEventStream() bool {
	return bytes.HasPrefix(x.head.ContentType(), []byte("text/event-stream"))
}

// respond copies the reply into the client's response. If some of the body is still to come, the response takes over
// the exchange. early means that the client may still be sending.
func (x *exchange) respond(r *request.Request, early bool) (streaming bool) {
	resp := &r.HTTP.Response
	copyHead(&resp.Header, &x.head)
	if x.body.done {
		resp.SetBody(x.out)
		if length := x.head.ContentLength(); x.isHead && length >= 0 {
			resp.Header.SetContentLength(length)
		}
		if early {
			x.pool.answerAndClose(r, nil, true)
		}
		return false
	}
	x.releaseSlot()
	length := max(chunked, x.body.length)
	if x.isEventStream() {
		length = chunked // fasthttp flushes as it writes only if the body is chunked
	}
	resp.SetBodyStream(newDownload(x), length)
	resp.ImmediateHeaderFlush = true
	if early || (length == chunked && !r.HTTP.Request.Header.IsHTTP11()) {
		x.mustClose = true // the takeover may close the connection at any time
		x.pool.answerAndClose(r, x.conn, early)
	}
	return true
}

// refuse maps every failure to its reason.
func refuse(r *request.Request, err error) refusal.Refusal {
	switch {
	case errors.Is(err, errUpload):
		r.HTTP.SetConnectionClose()
		return r.RefuseUpload()
	case errors.Is(err, errUnreachable):
		return refusal.New(refusal.ShopUnreachable, "")
	case errors.Is(err, errNoSlot):
		return refusal.Shed(refusal.UpstreamFull)
	case errors.Is(err, errClientLeft):
		return refusal.Shed(refusal.ClientLeft)
	case errors.Is(err, errUnhealthy), errors.Is(err, errTooLate):
		return refusal.New(refusal.Busy, "")
	}
	return refusal.New(refusal.OutcomeUnknown, "")
}
