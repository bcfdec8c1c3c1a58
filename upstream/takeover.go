package upstream

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/request"
)

// lingerFor is how long the rest of an unwanted upload is discarded. Closing at once would reset
// the connection, and the client could lose the reply.
const lingerFor = 5 * time.Second

// takeover is a client's connection that the pool serves itself, for what the server cannot do.
type takeover struct {
	pool   *Pool
	client net.Conn
	shop   *conn // nil when the reply is in memory
	// idle ends a silent connection. It also cleans up if the handler panics, and the connection is never handed over.
	idle *time.Timer
}

func (p *Pool) takeOver(r *request.Request, shop *conn, serve func(t *takeover, from io.Reader)) {
	t := &takeover{pool: p, client: r.HTTP.Conn(), shop: shop}
	t.idle = time.AfterFunc(p.streamTimeout, func() {
		t.abort()
		p.streams.remove(t)
	})
	p.streams.add(t)
	r.TakeOver = func(from io.Reader) {
		defer p.streams.remove(t)
		defer t.idle.Stop()
		serve(t, from)
	}
}

func (t *takeover) abort() {
	if t.shop != nil {
		t.shop.close()
	}
	reset(t.client)
}

// Write sends to the client, and restarts the idle timer.
func (t *takeover) Write(p []byte) (int, error) {
	t.idle.Reset(t.pool.streamTimeout)
	if t.pool.writeTimeout > 0 {
		_ = t.client.SetWriteDeadline(time.Now().Add(t.pool.writeTimeout))
	}
	return t.client.Write(p)
}

// answerAndClose writes the response once the handler has returned, and ends the connection.
func (p *Pool) answerAndClose(r *request.Request, shop *conn, linger bool) {
	ctx := r.HTTP
	unframed, isHead := !ctx.Request.Header.IsHTTP11(), ctx.IsHead()
	p.takeOver(r, shop, func(t *takeover, from io.Reader) {
		resp := &ctx.Response
		resp.SetConnectionClose()
		resp.SkipBody = isHead
		if err := t.writeResponse(resp, unframed); err != nil {
			t.abort()
		} else if linger {
			t.idle.Reset(lingerFor)
			_, _ = io.Copy(io.Discard, from)
		}
	})
}

// writeResponse ends a body of unknown length to an HTTP/1.0 client by closing. fasthttp would send it in chunks.
func (t *takeover) writeResponse(resp *fasthttp.Response, unframed bool) error {
	defer resp.ResetBody()
	if !unframed || !resp.IsBodyStream() || resp.Header.ContentLength() >= 0 {
		w := bufio.NewWriter(t)
		if err := resp.Write(w); err != nil {
			return err
		}
		return w.Flush()
	}
	resp.Header.Del(fasthttp.HeaderTransferEncoding)
	_, err := io.Copy(t, io.MultiReader(bytes.NewReader(resp.Header.Header()), resp.BodyStream()))
	return err
}

// reset aborts a connection, so that a body which ends with the close does not look whole.
// Wrappers must offer NetConn, as tls.Conn does, or SetLinger.
func reset(c net.Conn) {
	for {
		if tcp, ok := c.(interface{ SetLinger(sec int) error }); ok {
			_ = tcp.SetLinger(0)
			break
		}
		wrapper, ok := c.(interface{ NetConn() net.Conn })
		if !ok {
			break
		}
		c = wrapper.NetConn()
	}
	_ = c.Close()
}
