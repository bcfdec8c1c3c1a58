package upstream

import (
	"errors"
	"io"
	"net/http/httputil"
	"slices"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/request"
)

// slowUpload is how long a client may take over its body before the upload stops counting against an adaptive limit.
const slowUpload = 100 * time.Millisecond

var errUpload = errors.New("the client's body was cut short")

// upload starts the exchange and streams body to the shop. It listens for the reply meanwhile, since the shop may reply
// before the body ends. early reports that the shop did not want the rest of the body.
func (x *exchange) upload(r *request.Request, body io.Reader) (early bool, err error) {
	p, ctx := x.pool, r.HTTP
	r.Admission.Release() // an upload can take any time, so uploads have a bound of their own
	if ok, _ := p.uploads.take(x.lane, p.timeout); !ok {
		return false, errNoSlot
	}
	defer p.uploads.release(usage{})
	if err := x.start(); err != nil {
		return false, err
	}
	x.sentAt = time.Time{} // the client sets the pace
	c, client := x.conn, ctx.Conn()
	c.readUntil(time.Time{})
	var stop atomic.Bool
	replied := make(chan error, 1)
	go func() {
		err := x.readHead()
		// After a 2xx status the shop may still be reading the body.
		if (err != nil || x.head.StatusCode() >= fasthttp.StatusMultipleChoices) && !stop.Swap(true) {
			_ = c.socket.SetWriteDeadline(longAgo())
			_ = client.SetReadDeadline(longAgo())
		}
		replied <- err
	}()

	sent := x.releaseSlotIfSlow()
	err = x.copyBody(body, ctx.Request.Header.ContentLength(), &stop)
	sent()
	interrupted := stop.Swap(true)
	if errors.Is(err, errUpload) && !interrupted {
		c.close() // without the last chunk, so that the shop can tell that the body is incomplete
		return false, errors.Join(err, <-replied)
	}
	early = err != nil
	if early {
		x.mustClose = true
		ctx.SetConnectionClose()
	}
	if isTimeout(err) && !interrupted {
		c.readUntil(time.Now().Add(replyEndWait)) // the shop has already used up its timeout
	} else {
		c.readUntil(time.Now().Add(p.timeout))
	}
	err = <-replied
	if interrupted && !early {
		_ = client.SetReadDeadline(time.Time{}) // the body was all sent, so the connection lives on
	}
	return early, err
}

// releaseSlotIfSlow gives up the slot if the function returned is not called soon. An adaptive limit may be so low that a
// few slow clients would take all of it.
func (x *exchange) releaseSlotIfSlow() (end func()) {
	slots := &x.pool.slots
	if !slots.adaptive.Load() {
		return func() {}
	}
	timer := time.AfterFunc(slowUpload, func() { slots.release(usage{}) })
	return func() {
		x.hasSlot = timer.Stop()
		if x.hasSlot {
			x.sentAt = time.Now()
		}
	}
}

// copyBody sends the body. The upstream's timeout applies to each piece, not to the whole.
func (x *exchange) copyBody(body io.Reader, length int, stop *atomic.Bool) error {
	c := x.conn
	x.out = slices.Grow(x.out[:0], smallBody)
	piece := x.out[:smallBody]
	var to io.Writer = c.wire
	if length == chunked {
		to = httputil.NewChunkedWriter(c.wire)
	}
	for sent := 0; !stop.Load(); {
		n, err := body.Read(piece)
		sent += n
		end := errors.Is(err, io.EOF)
		// fasthttp reports a client that left in mid-body as a plain end.
		if (err != nil && !end) || (end && sent < length) {
			return errUpload
		}
		_ = c.socket.SetWriteDeadline(time.Now().Add(x.pool.timeout))
		if stop.Load() {
			break // or the new deadline would undo the interruption
		}
		if _, err := to.Write(piece[:n]); err != nil {
			return err
		}
		if end && length == chunked {
			_, err := io.WriteString(c.wire, "0\r\n\r\n")
			return err
		}
		if end {
			return nil
		}
	}
	return errConnClosed
}
