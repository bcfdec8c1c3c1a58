package server

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"regexp"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/socket"
)

const (
	// maxAwake is how many connections may keep their buffers between requests, for up to a tick.
	// Above it, a connection is parked as soon as it has its reply: it gives up its buffers, and waits for the next request.
	maxAwake = 512
	// busyReplies are made beforehand for the connections that find no room, each with its own Retry-After.
	busyReplies = 32
	// acceptPause lets connections end when there are no file descriptors left.
	acceptPause = 50 * time.Millisecond
	// warnEvery spaces out the warnings about a state that lasts.
	warnEvery = 10 * time.Second
)

// Serve accepts connections until the listener is closed.
func (s *Server) Serve(listener net.Listener) {
	var busy [busyReplies][]byte
	for i := range busy {
		busy[i] = fixedReply(refusal.Busy, "The gateway has too many connections. Try again in a moment.")
	}
	var warned time.Time
	warn := func(message string, field zap.Field) {
		if time.Since(warned) >= warnEvery {
			warned = time.Now()
			s.log.Warn(message, field)
		}
	}
	for {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			warn("cannot accept a connection; if files have run out, raise ulimit -n or lower server.max_connections", zap.Error(err))
			outOfFiles := errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
			if !outOfFiles || !s.pool.closeLongestIdle() {
				time.Sleep(acceptPause)
			}
		case !s.admit(socket):
			warn("refusing new connections; none is idle, so raise server.max_connections and ulimit -n if there is memory for more",
				zap.Int("max_connections", s.pool.maxConns))
			s.observe(EarlyRefusal{Reason: refusal.Busy, Cause: "the gateway has server.max_connections open, and none is idle", Peer: socket.RemoteAddr()})
			s.refuseConn(socket, busy[rand.N(busyReplies)])
		}
	}
}

func (s *Server) admit(client net.Conn) bool {
	c := &conn{Conn: s.expectProxyHeader(socket.Lean(client)), server: s, peer: peerOf(client)}
	if !s.pool.add(c) {
		return false
	}
	if wait := min(s.limits.ReadTimeout, s.limits.IdleTimeout); s.tls != nil {
		go s.startTLS(c, wait)
	} else {
		go s.serveConn(c, wait)
	}
	return true
}

func peerOf(socket net.Conn) netip.Addr {
	peer, _ := socket.RemoteAddr().(*net.TCPAddr)
	return peer.AddrPort().Addr().Unmap().WithZone("")
}

// serveConn waits for a request with no buffers, then lends c to fasthttp until it is idle again.
// fasthttp itself never frees the read buffer of a connection whose bodies may be streamed.
func (s *Server) serveConn(c *conn, wait time.Duration) {
	_ = c.Conn.SetReadDeadline(time.Now().Add(wait)) // this fails only on a closed socket, and so will the read
	s.pool.beginIdle(c)
	n, err := c.receive(c.first[:])
	c.pending, c.parking, c.size = c.first[:n], false, requestSize{}
	s.pool.endWait(c)
	if err != nil || !c.enter(receiving) {
		_ = c.Close()
		return
	}
	_ = c.Conn.SetDeadline(time.Now().Add(s.tick))

	s.awake.Add(1)
	httpServer := s.httpServers.Get().(*fasthttp.Server)
	_ = httpServer.ServeConn(c.forFastHTTP()) // a client's fault, which has been answered where that was possible
	if c.ctx != nil && c.size.hasGrownBuffers() {
		c.ctx.Request = fasthttp.Request{} // or the next connection would inherit buffers that it is not counted for
	}
	c.ctx = nil
	s.httpServers.Put(httpServer)
	s.awake.Add(-1)

	if c.parking {
		go s.serveConn(c, s.limits.IdleTimeout) // a new goroutine, as this one's stack has grown
	}
}

func (s *Server) refuseConn(socket net.Conn, reply []byte) {
	if s.tls == nil {
		_, _ = socket.Write(reply) // cannot block: the socket is new and the reply small
	}
	if int(s.refusing.Load()) >= s.maxRefused {
		_ = socket.Close()
		return
	}
	s.refusing.Add(1)
	go func() {
		defer s.refusing.Add(-1)
		if s.tls != nil {
			s.refuseTLSConn(s.expectProxyHeader(socket), reply)
		} else {
			linger(socket)
		}
		_ = socket.Close()
	}()
}

// fixedReply is the whole reply to a connection whose request is never read.
func fixedReply(reason refusal.Reason, message string) []byte {
	var ctx fasthttp.RequestCtx
	refuse(&ctx, nil, reason, message)
	ctx.SetConnectionClose()
	var reply bytes.Buffer
	_, _ = ctx.Response.WriteTo(&reply)
	// The reply is made once, so its date would soon be wrong.
	return regexp.MustCompile(`(?m)^Date: .*\n`).ReplaceAll(reply.Bytes(), nil)
}
