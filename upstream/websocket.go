package upstream

import (
	"bytes"
	"io"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/request"
)

// tunnelBuffer is small because a tunnel holds it for life, and mostly waits.
const tunnelBuffer = 8 << 10

// wantsWebSocket reports whether the client asks for the only upgrade that is allowed. After another, such as h2c,
// a client could send the shop requests that no route has seen.
func wantsWebSocket(h *fasthttp.RequestHeader) bool {
	return isWebSocket(h.Peek(fasthttp.HeaderUpgrade)) && h.IsGet() && h.IsHTTP11() &&
		hasToken(h.PeekAll(fasthttp.HeaderConnection), []byte("upgrade"))
}

func isWebSocket(protocol []byte) bool { return bytes.EqualFold(protocol, []byte("websocket")) }

// tunnel joins the client to the shop, which has answered 101, and takes the connection from the exchange.
func (x *exchange) tunnel(r *request.Request) error {
	if !isWebSocket(x.head.Peek(fasthttp.HeaderUpgrade)) {
		return errMalformed
	}
	head := &r.HTTP.Response.Header
	copyHead(head, &x.head)
	head.Set(fasthttp.HeaderConnection, "Upgrade")
	head.Set(fasthttp.HeaderUpgrade, "websocket")
	shop := x.conn
	x.conn = nil
	_ = shop.socket.SetDeadline(time.Time{})
	x.pool.takeOver(r, shop, func(t *takeover, from io.Reader) {
		defer shop.close()
		head.ResetConnectionClose()
		if _, err := t.Write(head.Header()); err == nil {
			t.join(from)
		}
	})
	return nil
}

// join copies both ways until the shop stops sending. Traffic either way keeps the tunnel open.
func (t *takeover) join(from io.Reader) {
	clientDone := make(chan struct{})
	go func() {
		defer close(clientDone)
		buf := make([]byte, tunnelBuffer)
		for {
			n, err := from.Read(buf)
			t.idle.Reset(t.pool.streamTimeout)
			if _, werr := t.shop.wire.Write(buf[:n]); err != nil || werr != nil {
				break
			}
		}
		// The shop may still be answering the client's last frame.
		if half, ok := t.shop.wire.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
		time.AfterFunc(lingerFor, t.shop.close)
	}()
	_, _ = t.shop.in.WriteTo(t)
	t.shop.close()
	_ = t.client.Close()
	<-clientDone
}
