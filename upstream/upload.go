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

var errUpload = errors.New("the client's body broke off")

// upload starts the exchange and streams body to the shop while it listens for the reply, which
// need not wait for the body's end. early reports that the rest of the body was not wanted.
func (x *exchange) upload(r *request.Request, body io.Reader) (early bool, err error) {
	p, ctx := x.pool, r.HTTP
	r.Admission.ReleaseSlot() // uploads last as long as their clients like, so they and their line have bounds of their own
	if ok, _ := p.uploads.take(x.lane, p.timeout); !ok {
		return false, errNoSlot
	}
	defer p.uploads.give(0)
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
		// A shop that says yes may go on reading.
		if (err != nil || x.head.StatusCode() >= fasthttp.StatusMultipleChoices) && !stop.Swap(true) {
			_ = c.socket.SetWriteDeadline(longAgo())
			_ = client.SetReadDeadline(longAgo())
		}
		replied <- err
	}()

	err = x.pump(body, ctx.Request.Header.ContentLength(), &stop)
	interrupted := stop.Swap(true)
	if errors.Is(err, errUpload) && !interrupted {
		c.close() // with no last chunk, so that the shop cannot take the body for whole
		return false, errors.Join(err, <-replied)
	}
	early = err != nil
	if early {
		x.spoiled = true
		ctx.SetConnectionClose()
	}
	if isTimeout(err) && !interrupted {
		c.readUntil(time.Now().Add(patience)) // the shop has had its timeout already
	} else {
		c.readUntil(time.Now().Add(p.timeout))
	}
	err = <-replied
	if interrupted && !early {
		_ = client.SetReadDeadline(time.Time{}) // the body was all sent, so the connection lives on
	}
	return early, err
}

// pump gives the shop the upstream's timeout for each piece, however long the whole takes.
func (x *exchange) pump(body io.Reader, length int, stop *atomic.Bool) error {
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
	return errHungUp
}
